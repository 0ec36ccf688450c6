"""Times a child's exit so that its SIGCHLD cannot interrupt a call of its parent.

A signal interrupts a held call until the recorder has received it, and not afterwards. So while a parent that handles
SIGCHLD is running, its child's exit waits for the parent's next call, and takes place while that call is held.
"""

import os
import select
import signal
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import NamedTuple

from tracer.recorder import kernel

_LONGEST_DELAY_S = 0.05
_LOOK_MS = 1
_DEATH_MS = 250
# Positions in /proc/PID/stat, after the program's name.
_STATE, _PARENT, _THREADS, _CAUGHT = 0, 1, 17, 31


class _Exit(NamedTuple):
    child: int
    parent: int
    deadline: float
    answer: Callable[[], None]


class DelayedExits:
    """The exits under one filter that have been received, and wait to be answered."""

    def __init__(self, listener: int) -> None:
        self.waiting: list[_Exit] = []
        self._calls = select.poll()
        self._calls.register(listener, select.POLLIN)
        self._proc = kernel.hold_folder("/proc")

    def close(self) -> None:
        os.close(self._proc)

    def add(self, child: int, answer: Callable[[], None]) -> None:
        """Answers at once, unless the signal could interrupt the parent."""
        parent = int(fields[_PARENT]) if (fields := self._stat(child)) else 0
        if self._is_exposed(parent):
            self.waiting.append(_Exit(child, parent, time.monotonic() + _LONGEST_DELAY_S, answer))
        else:
            answer()

    def wait_for_call(self) -> None:
        """Returns when there is a call to receive, or no exit waits any more."""
        while self.waiting:
            for due in self._take(lambda each: time.monotonic() > each.deadline or not self._is_exposed(each.parent)):
                due.answer()
            if self.waiting and self._calls.poll(_LOOK_MS):
                return

    def end_children_of(self, parent: int) -> None:
        """Call it while a call of the parent is held. Returns when they have ended."""
        for due in self._take(lambda each: each.parent == parent):
            with ExitStack() as stack:
                death = select.poll()
                with suppress(OSError):  # it was killed meanwhile, or this is not its first thread
                    ending = stack.enter_context(open(kernel.syscall("pidfd_open", due.child, 0), "rb", 0))
                    death.register(ending, select.POLLIN)
                    stack.callback(death.poll, _DEATH_MS)
                due.answer()

    def _take(self, is_due: Callable[[_Exit], bool]) -> list[_Exit]:
        due = [each for each in self.waiting if is_due(each)]
        self.waiting = [each for each in self.waiting if each not in due]
        return due

    def _is_exposed(self, parent: int) -> bool:
        """A sleeping parent is safe, unless it sleeps in a call that is yet to be received."""
        fields = self._stat(parent)
        if not fields or fields[_THREADS] != b"1" or not int(fields[_CAUGHT]) >> signal.SIGCHLD - 1 & 1:
            return False
        return fields[_STATE] in b"RD" or bool(self._calls.poll(0)) or self._is_in_file_call(parent)

    def _is_in_file_call(self, parent: int) -> bool:
        """A file system such as FUSE puts its callers to sleep for a moment."""
        with suppress(OSError):
            return kernel.read_file(f"{parent}/wchan", 64, self._proc).startswith((b"request_wait", b"fuse", b"__fuse"))
        return False

    def _stat(self, pid: int) -> list[bytes]:
        with suppress(OSError):
            return kernel.read_file(f"{pid}/stat", 1024, self._proc).rpartition(b")")[2].split()
        return []
