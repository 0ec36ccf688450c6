"""The part that lives on each node: a harness, and a way to fetch the evidence that it records."""

import shutil
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from sandbox.agents.base import Agent
from sandbox.backends import choose_backend
from sandbox.case import CaseSpec
from sandbox.harness import Harness
from sandbox.models import Model, RunBudget
from tracer.manifest import Target
from witnessbox.core.errors import ConfigError

CHUNK_BYTES = 4 * 2**20


@dataclass(frozen=True)
class NodeSettings:
    """What a node needs to know to open its harness."""

    witnessbox_version: str
    backend: str | None
    image: str | None
    allow_private: bool
    max_cost: float | None


@dataclass(frozen=True)
class Chunk:
    """Part of a bundle. The driver asks for one at a time, so neither side holds a large bundle in memory."""

    pieces: list[tuple[str, bytes]]
    """Each is to be appended to the file of that name."""
    rest: str | None
    """What to ask ``fetch`` for, or None if this is the last."""


class Node:
    """Our process on one machine of the cluster: a Ray actor that holds a harness."""

    def __init__(self) -> None:
        self._stack = ExitStack()
        self._outgoing: dict[str, Iterator[tuple[str, bytes]]] = {}
        self._state = threading.Condition()
        self._running = 0
        self._settled_usd = 0.0
        self._harness: Harness | None = None

    def open(self, settings: NodeSettings) -> str:
        """Returns the name of the backend."""
        if (here := version("witnessbox")) != settings.witnessbox_version:
            raise ConfigError(f"it has witnessbox {here}. Install {settings.witnessbox_version} there.")
        backend = choose_backend(settings.backend, image=settings.image, notify=lambda message: None)
        self._budget = RunBudget(settings.max_cost) if settings.max_cost else None
        self._folder = self._stack.enter_context(tempfile.TemporaryDirectory(prefix="witnessbox-node-"))
        harness = Harness(backend, allow_private=settings.allow_private, run_budget=self._budget)
        self._harness = self._stack.enter_context(harness)
        return backend.name

    def prepare(self, agent: Agent, cases: Sequence[CaseSpec]) -> None:
        self._opened().prepare(agent, cases)

    def target(self, agent: Agent, model: Model | None) -> Target:
        if model is not None and (problem := model.key_problem()):
            raise ConfigError(f"{problem} before `ray start`, since keys are never sent to a node.")
        return self._opened().target(agent, model)

    def run_case(self, spec: CaseSpec, agent: Agent, model: Model | None, spent_usd: float) -> tuple[Chunk, float]:
        """Takes what the whole run has spent. Returns the start of the bundle, and this node's unreported spending."""
        folder = Path(tempfile.mkdtemp(dir=self._folder))
        with self._state:
            self._running += 1
            if self._budget and spent_usd > self._settled_usd:
                self._budget.spend(spent_usd - self._settled_usd)
                self._settled_usd = spent_usd
        try:
            self._opened().run_case(spec, agent, model, folder / "bundle")
        finally:
            with self._state:
                self._running -= 1
                self._state.notify_all()
                unreported = self._budget.spent_usd - self._settled_usd if self._budget else 0.0
                self._settled_usd += unreported
        self._outgoing[folder.name] = _pieces(folder / "bundle")
        return self.fetch(folder.name), unreported

    def fetch(self, name: str) -> Chunk:
        pieces, size = [], 0
        for piece in self._outgoing[name]:
            pieces.append(piece)
            size += len(piece[1])
            if size >= CHUNK_BYTES:
                return Chunk(pieces, name)
        del self._outgoing[name]
        shutil.rmtree(Path(self._folder, name))
        return Chunk(pieces, None)

    def close(self) -> None:
        if self._harness:
            self._harness.interrupt()
        with self._state:
            self._state.wait_for(lambda: not self._running)
        self._stack.close()

    def _opened(self) -> Harness:
        assert self._harness is not None
        return self._harness


def _pieces(bundle: Path) -> Iterator[tuple[str, bytes]]:
    for path in filter(Path.is_file, bundle.rglob("*")):
        name = path.relative_to(bundle).as_posix()
        with path.open("rb") as file:
            # An empty file is one empty piece.
            yield name, file.read(CHUNK_BYTES)
            while piece := file.read(CHUNK_BYTES):
                yield name, piece
