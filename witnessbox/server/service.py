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
from witnessbox.core.errors import ConfigError, Problems
from witnessbox.runs.executors import open_executor
from witnessbox.runs.preflight import choose_grading, choose_judge, choose_samples
from witnessbox.runs.progress import Progress
from witnessbox.runs.signals import Interruption
from witnessbox.runs.store import RunFolder
from witnessbox.runs.targets import load_targets
from witnessbox.server.lab import Lab
from witnessbox.server.listener import Listener, is_loopback
from witnessbox.server.options import ServeOptions
from witnessbox.server.routes import answer
from witnessbox.server.scenarios import Scenarios, blank_suite, with_prompt
from witnessbox.server.token import read_token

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
        if lab.target_spec.model and lab.target_spec.model.scripted:
            progress.notice("The model is scripted: it plays fixed turns, whatever a request's prompt says.")
        progress.notice(f"Serving {lab.target_spec.provider}, {lab.capacity} at once. Runs are kept in {options.out}.")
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
            lab.executor.interrupt()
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
    target_specs = load_targets(options, problems, progress)
    grading = choose_grading(options, problems)
    choose_judge(options.judge, RunFolder(options.out), problems)
    scenarios = problems.attempt(Scenarios, samples, options.default_sample) if samples else None
    specs: list[CaseSpec] = []
    for sample in samples:
        assert suite is not None
        alone = with_prompt(suite, sample, sample.prompt)
        specs += filter(None, [problems.attempt(alone.case_spec, alone.samples[0])])
    for target_spec in target_specs:
        problems.add(*models.problems(target_spec.agent, target_spec.model, specs, budget))
    problems.check()
    assert suite is not None and scenarios is not None
    with open_executor(options, budget, progress) as (executor, slots):
        try:
            executor.prepare(target_specs[0].agent, specs)
        except BackendLost as error:
            raise ConfigError(str(error)) from None
        yield Lab(
            options, suite, scenarios, target_specs[0], grading, budget, executor, slots(), interruption, progress
        )


def _make_folder(out: Path) -> None:
    if RunFolder(out).has_plan():
        raise ConfigError(f"{out} is a run. Give --out a folder of its own, to hold a run for each request.")
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise ConfigError(f"{out}: {error.strerror}. Give --out a folder that you can write to.") from None
    if not os.access(out, os.W_OK | os.X_OK):
        raise ConfigError(f"{out} is read-only. Give --out a folder that you can write to.")
