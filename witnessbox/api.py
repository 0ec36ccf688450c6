"""The commands ``run`` and ``grade`` as functions. Each keyword is the flag of the same name."""

import os
import signal
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Literal, TypedDict, TypeVar, Unpack

from witnessbox.runs import Run
from witnessbox.runs.execution import RunOutcome
from witnessbox.runs.options import RegradeOptions, RunOptions, StrPath, SuiteOptions
from witnessbox.runs.progress import Progress, progress_on
from witnessbox.runs.regrade import grade_evidence
from witnessbox.runs.signals import Interruption
from witnessbox.suite import Suite

T = TypeVar("T", bound=StrPath)


class Unfinished(Exception):
    """A lost daemon, a full disk or the cost cap stopped the run. ``run`` holds the cases that had finished."""

    def __init__(self, message: str, run: Run) -> None:
        super().__init__(message)
        self.run = run


class Settings(TypedDict, total=False):
    """The keywords that all three functions take."""

    only: str | Sequence[str]
    skip: str | Sequence[str]
    jobs: int | None
    judge: str | None
    no_judge: bool
    patterns: StrPath | Sequence[StrPath]
    skill: StrPath | None
    allow_private: bool
    mcp_config: StrPath | None
    allow_mcp: bool
    progress: bool
    """Show progress and warnings on standard error."""


def run(
    suite: Suite | StrPath | None = None,
    *,
    agent: StrPath | Sequence[StrPath],
    model: str | Sequence[str] | None = None,
    out: StrPath,
    repeat: int = 1,
    resume: bool = False,
    backend: Literal["docker", "local"] | None = None,
    image: str | None = None,
    max_cost: float | None = None,
    prices: StrPath | None = None,
    ray: str | None = None,
    **settings: Unpack[Settings],
) -> Run:
    """Run the suite in recorded sandboxes and grade it. A failed case is data, and raises nothing."""
    from witnessbox.runs.runner import run_suite

    options = RunOptions(
        agents=[os.fspath(name) for name in _several(agent)],
        models=_several(model),
        repeat=repeat,
        resume=resume,
        backend=backend,
        image=image,
        max_cost=max_cost,
        prices=prices,
        ray=ray,
        **vars(_shared(settings)),
    )
    return _perform(partial(run_suite, suite, Path(out), options), settings)


def grade(
    run: Run | StrPath, *, suite: Suite | StrPath | None = None, out: StrPath, **settings: Unpack[Settings]
) -> Run:
    """Grade a stored run's evidence again, by its own suite or by another. No sandbox is started."""
    options = RegradeOptions(run=run.path if isinstance(run, Run) else run, **vars(_shared(settings)))
    return _perform(partial(grade_evidence, suite, Path(out), options), settings)


def grade_transcripts(
    transcripts: StrPath | Sequence[StrPath],
    *,
    suite: Suite | StrPath | None = None,
    out: StrPath,
    **settings: Unpack[Settings],
) -> Run:
    """Grade answers recorded elsewhere: files of JSON Lines, ATIF or Promptbeat results, or folders of them."""
    options = RegradeOptions(transcripts=_several(transcripts), **vars(_shared(settings)))
    return _perform(partial(grade_evidence, suite, Path(out), options), settings)


def _several(given: T | Sequence[T] | None) -> Sequence[T]:
    if given is None:
        return ()
    return [given] if isinstance(given, str | os.PathLike) else given


def _shared(settings: Settings) -> SuiteOptions:
    if unknown := settings.keys() - Settings.__optional_keys__:
        raise TypeError(f"got an unexpected keyword argument {min(unknown)!r}")
    return SuiteOptions(
        only=_several(settings.get("only")),
        skip=_several(settings.get("skip")),
        jobs=settings.get("jobs"),
        judge=settings.get("judge"),
        no_judge=settings.get("no_judge", False),
        patterns=_several(settings.get("patterns")),
        skill=settings.get("skill"),
        allow_private=settings.get("allow_private", False),
        mcp_config=settings.get("mcp_config"),
        mcp_consent=lambda question: settings.get("allow_mcp", False),
    )


def _perform(work: Callable[[Progress, Interruption], RunOutcome], settings: Settings) -> Run:
    interruption = Interruption()
    # A library takes over no signal that its host program has a plan for.
    is_ours = signal.getsignal(signal.SIGINT) is signal.default_int_handler
    with interruption.listening([signal.SIGINT] if is_ours else []):
        ending = work(progress_on(sys.stderr) if settings.get("progress") else Progress(), interruption)
    if interruption.requested:
        raise KeyboardInterrupt
    if ending.fault:
        raise Unfinished(ending.explanation(), ending.run)
    return ending.run
