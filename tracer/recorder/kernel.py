"""The kernel calls that Python's own library lacks, or lacks when it was built for old systems, as conda's is."""

import ctypes
import os
import struct

from tracer.recorder.syscall_numbers import NUMBERS

RECORDER_PID = 1
libc = ctypes.CDLL(None, use_errno=True)

PR_SET_PDEATHSIG = 1
PR_SET_DUMPABLE = 4
PR_SET_KEEPCAPS = 8
PR_SET_NAME = 15
PR_CAPBSET_DROP = 24
PR_SET_NO_NEW_PRIVS = 38

NEW_NAMESPACE_FLAGS = 0x7E020080

_CAPABILITY_VERSION = 0x20080522
_MEMFD_CLOSE_ON_EXEC = 1
_MS_BIND = 0x1000
_MOUNT_READ_ONLY = 1
_AT_RECURSIVE = 0x8000


def checked(result: int, subject: str | None = None) -> int:
    if result < 0:
        number = ctypes.get_errno()
        raise OSError(number, os.strerror(number), subject)
    return result


def syscall(name: str, *arguments: int | bytes) -> int:
    widened = [ctypes.c_long(value) if isinstance(value, int) else value for value in (NUMBERS[name], *arguments)]
    return checked(libc.syscall(*widened), name)


def prctl(option: int, value: int | bytes) -> None:
    zero = ctypes.c_ulong(0)
    checked(libc.prctl(option, ctypes.c_ulong(value) if isinstance(value, int) else value, zero, zero, zero), "prctl")


def set_capabilities(bits: int, spare: int = 0) -> None:
    """Make these the effective and permitted ones. ``spare`` ones are only permitted, and none is inheritable."""
    words = [word >> shift & 0xFFFFFFFF for shift in (0, 32) for word in (bits, bits | spare, 0)]
    syscall("capset", struct.pack("Ii", _CAPABILITY_VERSION, 0), struct.pack("6I", *words))


def copy_descriptor(pid: int, descriptor: int) -> int:
    """A descriptor of ours for the same open file as the process's."""
    handle = syscall("pidfd_open", pid, 0)
    try:
        return syscall("pidfd_getfd", handle, descriptor, 0)
    finally:
        os.close(handle)


def memory_file(name: bytes) -> int:
    return syscall("memfd_create", name, _MEMFD_CLOSE_ON_EXEC)


def close_from(descriptor: int) -> None:
    try:
        syscall("close_range", descriptor, 0xFFFFFFFF, 0)
    except OSError:  # before Linux 5.9
        os.closerange(descriptor, 1 << 20)


def mount(source: str, target: str, kind: str = "", flags: int = 0, options: str = "") -> None:
    names = [os.fsencode(text) or None for text in (source, target, kind)]
    checked(libc.mount(*names, ctypes.c_ulong(flags), os.fsencode(options) or None), target)


def bind_mount(source: str, target: str, flags: int = 0) -> None:
    mount(source, target, flags=_MS_BIND | flags)


def make_read_only(target: str) -> None:
    """The mount, and every mount under it."""
    settings = struct.pack("4Q", _MOUNT_READ_ONLY, 0, 0, 0)
    syscall("mount_setattr", -1, os.fsencode(target), _AT_RECURSIVE, settings, len(settings))


def bpf_program(instructions: list[tuple[int, int, int, int]]) -> tuple[bytes, object]:
    """A ``sock_fprog``, and the memory that it points to, which must be held for as long as it is used."""
    code = ctypes.create_string_buffer(b"".join([struct.pack("HBBI", *step) for step in instructions]))
    return struct.pack("HP", len(instructions), ctypes.addressof(code)), code


def hold_folder(path: str, parent: int | None = None) -> int:
    """A descriptor to look names up from. Under a FUSE root, each step of an absolute path costs a round trip."""
    return os.open(path, os.O_PATH | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=parent)


def read_file(path: str, limit: int = 65536, folder: int | None = None) -> bytes:
    """The start of a file, in one read, which is all that /proc needs."""
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK, dir_fd=folder)
    try:
        return os.read(descriptor, limit)
    finally:
        os.close(descriptor)


def write_all(descriptor: int, data: bytes) -> None:
    rest = memoryview(data)
    while rest:
        rest = rest[os.write(descriptor, rest) :]


def write_file(path: str, data: bytes, mode: int = 0o644) -> None:
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, mode)
    try:
        write_all(descriptor, data)
    finally:
        os.close(descriptor)
