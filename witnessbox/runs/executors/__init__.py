"""Where cases run: on this machine (``local``), or on a cluster (``ray``)."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from sandbox.agents.base import Agent
from sandbox.case import CaseSpec
from sandbox.models import Model
from tracer.bundle import Bundle
from tracer.manifest import Target


class Executor(Protocol):
    """Something that records cases. All but ``slots`` are as in ``Harness``."""

    def prepare(self, agent: Agent, cases: Sequence[CaseSpec], /) -> object: ...
    def target(self, agent: Agent, model: Model | None, /) -> Target: ...
    def run_case(self, spec: CaseSpec, agent: Agent, model: Model | None, folder: Path, /) -> Bundle: ...
    def interrupt(self) -> None: ...

    def slots(self) -> int:
        """How many cases it can take at once. On a cluster, that can change."""
