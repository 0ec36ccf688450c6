"""The host's end of the channel to one recorder."""

import threading
from collections.abc import Callable
from queue import Empty, SimpleQueue
from typing import Any

from sandbox.backends.base import SandboxFailed, Transport
from tracer import protocol

Receiver = Callable[[int, bytes], None]
"""Takes a frame's stream and payload, on the reading thread. It must not send, or both sides could block."""

_PATIENCE_S = 600


class RequestFailed(Exception):
    """The recorder could not do what was asked, such as write a file or find a program."""


class RecorderClient:
    def __init__(self, transport: Transport) -> None:
        self.receivers: dict[int, Receiver] = {}
        self._transport = transport
        self._writer = protocol.FrameWriter(transport.write)
        self._replies: SimpleQueue[dict[str, Any] | Exception] = SimpleQueue()
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def send(self, kind: int, stream: int = 0, payload: bytes = b"") -> bool:
        """False if the sandbox has gone."""
        try:
            self._writer.send(kind, stream, payload)
        except (OSError, ValueError):  # ValueError: the pipe is closed
            return False
        return True

    def ask(self, operation: str, body: bytes = b"", **arguments: Any) -> Any:
        """Call a method of the recorder's ``Server``. An error of a receiver, such as a full disk, is raised here."""
        self.send(protocol.REQUEST, payload=protocol.pack([operation, arguments], body))
        try:
            outcome = self._replies.get(timeout=arguments.get("timeout_s", 0) + _PATIENCE_S)
        except Empty:
            raise SandboxFailed("The recorder stopped answering.") from None
        if isinstance(outcome, Exception):
            self._replies.put(outcome)
            raise outcome
        if outcome["error"]:
            raise RequestFailed(outcome["error"])
        return outcome["result"]

    def close(self) -> None:
        self._transport.cut()
        self._reader.join()

    def _read(self) -> None:
        reader = protocol.FrameReader()
        try:
            while data := self._next_bytes():
                for kind, stream, payload in reader.feed(data):
                    if kind == protocol.REPLY:
                        reply, _ = protocol.unpack(payload)
                        self._replies.put({"result": reply["result"], "error": reply.get("error")})
                    else:
                        self.receivers[kind](stream, payload)
            stderr = self._transport.stderr() or "it may have been killed, or run out of memory"
            self._replies.put(SandboxFailed(f"The recorder ended early: {stderr}"))
        except OSError as error:
            self._replies.put(error)
        except Exception as error:
            self._replies.put(SandboxFailed(f"The recorder's channel broke: {error!r}"))
        self._transport.cut()

    def _next_bytes(self) -> bytes:
        try:
            return self._transport.read()
        except OSError:
            return b""
