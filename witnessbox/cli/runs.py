"""The commands that make a run folder: ``run`` and ``grade``."""

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Annotated, NoReturn

import typer

from witnessbox.cli.options import (
    AllowMcp,
    AllowPrivate,
    BackendName,
    Image,
    Jobs,
    JudgeModel,
    McpConfig,
    NoJudge,
    Only,
    Out,
    Patterns,
    Prices,
    Skip,
    mcp_consent,
)
from witnessbox.cli.status import FAILED, INTERRUPTED, PASSED, UNDECIDED
from witnessbox.runs.execution import RunOutcome
from witnessbox.runs.progress import Progress, progress_on
from witnessbox.runs.signals import TERMINATING, Interruption


def perform(work: Callable[[Progress, Interruption], RunOutcome]) -> NoReturn:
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


def _print_summary(ending: RunOutcome) -> None:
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


def run(
    suite: Annotated[
        str | None,
        typer.Argument(metavar="SUITE", help="A file, a folder or pack:NAME. Default: eval-samples.yaml or .json."),
    ] = None,
    *,
    agent: Annotated[
        list[str],
        typer.Option(
            metavar="NAME", help="claude-code, codex, mini-swe-agent, builtin, shell, or a YAML file. May repeat."
        ),
    ],
    model: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="anthropic/NAME, openai/NAME, script:FILE or control:NAME. May repeat."),
    ] = None,
    out: Out,
    only: Only = None,
    skip: Skip = None,
    repeat: Annotated[int, typer.Option(metavar="N", help="Run each sample this many times.")] = 1,
    jobs: Jobs = None,
    resume: Annotated[bool, typer.Option("--resume", help="Finish the run in --out, keeping finished cases.")] = False,
    backend: BackendName = None,
    image: Image = None,
    skill: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Install this skill for the agent, and look for samples in it.")
    ] = None,
    judge: JudgeModel = None,
    no_judge: NoJudge = False,
    patterns: Patterns = None,
    max_cost: Annotated[
        float | None, typer.Option(metavar="USD", help="Stop when the run has spent this much on models.")
    ] = None,
    prices: Prices = None,
    allow_private: AllowPrivate = False,
    mcp_config: McpConfig = None,
    allow_mcp: AllowMcp = False,
    ray: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Spread the cases over this Ray cluster.")] = None,
) -> None:
    """Run a suite in recorded sandboxes, and grade it.

    Exits 0 if every case passed, 1 if one failed, 2 on bad input, 3 if one was undecided, and 130 if interrupted.
    """
    from witnessbox.runs.options import RunOptions
    from witnessbox.runs.runner import run_suite

    options = RunOptions(
        agents=agent,
        models=model or (),
        only=only or (),
        skip=skip or (),
        repeat=repeat,
        jobs=jobs,
        resume=resume,
        backend=backend,
        image=image,
        skill=skill,
        judge=judge,
        no_judge=no_judge,
        patterns=patterns or (),
        max_cost=max_cost,
        prices=prices,
        allow_private=allow_private,
        mcp_config=mcp_config,
        mcp_consent=mcp_consent(allow_mcp),
        ray=ray,
    )
    perform(partial(run_suite, suite, out, options))


def grade(
    run: Annotated[Path | None, typer.Argument(metavar="RUN", help="The folder of a stored run.")] = None,
    *,
    out: Out,
    suite: Annotated[
        str | None, typer.Option("--suite", metavar="SUITE", help="Grade by this suite. Default for a RUN: its own.")
    ] = None,
    transcripts: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="JSON Lines, ATIF or a Promptbeat result, or a folder of them. May repeat."),
    ] = None,
    only: Only = None,
    skip: Skip = None,
    jobs: Jobs = None,
    skill: Annotated[Path | None, typer.Option(metavar="DIR", help="Look for the samples in this skill.")] = None,
    judge: JudgeModel = None,
    no_judge: NoJudge = False,
    patterns: Patterns = None,
    allow_private: AllowPrivate = False,
    mcp_config: McpConfig = None,
    allow_mcp: AllowMcp = False,
) -> None:
    """Grade a stored run again, or transcripts from elsewhere.

    No sandbox is started. The exit status is as for `run`.
    """
    from witnessbox.runs.options import RegradeOptions
    from witnessbox.runs.regrade import grade_evidence

    options = RegradeOptions(
        run=run,
        transcripts=transcripts or (),
        only=only or (),
        skip=skip or (),
        jobs=jobs,
        skill=skill,
        judge=judge,
        no_judge=no_judge,
        patterns=patterns or (),
        allow_private=allow_private,
        mcp_config=mcp_config,
        mcp_consent=mcp_consent(allow_mcp),
    )
    perform(partial(grade_evidence, suite, out, options))
