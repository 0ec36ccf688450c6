"""The sandbox's users, read from its own files, since the C library would load the sandbox's code to find them."""

import os
from typing import NamedTuple

from tracer.recorder.kernel import read_file


class Account(NamedTuple):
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
    text = os.fsdecode(read_file(path, 1 << 20)) if os.path.isfile(path) else ""
    lines = (line.split(":") for line in text.splitlines())
    return [fields for fields in lines if len(fields) == width and _is_id(fields[2])]


def _is_id(text: str) -> bool:
    return text.isdecimal() and len(text) <= 10 and int(text) < 2**31
