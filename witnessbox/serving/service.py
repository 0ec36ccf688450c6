"""Checks the server's configuration, serves until told to stop, and leaves no sandbox behind."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Final

from sandbox import models
from sandbox.backends import BackendLost
from sandbox.case import CaseSpec
from tracer.errors import ConfigError
from witnessbox.runs.choosing import choose_grading, choose_judge, choose_samples
from witnessbox.runs.entrants import load_entrants
from witnessbox.runs.folder import RunFolder
from witnessbox.runs.problems import Problems
from witnessbox.runs.progress import Progress
from witnessbox.runs.signals import Interruption
from witnessbox.runs.venues import open_venue
from witnessbox.serving.lab import Lab
from witnessbox.serving.listener import Listener, is_loopback
from witnessbox.serving.options import ServeOptions
from witnessbox.serving.routes import answer
from witnessbox.serving.scenarios import Scenarios, blank_suite, with_prompt
from witnessbox.serving.token import read_token

READ_S: Final = 10
_DRAIN_S: Final = 1


def serve_agent(
    source: str | None,
    options: ServeOptions,
    progress: Progress,
    interruption: Interruption,
    ready: Callable[[str], None],
) -> str | None:
    """``ready`` gets the server's URL. Returns the fault that stopped the server, or None for a signal."""
    with ExitStack() as stack:
        with interruption.immediate():
            problems = Problems(options.problems())
            token = problems.attempt(read_token, options.token_file)
            lab = stack.enter_context(_open_lab(source, options, problems, progress, interruption))
            listener = stack.enter_context(Listener(options.host, options.port, progress.notice))
            _make_folder(options.out)
        assert token is not None
        if not is_loopback(listener.host):
            progress.notice("warning: this address is open to other machines, with no TLS. Put a TLS proxy in front.")
        if lab.entrant.model and lab.entrant.model.scripted:
            progress.notice("The model is scripted: it plays fixed turns, whatever a request's prompt says.")
        progress.notice(f"Serving {lab.entrant.provider}, {lab.capacity} at once. Runs are kept in {options.out}.")
        ready(listener.url)
        try:
            listener.serve_until(
                lambda: interruption.requested or lab.lost is not None,
                partial(answer, lab, token),
                cases=lab.capacity,
                read_s=min(READ_S, options.timeout_s),
            )
        finally:
            listener.socket.close()
            lab.venue.interrupt()
            while lab.active:
                time.sleep(0.02)
            listener.drain(_DRAIN_S)
        return lab.lost


@contextmanager
def _open_lab(
    source: str | None, options: ServeOptions, problems: Problems, progress: Progress, interruption: Interruption
) -> Iterator[Lab]:
    budget = models.RunBudget(options.max_cost) if options.max_cost else None
    chosen = blank_suite() if source is None and options.skill is None else source
    suite, samples = choose_samples(chosen, options, problems, progress)
    entrants = load_entrants(options, problems, progress)
    grading = choose_grading(options, problems)
    choose_judge(options.judge, RunFolder(options.out), problems)
    scenarios = problems.attempt(Scenarios, samples, options.default_sample) if samples else None
    specs: list[CaseSpec] = []
    for sample in samples:
        assert suite is not None
        alone = with_prompt(suite, sample, sample.prompt)
        specs += filter(None, [problems.attempt(alone.case_spec, alone.samples[0])])
    for entrant in entrants:
        problems.add(*models.problems(entrant.agent, entrant.model, specs, budget))
    problems.check()
    assert suite is not None and scenarios is not None
    with open_venue(options, budget, progress) as (venue, slots):
        try:
            venue.prepare(entrants[0].agent, specs)
        except BackendLost as error:
            raise ConfigError(str(error)) from None
        yield Lab(options, suite, scenarios, entrants[0], grading, budget, venue, slots(), interruption, progress)


def _make_folder(out: Path) -> None:
    if RunFolder(out).has_plan():
        raise ConfigError(f"{out} is a run. Give --out a folder of its own, to hold a run for each request.")
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise ConfigError(f"{out}: {error.strerror}. Give --out a folder that you can write to.") from None
    if not os.access(out, os.W_OK | os.X_OK):
        raise ConfigError(f"{out} is read-only. Give --out a folder that you can write to.")
