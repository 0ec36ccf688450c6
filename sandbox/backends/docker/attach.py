"""A container's attached standard streams, as a transport."""

import socket
import struct
from contextlib import suppress
from typing import Any

from witnessbox.core.text import decode

_HEADER = struct.Struct("!B3xI")
_STDOUT = 1
_MAX_ERROR_BYTES = 4096


class Attachment:
    """A transport over a container's attached streams, which Docker sends in frames on one socket."""

    def __init__(self, attached: Any) -> None:
        """Takes what the SDK's ``attach_socket`` returned: a socket, or a file around one."""
        self._attached = attached
        self._socket: socket.socket = getattr(attached, "_sock", attached)
        self._socket.settimeout(None)
        self._pending = bytearray()
        self._errors = b""

    def read(self) -> bytes:
        while True:
            if output := self._take_output():
                return output
            if not (data := self._socket.recv(1 << 18)):
                return b""
            self._pending += data

    def write(self, data: bytes) -> None:
        self._socket.sendall(data)

    def kill(self) -> None:
        # The daemon then closes the container's standard input, and the recorder exits.
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def stderr(self) -> str:
        return decode(self._errors).strip()

    def close(self) -> None:
        self.kill()
        if response := getattr(self._attached, "_response", None):
            response.close()
        self._attached.close()
        self._socket.close()

    def _take_output(self) -> bytes:
        output, pending = [], self._pending
        while len(pending) >= _HEADER.size:
            stream, size = _HEADER.unpack_from(pending)
            if len(pending) < (end := _HEADER.size + size):
                break
            if stream == _STDOUT:
                output.append(pending[_HEADER.size : end])
            else:
                self._errors = (self._errors + pending[_HEADER.size : end])[-_MAX_ERROR_BYTES:]
            del pending[:end]
        return b"".join(output)
