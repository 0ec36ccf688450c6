"""One connection from inside the sandbox, as a gateway's ``Connection``."""

import threading

from sandbox.session.link import Link
from tracer.recorder import frames


class Stream:
    def __init__(self, link: Link, number: int) -> None:
        self.is_ended = False
        self._link = link
        self._number = number
        self._unread = bytearray()
        self._owed = 0
        self._credit = frames.WINDOW_BYTES
        self._at_end = self._peer_gone = self._closed = False
        self._timeout_s: float | None = None
        self._changed = threading.Condition()

    def receive(self, kind: int, payload: bytes) -> None:
        """Take a frame from the recorder."""
        with self._changed:
            if kind == frames.DATA:
                self._unread += payload
                self._at_end |= not payload
            elif kind == frames.CREDIT:
                self._credit += int.from_bytes(payload)
            else:
                self._peer_gone = True
            self._changed.notify_all()

    def end(self) -> None:
        """The client is dead. What it sent can still be read."""
        self.is_ended = True
        self.receive(frames.DATA, b"")
        self.receive(frames.CLOSE, b"")

    def settimeout(self, seconds: float | None, /) -> None:
        self._timeout_s = seconds

    def recv(self, size: int, /) -> bytes:
        with self._changed:
            if not self._changed.wait_for(lambda: self._unread or self._at_end, self._timeout_s):
                raise TimeoutError
            data = bytes(self._unread[:size])
            del self._unread[:size]
        self._owed += len(data)
        if self._owed >= frames.WINDOW_BYTES // 4:
            self._link.send(frames.CREDIT, self._number, self._owed.to_bytes(4))
            self._owed = 0
        return data

    def sendall(self, data: bytes, /) -> None:
        position = 0
        while position < len(data):
            with self._changed:
                self._changed.wait_for(lambda: self._credit or self._peer_gone)
                size = min(self._credit, len(data) - position)
                self._credit -= size
            if self._peer_gone or not self._link.send(frames.DATA, self._number, data[position : position + size]):
                raise BrokenPipeError("the client has gone")
            position += size

    def close(self) -> None:
        if not self._closed:
            self._closed = True
            self.end()
            self._link.send(frames.CLOSE, self._number)
