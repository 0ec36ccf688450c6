"""Reads a stopped system call's arguments out of its process."""

import ctypes
import errno
import os
import struct

PATH_MAX = 4096

_BUFFER_BYTES = 132 * 1024  # more than the longest argument that exec accepts
_FIRST_GUESS_BYTES = 256
_PAGE_BYTES = 4096
_POINTERS_AT_ONCE = 64


class Unreadable(Exception):
    """A call's arguments could not be read. The call is then failed with ``errno``, so that nothing runs unread."""

    def __init__(self, number: int = errno.EFAULT) -> None:
        self.errno = number


class Memory:
    """Reads the memory of a process whose call is held. For one thread at a time."""

    def __init__(self) -> None:
        self._buffer = bytearray(_BUFFER_BYTES)
        self._view = (ctypes.c_char * _BUFFER_BYTES).from_buffer(self._buffer)
        self._local = (ctypes.c_size_t * 2)(ctypes.addressof(self._view), _BUFFER_BYTES)
        self._remote = (ctypes.c_size_t * 2)()
        self._one, self._zero = ctypes.c_ulong(1), ctypes.c_ulong(0)
        # PyDLL keeps the interpreter lock, which costs more to give up than this call takes.
        self._read = ctypes.PyDLL(None).process_vm_readv

    def _fill(self, tid: int, address: int, size: int) -> int:
        remote = self._remote
        remote[0], remote[1] = address, size
        count: int = self._read(tid, self._local, self._one, remote, self._one, self._zero)
        if count <= 0:
            raise Unreadable
        return count

    def read(self, tid: int, address: int, size: int) -> bytes:
        if self._fill(tid, address, size) < size:
            raise Unreadable
        return bytes(self._buffer[:size])

    def text(self, tid: int, address: int) -> str:
        end = self._buffer.find(0, 0, self._fill(tid, address, _FIRST_GUESS_BYTES))
        if end < 0:
            count = self._fill(tid, address, PATH_MAX)
            if (end := self._buffer.find(0, 0, count)) < 0:
                raise Unreadable(errno.ENAMETOOLONG if count == PATH_MAX else errno.EFAULT)
        return self._buffer[:end].decode("utf-8", "surrogateescape")

    def texts(self, tid: int, address: int) -> list[str]:
        """A null-ended array of strings, such as argv."""
        found: list[str] = []
        # The strings mostly lie side by side, so one read serves many.
        window, window_start = b"", 0
        room = 8 << 20  # exec refuses more than 6 MiB
        while address:
            count = self._fill(tid, address, 8 * _POINTERS_AT_ONCE) // 8
            if not count:
                raise Unreadable
            for pointer in struct.unpack_from(f"{count}Q", self._buffer):
                if not pointer:
                    return found
                start = pointer - window_start
                if start < 0 or (end := window.find(0, start)) < 0:
                    window, window_start, start = self._window(tid, pointer), pointer, 0
                    end = window.index(0)
                found.append(window[start:end].decode("utf-8", "surrogateescape"))
                if (room := room - len(found[-1]) - 9) < 0:
                    raise Unreadable(errno.E2BIG)
            address += 8 * count
        return found

    def _window(self, tid: int, address: int) -> bytes:
        """Memory that holds at least one whole string."""
        for size in (_PAGE_BYTES, _BUFFER_BYTES):
            if self._buffer.find(0, 0, count := self._fill(tid, address, size)) >= 0:
                return bytes(self._buffer[:count])
        raise Unreadable(errno.E2BIG if count == _BUFFER_BYTES else errno.EFAULT)


def signed(argument: int) -> int:
    """A C int, from the register that carried it."""
    return ((argument & 0xFFFFFFFF) ^ 0x80000000) - 0x80000000


def split_command_line(data: bytes) -> list[str]:
    return os.fsdecode(data).split("\0")[:-1]
