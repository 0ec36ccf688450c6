"""The host's end of the channel to one recorder."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from itertools import count
from typing import Any

from sandbox.backends.base import SandboxFailed, Transport
from tracer import protocol
from tracer.protocol import MessageT, RecorderMessage, RecorderRequest

Receiver = Callable[[int, bytes], None]
"""Takes a frame's stream and payload, on the reading thread. It must not send, or both sides could block."""

_PATIENCE_S = 600


class RequestFailed(Exception):
    """The recorder could not do what was asked, such as write a file or find a program."""


class RecorderClient:
    """Sends requests to one recorder, from any thread, and hands its other frames to those who subscribed."""

    def __init__(self, transport: Transport) -> None:
        self._transport = transport
        self._writer = protocol.FrameWriter(transport.write)
        self._receivers: dict[int, Receiver] = {}
        self._ids = count(1)
        self._pending: dict[int, Future[Any]] = {}
        self._failure: Exception | None = None
        self._lock = threading.Lock()
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def subscribe(self, kind: int, receiver: Receiver) -> None:
        """From now on, frames of this kind go to this receiver alone."""
        self._receivers[kind] = receiver

    def send(self, kind: int, stream: int = 0, payload: bytes = b"") -> bool:
        """False if the sandbox has gone."""
        try:
            self._writer.send(kind, stream, payload)
        except (OSError, ValueError):  # ValueError: the pipe is closed
            return False
        return True

    def submit(self, request: RecorderRequest[MessageT]) -> Future[MessageT]:
        """Send a request without waiting. An error of a receiver, such as a full disk, fails every request."""
        reply: Future[MessageT] = Future()
        with self._lock:
            if self._failure:
                reply.set_exception(self._failure)
                return reply
            request_id = next(self._ids)
            self._pending[request_id] = reply
        self.send(protocol.REQUEST, request_id, protocol.encode_message(request))
        return reply

    def request(self, request: RecorderRequest[MessageT], takes_s: float = 0) -> MessageT:
        return await_reply(self.submit(request), takes_s)

    def close(self) -> None:
        self._transport.kill()
        self._reader.join()

    def _read(self) -> None:
        reader = protocol.FrameReader()
        try:
            while data := self._next_bytes():
                for kind, stream, payload in reader.feed(data):
                    if kind == protocol.REPLY:
                        self._take_reply(stream, payload)
                    else:
                        self._receivers[kind](stream, payload)
            stderr = self._transport.stderr() or "it may have been killed, or run out of memory"
            self._fail(SandboxFailed(f"The recorder ended early: {stderr}"))
        except OSError as error:
            self._fail(error)
        except Exception as error:
            self._fail(SandboxFailed(f"The recorder's channel broke: {error!r}"))
        self._transport.kill()

    def _take_reply(self, request_id: int, payload: bytes) -> None:
        message = protocol.decode_message(payload, RecorderMessage)
        reply = self._pending.pop(request_id)
        if isinstance(message, protocol.RequestError):
            reply.set_exception(RequestFailed(message.reason))
        else:
            reply.set_result(message)

    def _fail(self, error: Exception) -> None:
        with self._lock:
            self._failure = error
        for reply in self._pending.values():
            reply.set_exception(error)

    def _next_bytes(self) -> bytes:
        try:
            return self._transport.read()
        except OSError:
            return b""


def await_reply(reply: Future[MessageT], takes_s: float = 0) -> MessageT:
    """``takes_s`` is how long the request itself may last."""
    try:
        return reply.result(takes_s + _PATIENCE_S)
    except TimeoutError:
        raise SandboxFailed("The recorder stopped answering.") from None
