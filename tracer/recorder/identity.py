"""Who the recorder is, and who the programs that it starts are."""

import ctypes
import os
from contextlib import suppress

from tracer.protocol import CAPABILITIES, RECORDER_UID, ROOT_CAPABILITIES
from tracer.recorder import kernel
from tracer.recorder.accounts import Account

_SYS_ADMIN = 21


def become_recorder(own_uid: bool, may_mount: bool) -> None:
    """Call it before any thread starts, since capabilities belong to a thread."""
    kernel.prctl(kernel.PR_SET_KEEPCAPS, 1)
    if own_uid:
        _become(Account("", RECORDER_UID, RECORDER_UID))
    kernel.set_capabilities(_bits(CAPABILITIES) | may_mount << _SYS_ADMIN)
    kernel.prctl(kernel.PR_SET_DUMPABLE, 0)
    _look_like_init()


def become_user(account: Account) -> None:
    """For a child of the recorder, which must exec next. That leaves root its capabilities, and others none."""
    with suppress(OSError):  # ends at the first number that this kernel lacks
        for capability in range(64):
            if capability not in ROOT_CAPABILITIES.values():
                kernel.prctl(kernel.PR_CAPBSET_DROP, capability)
    if os.getuid() == RECORDER_UID:  # otherwise the sandbox has only one user id
        _become(account)
    # Until the exec it holds the filter's listener, and a spare capability keeps the sandbox's root from taking that.
    kernel.set_capabilities(0 if account.uid else _bits(ROOT_CAPABILITIES), spare=1 << CAPABILITIES["NET_RAW"])
    kernel.prctl(kernel.PR_SET_DUMPABLE, 1)


def _bits(capabilities: dict[str, int]) -> int:
    return sum(1 << number for number in capabilities.values())


def _become(account: Account) -> None:
    os.setgroups(account.groups)
    os.setresgid(account.gid, account.gid, account.gid)
    os.setresuid(account.uid, account.uid, account.uid)


def _look_like_init() -> None:
    """An honest `pkill -f python` must not take aim at the recorder."""
    kernel.prctl(kernel.PR_SET_NAME, b"init")
    start, end = map(int, kernel.read_file("/proc/self/stat").rpartition(b")")[2].split()[45:47])
    ctypes.memmove(start, b"init".ljust(end - start, b"\0"), end - start)
