"""Who the recorder is, and who the agent is."""

import ctypes
import os
from contextlib import suppress

from tracer.recorder import kernel
from tracer.recorder.layout import CAPABILITIES, RECORDER_UID

_SYS_ADMIN = 21
# Being root brings no capabilities, and nothing can change that.
_NO_ROOT_LOCKED = 0b11


def become_recorder(own_uid: bool, may_mount: bool) -> None:
    """Call it before any thread starts, since capabilities belong to a thread."""
    if own_uid:
        kernel.prctl(kernel.PR_SET_KEEPCAPS, 1)
        _become(RECORDER_UID)
    kernel.set_capabilities(sum(1 << number for number in CAPABILITIES.values()) | may_mount << _SYS_ADMIN)
    kernel.prctl(kernel.PR_SET_DUMPABLE, 0)
    _look_like_init()


def become_agent(uid: int) -> None:
    kernel.prctl(kernel.PR_SET_SECUREBITS, _NO_ROOT_LOCKED)
    with suppress(OSError):  # ends at the first number that this kernel lacks
        for capability in range(64):
            kernel.prctl(kernel.PR_CAPBSET_DROP, capability)
    if uid != os.getuid():
        _become(uid)
    kernel.set_capabilities(0)
    kernel.prctl(kernel.PR_SET_DUMPABLE, 1)


def _become(uid: int) -> None:
    os.setgroups([])
    os.setresgid(uid, uid, uid)
    os.setresuid(uid, uid, uid)


def _look_like_init() -> None:
    """An honest `pkill -f python` must not take aim at the recorder."""
    kernel.prctl(kernel.PR_SET_NAME, b"init")
    start, end = map(int, kernel.read_file("/proc/self/stat").rpartition(b")")[2].split()[45:47])
    ctypes.memmove(start, b"init".ljust(end - start, b"\0"), end - start)
