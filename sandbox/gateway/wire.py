"""What the model gateway and the network gateway are given: a connection, and somewhere to put evidence."""

from dataclasses import dataclass
from typing import Any, Protocol

from tracer.events import Actor, Event
from tracer.manifest import CaseError


class Connection(Protocol):
    """A byte stream from inside the sandbox. A socket fits. Each one is served on a thread of its own."""

    def recv(self, size: int, /) -> bytes: ...
    def sendall(self, data: bytes, /) -> None: ...
    def close(self) -> None: ...
    def settimeout(self, seconds: float | None, /) -> None:
        """Make ``recv`` raise ``TimeoutError`` after this long a silence."""


@dataclass(frozen=True)
class Peer:
    """The process that opened a connection or sent a query, and the address that it dialled."""

    address: str
    port: int
    pid: int | None = None
    actor: Actor = "model"
    tool_call: str | None = None

    def attribution(self) -> dict[str, Any]:
        """The fields that tie an event to this peer."""
        return {"pid": self.pid, "actor": self.actor, "tool_call": self.tool_call}


class EvidenceSink(Protocol):
    """Where a gateway stores a case's events and bodies. Safe to call from any thread."""

    def emit(self, event: Event) -> int:
        """Store an event. Emit a ``ToolCall`` before the agent can see the call, so that its effects are tied to it."""

    def add_blob(self, content: bytes) -> str: ...

    def abort(self, error: CaseError) -> None:
        """End the case as an error and kill the agent. The first error is the one that is kept."""
