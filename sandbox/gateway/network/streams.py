"""Wrappers around a sandbox connection: one to look ahead, and one to speak TLS."""

import ssl
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from sandbox.gateway.wire import Connection
from witnessbox.core.text import decode

T = TypeVar("T")

CHUNK_BYTES = 65536
TLS_HANDSHAKE = b"\x16\x03"

_MAX_HELLO_BYTES = 65536
_SERVER_NAME_EXTENSION = b"\0\0"


class Tap:
    """A connection that passes each byte to ``on_data`` as it arrives, and lets the reader look ahead."""

    def __init__(self, connection: Connection, on_data: Callable[[bytes], None]) -> None:
        self._connection = connection
        self.on_data = on_data
        self.ahead = b""

    def look_ahead(self, size: int) -> bool:
        """Wait until ``ahead`` holds this many bytes. False if the client stopped sending first."""
        with suppress(OSError):
            while len(self.ahead) < size and (data := self._receive(CHUNK_BYTES)):
                self.ahead += data
        return len(self.ahead) >= size

    def recv(self, size: int, /) -> bytes:
        data, self.ahead = self.ahead[:size], self.ahead[size:]
        return data or self._receive(size)

    def sendall(self, data: bytes, /) -> None:
        # A client that has hung up may still have requests waiting to be read, and they are evidence.
        with suppress(OSError):
            self._connection.sendall(data)

    def settimeout(self, seconds: float | None, /) -> None:
        self._connection.settimeout(seconds)

    def close(self) -> None:
        self._connection.close()

    def _receive(self, size: int) -> bytes:
        data = self._connection.recv(size)
        self.on_data(data)
        return data


class TlsServer:
    """The clear text of a TLS connection. ``ssl`` wraps only real sockets, hence the memory buffers."""

    def __init__(self, connection: Connection, context: ssl.SSLContext) -> None:
        self._connection = connection
        self._incoming, self._outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        self._tls = context.wrap_bio(self._incoming, self._outgoing, server_side=True)

    def handshake(self) -> None:
        self._pump(self._tls.do_handshake)

    def recv(self, size: int, /) -> bytes:
        try:
            return self._pump(lambda: self._tls.read(size))
        except (ssl.SSLZeroReturnError, ssl.SSLEOFError):
            return b""

    def sendall(self, data: bytes, /) -> None:
        self._pump(lambda: self._tls.write(data))

    def settimeout(self, seconds: float | None, /) -> None:
        self._connection.settimeout(seconds)

    def close(self) -> None:
        with suppress(OSError):
            self._tls.unwrap()
        self._flush()

    def _pump(self, operation: Callable[[], T]) -> T:
        while True:
            try:
                return operation()
            except ssl.SSLWantReadError:
                pass
            finally:
                self._flush()
            if data := self._connection.recv(CHUNK_BYTES):
                self._incoming.write(data)
            else:
                self._incoming.write_eof()

    def _flush(self) -> None:
        if data := self._outgoing.read():
            self._connection.sendall(data)


def server_name(tap: Tap) -> str | None:
    """The SNI in the ClientHello that is ahead.

    ``ssl`` has a callback for this, but it prints a traceback for a name that is not ASCII, and is never called for a
    handshake that fails early.
    """
    hello, position = b"", 0
    while len(hello) < 4 + int.from_bytes(hello[1:4]):  # a hello may be split over several records
        if position > _MAX_HELLO_BYTES or not tap.look_ahead(position + 5):
            return None
        end = position + 5 + int.from_bytes(tap.ahead[position + 3 : position + 5])
        if not tap.look_ahead(end):
            return None
        hello, position = hello + tap.ahead[position + 5 : end], end
    rest = hello[38:]  # past the type, length, version and random
    for length_bytes in (1, 2, 1):  # session id, cipher suites, compression methods
        _, rest = _vector(rest, length_bytes)
    extensions, _ = _vector(rest, 2)
    while extensions:
        kind = extensions[:2]
        content, extensions = _vector(extensions[2:], 2)
        if kind == _SERVER_NAME_EXTENSION:
            return decode(_vector(content[3:], 2)[0]).removesuffix(".") or None
    return None


def _vector(data: bytes, length_bytes: int) -> tuple[bytes, bytes]:
    """A field that starts with its length, and what follows it."""
    end = length_bytes + int.from_bytes(data[:length_bytes])
    return data[length_bytes:end], data[end:]
