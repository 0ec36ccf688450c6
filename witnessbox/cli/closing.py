"""What ``run`` and ``grade`` do around their work: listen for signals, show progress, sum up, and exit."""

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

import typer

from witnessbox.cli.status import FAILED, INTERRUPTED, PASSED, UNDECIDED
from witnessbox.runs.ending import Ending
from witnessbox.runs.progress import Progress, progress_on
from witnessbox.runs.signals import TERMINATING, Interruption


def perform(work: Callable[[Progress, Interruption], Ending]) -> NoReturn:
    progress, interruption = progress_on(sys.stderr), Interruption()
    with interruption.listening(TERMINATING):
        try:
            ending = work(progress, interruption)
        except KeyboardInterrupt:
            progress.notice("Interrupted before the first case.")
            raise typer.Exit(INTERRUPTED) from None
        _print_summary(ending)
        if ending.interrupted or ending.fault:
            progress.notice(ending.explanation())
    _drop_unwritable_output()
    if ending.interrupted:
        raise typer.Exit(INTERRUPTED)
    if ending.run.summary().failed:
        raise typer.Exit(FAILED)
    raise typer.Exit(PASSED if ending.run.passed and not ending.fault else UNDECIDED)


def _print_summary(ending: Ending) -> None:
    from rich.console import Console

    from witnessbox.reports.terminal import print_summary

    # rich answers a closed pipe by exiting.
    with suppress(OSError, SystemExit):
        print_summary(ending.run, Console(highlight=False))


def _drop_unwritable_output() -> None:
    """Python would fail to flush it on the way out, and put a status of its own in place of the run's."""
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
