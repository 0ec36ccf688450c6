"""Keeps the processes that outlive the agent away from the hidden tests' files, reward and processes."""

import errno
import os
import threading
from contextlib import suppress

from tracer.patterns import is_within
from tracer.protocol import RawEvent
from tracer.recorder.kernel import RECORDER_PID, read_file

_MAX_REFUSALS = 20
_MOVES = ("rename", "link", "symlink", "unlink", "rmdir")
_EVERY_PROCESS = -1
_PUBLIC_PROC_FILES = ("", "stat", "statm", "status", "comm")

TESTS = ""
"""Stands in place of a service's name for the filter that the hidden tests run under. Every other one is guarded."""


class Guard:
    """Keeps the agent's leftover processes away from hidden tests.

    Judges a call by the events that the sensors made of it.
    """

    def __init__(self, leftovers: list[int]) -> None:
        self.leftovers = set(leftovers)
        """The processes that are known to be no part of the tests."""
        self.released = threading.Event()
        """Until it is set, their calls wait: a stopped process can have a timer wake it."""
        self.refused: list[str] = []
        self._paths: list[str] = []
        self._on_the_way: set[str] = set()

    def protect(self, paths: list[str]) -> None:
        """These files and folders, with all that is in them. No folder or link that leads to one may be moved."""
        for path in paths:
            self._paths += {path, os.path.realpath(path)}
            self._note_way(path)

    def judge(self, rows: list[RawEvent]) -> int:
        """0 to let a leftover's call run, or an errno."""
        for row in rows:
            if row["type"] == "signal" and not self._may_signal(row["target"]):
                return self._refuse(f"process {row['target']}")
            names = [name for name in (row.get("path"), *row.get("via", ())) if name]
            if row.get("op") in ("rename", "link"):
                names.append(row["target"])
            for name in names:
                if self._is_protected(name) or (row.get("op") in _MOVES and self._would_redirect(row, name)):
                    self._refuse(name)
                    return errno.EACCES
        return 0

    def judge_aim(self, pid: int) -> int:
        """The same, for a call that reaches into another process. 0 is the caller."""
        return 0 if not pid or self.is_leftover(pid) else self._refuse(f"process {pid}")

    def is_leftover(self, pid: int) -> bool:
        """A process that has made no call yet goes by its parent."""
        with suppress(OSError, ValueError):
            while pid > RECORDER_PID and pid not in self.leftovers:
                pid = int(read_file(f"/proc/{pid}/stat").rpartition(b")")[2].split()[1])
        return pid in self.leftovers

    def _refuse(self, subject: str) -> int:
        if subject not in self.refused and len(self.refused) < _MAX_REFUSALS:
            self.refused.append(subject)
        return errno.EPERM

    def _may_signal(self, target: int) -> bool:
        """0 is the caller's own group, and another negative number is the group that this process leads."""
        if target == _EVERY_PROCESS:
            return False
        is_gone = target > 0 and not os.path.exists(f"/proc/{target}")
        return not target or is_gone or self.is_leftover(abs(target))

    def _is_protected(self, name: str) -> bool:
        if name.startswith("/proc/"):
            owner, _, file = name.removeprefix("/proc/").partition("/")
            # The recorder guards its own files, and honest programs read the rest: sshd takes its limits from PID 1.
            is_public = not owner.isdecimal() or int(owner) == RECORDER_PID or file in _PUBLIC_PROC_FILES
            return not is_public and not self.is_leftover(int(owner))
        return any(is_within(name, path) for path in self._paths)

    def _would_redirect(self, row: RawEvent, name: str) -> bool:
        return name in self._on_the_way and name not in row.get("via", ())

    def _note_way(self, path: str) -> None:
        while path != "/":
            folder, name = os.path.split(path)
            step = os.path.normpath(os.path.join(os.path.realpath(folder), name))
            if step not in self._on_the_way:
                self._on_the_way.add(step)
                if os.path.islink(step):
                    self._note_way(os.path.join(os.path.dirname(step), os.readlink(step)))
            path = folder
