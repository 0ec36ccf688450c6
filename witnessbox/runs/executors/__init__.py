"""Where cases run: on this machine, or on a cluster."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol

from sandbox.agents.base import Agent
from sandbox.backends import choose_backend
from sandbox.case import CaseSpec
from sandbox.harness import Harness
from sandbox.models import Model, RunBudget
from tracer.bundle import Bundle
from tracer.manifest import Target
from witnessbox.runs.options import DEFAULT_JOBS, RunOptions
from witnessbox.runs.progress import Progress


class Executor(Protocol):
    """The part of ``Harness`` that a run uses."""

    def prepare(self, agent: Agent, cases: Sequence[CaseSpec], /) -> object: ...
    def target(self, agent: Agent, model: Model | None, /) -> Target: ...
    def run_case(self, spec: CaseSpec, agent: Agent, model: Model | None, folder: Path, /) -> Bundle: ...
    def interrupt(self) -> None: ...


@contextmanager
def open_executor(
    options: RunOptions, budget: RunBudget | None, progress: Progress
) -> Iterator[tuple[Executor, Callable[[], int]]]:
    """The venue, and a function that says how many cases it can take at once, which on a cluster can change."""
    if options.ray is not None:
        from witnessbox.runs.executors.ray import open_cluster

        with open_cluster(options, budget, progress) as cluster:
            yield cluster, cluster.slots
        return
    backend = choose_backend(options.backend, image=options.image, notify=progress.notice)
    with Harness(backend, allow_private=options.allow_private, run_budget=budget) as harness:
        yield harness, lambda: options.jobs or DEFAULT_JOBS
