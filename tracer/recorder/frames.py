"""The one channel between host and recorder: frames of a kind, a stream number and a payload."""

import json
import struct
import threading
from collections.abc import Callable, Iterator
from typing import Any

# Host to recorder.
REQUEST = 1
STOP = 2
ANSWER = 3
# Recorder to host.
REPLY = 4
EVENTS = 5
OUTPUT = 6
CAPTURE = 7
ENTRIES = 8
BLOB = 9
OPEN = 10
QUERY = 11
# Both ways, for one connection. An empty DATA frame ends that direction.
DATA = 12
CREDIT = 13
CLOSE = 14
# Between the containers of a case. The host passes on a KNOCK and its answer; DIAL has a recorder open a connection.
KNOCK = 15
KNOCKED = 16
DIAL = 17

WINDOW_BYTES = 256 * 1024
"""How much of a connection's data may be on its way, or unread, in one direction."""
CHUNK_BYTES = 1 << 20
MAX_PAYLOAD_BYTES = 256 << 20

_HEADER = struct.Struct("!BII")

encode_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


class FrameError(ValueError):
    """The bytes are not frames."""


class FrameReader:
    def __init__(self) -> None:
        self._pending = bytearray()

    def feed(self, data: bytes) -> Iterator[tuple[int, int, bytes]]:
        """The frames that these bytes complete, as kind, stream and payload."""
        pending = self._pending
        pending += data
        while len(pending) >= _HEADER.size:
            kind, stream, size = _HEADER.unpack_from(pending)
            if not REQUEST <= kind <= DIAL or size > MAX_PAYLOAD_BYTES:
                raise FrameError(f"not a frame: {bytes(pending[:200])!r}")
            end = _HEADER.size + size
            if len(pending) < end:
                return
            payload = bytes(pending[_HEADER.size : end])
            del pending[:end]
            yield kind, stream, payload


class FrameWriter:
    """Safe to share between threads. Sending blocks while the other side is behind."""

    def __init__(self, write_all: Callable[[bytes], object]) -> None:
        self._write_all = write_all
        self._lock = threading.Lock()

    def send(self, kind: int, stream: int = 0, payload: bytes = b"") -> None:
        with self._lock:
            self._write_all(_HEADER.pack(kind, stream, len(payload)) + payload)


def pack(header: Any, body: bytes = b"") -> bytes:
    """A JSON value, with raw bytes after it."""
    return encode_json(header).encode() + b"\n" + body


def unpack(payload: bytes) -> tuple[Any, bytes]:
    header, _, body = payload.partition(b"\n")
    return json.loads(header), body
