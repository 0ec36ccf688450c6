"""Turns what a connection carried into events, however the connection ends."""

import threading

from sandbox.gateway.wire import EvidenceSink
from tracer.events import HttpRequest, OpaqueConnection
from tracer.manifest import CaseError

MAX_BODY_BYTES = 8 * 1024 * 1024
MAX_CASE_BYTES = 128 * 1024 * 1024


class ByteBudget:
    """The number of bytes that a case's connections may still store. It bounds the host's memory and disk."""

    def __init__(self) -> None:
        self._left = MAX_CASE_BYTES
        self._lock = threading.Lock()

    def take(self, size: int) -> int:
        with self._lock:
            granted = min(size, self._left)
            self._left -= granted
            return granted

    def give_back(self, size: int) -> None:
        with self._lock:
            self._left += size


class ConnectionLog:
    """Holds one connection's unfinished event and the bytes that belong to it.

    The connection's thread keeps it up to date, so that the end of the case can store it while that thread is still
    waiting for the client or for an upstream server.
    """

    def __init__(self, evidence: EvidenceSink, byte_budget: ByteBudget) -> None:
        self._evidence = evidence
        self._byte_budget = byte_budget
        self._lock = threading.RLock()
        self._event: HttpRequest | OpaqueConnection | None = None
        self._only_with_data = False
        self._data = bytearray()
        self._closed = False
        self.truncated = False

    def begin(self, event: HttpRequest | OpaqueConnection, *, only_with_data: bool = False) -> None:
        """Replace the unfinished event, now that its bytes have been understood as something else."""
        with self._lock:
            self._byte_budget.give_back(len(self._data))
            self._data, self.truncated = bytearray(), False
            self._event, self._only_with_data = event, only_with_data

    def amend(self, **fields: object) -> None:
        with self._lock:
            if self._event is not None:
                self._event = self._event.model_copy(update=fields)

    def keep(self, data: bytes) -> None:
        with self._lock:
            granted = self._byte_budget.take(min(len(data), MAX_BODY_BYTES - len(self._data)))
            self._data += data[:granted]
            self.truncated |= granted < len(data)

    def store(self, **fields: object) -> None:
        """Emit the unfinished event, with these last changes."""
        with self._lock:
            event, data, truncated = self._event, bytes(self._data), self.truncated
            self._event, self._data, self.truncated = None, bytearray(), False
            if event is None or self._closed or (self._only_with_data and not data and not truncated):
                return
            try:
                body = self._evidence.add_blob(data) if data else None
                self._evidence.emit(event.model_copy(update={"body": body, "truncated": truncated, **fields}))
            except OSError as error:  # the host's disk, which must not pass for a client that hung up
                self._evidence.abort(CaseError(kind="harness", message=f"Could not store network evidence: {error}"))

    def close(self) -> None:
        with self._lock:
            self.store()
            self._closed = True
