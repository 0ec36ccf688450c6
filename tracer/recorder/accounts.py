"""The sandbox's users: finding them, and becoming one.

They are read from the sandbox's own files, since the C library would load the sandbox's code to find them.
"""

import ctypes
import os
from contextlib import suppress
from typing import NamedTuple

from tracer.protocol import CAPABILITIES, RECORDER_UID, ROOT_CAPABILITIES
from tracer.recorder import kernel

_SYS_ADMIN = 21


class Account(NamedTuple):
    """A user of the sandbox."""

    name: str
    uid: int
    gid: int
    groups: tuple[int, ...] = ()
    home: str = "/"
    shell: str = "/bin/sh"


class UnknownUser(OSError):
    """The sandbox has no such user or group."""


def find_account(user: str) -> Account:
    """``user`` is spelled as for Docker: a name or a number, and perhaps a colon and a group."""
    name, _, group = user.partition(":")
    account = _find_user(name)
    if group:
        return account._replace(gid=find_group(group))
    listed = [int(fields[2]) for fields in _entries("/etc/group", 4) if account.name in fields[3].split(",")]
    return account._replace(groups=tuple(dict.fromkeys([account.gid, *listed])))


def find_group(name: str) -> int:
    if _is_id(name):
        return int(name)
    for fields in _entries("/etc/group", 4):
        if fields[0] == name:
            return int(fields[2])
    raise UnknownUser(f"the image has no group {name!r}")


def _find_user(name: str) -> Account:
    for login, _, uid, gid, _, home, shell in _entries("/etc/passwd", 7):
        if name in (login, uid) and _is_id(gid):
            return Account(login, int(uid), int(gid), (), home or "/", shell or "/bin/sh")
    if name in ("root", "0"):
        return Account("root", 0, 0, home="/root")
    if _is_id(name):
        return Account(name, int(name), 0)
    raise UnknownUser(f"the image has no user {name!r}")


def _entries(path: str, width: int) -> list[list[str]]:
    text = os.fsdecode(kernel.read_file(path, 1 << 20)) if os.path.isfile(path) else ""
    lines = (line.split(":") for line in text.splitlines())
    return [fields for fields in lines if len(fields) == width and _is_id(fields[2])]


def _is_id(text: str) -> bool:
    return text.isdecimal() and len(text) <= 10 and int(text) < 2**31


def become_recorder(own_uid: bool, may_mount: bool) -> None:
    """Call it before any thread starts, since capabilities belong to a thread."""
    kernel.prctl(kernel.PR_SET_NO_NEW_PRIVS, 1)
    kernel.prctl(kernel.PR_SET_KEEPCAPS, 1)
    if own_uid:
        _become(Account("", RECORDER_UID, RECORDER_UID))
    for_mounting = 1 << _SYS_ADMIN if may_mount else 0
    kernel.set_capabilities(_bits(CAPABILITIES) | for_mounting)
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
