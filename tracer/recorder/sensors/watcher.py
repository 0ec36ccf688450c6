"""The inotify sensor: what really happened to files, under any name.

It uses watchdog's bindings and parser but not its observers, which drop a queue overflow without a word.
"""

import ctypes
import errno
import os
import threading
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from stat import S_ISDIR, S_ISREG

from watchdog.observers.inotify_c import Inotify, inotify_add_watch, inotify_init
from watchdog.observers.inotify_c import InotifyConstants as Bits

from tracer.patterns import PathPatterns, is_within
from tracer.protocol import RawEvent
from tracer.recorder import kernel
from tracer.recorder.event_buffer import EventBuffer
from tracer.recorder.syscalls.paths import FileId, PathTooLong, file_id
from tracer.recorder.walking import Found, walk, within_reach

_CHANGES = Bits.IN_MODIFY | Bits.IN_CLOSE_WRITE | Bits.IN_ATTRIB
_FOLDER_MASK = _CHANGES | Bits.IN_CREATE | Bits.IN_DELETE | Bits.IN_MOVE | Bits.IN_ONLYDIR | Bits.IN_DONT_FOLLOW
_READ_MASK = Bits.IN_OPEN | Bits.IN_ACCESS | Bits.IN_DONT_FOLLOW | Bits.IN_MASK_ADD
_WRITE_MASK = _CHANGES | Bits.IN_DONT_FOLLOW | Bits.IN_MASK_ADD
_OPERATIONS = {
    Bits.IN_OPEN: "opened",
    Bits.IN_ACCESS: "read",
    Bits.IN_CREATE: "created",
    Bits.IN_MODIFY: "modified",
    Bits.IN_ATTRIB: "attributes",
    Bits.IN_DELETE: "deleted",
    Bits.IN_MOVED_FROM: "moved_from",
    Bits.IN_MOVED_TO: "moved_to",
}
_MAX_OUTSIDE_ENTRIES = 20_000


class Watcher:
    """The inotify sensor. Safe to share between threads."""

    def __init__(self, events: EventBuffer, workspace: str, forbidden_writes: list[str]) -> None:
        self.read_watched: set[FileId] = set()
        """Files that the recorder must not read itself, or it would be taken for the agent."""
        self.detail = ""
        self._events = events
        self._workspace = workspace
        self._outside = PathPatterns(forbidden_writes)
        self._paths: dict[int, str] = {}
        self._expected: set[str] = set()
        self._repeating: set[tuple[str, str]] = set()
        self._closed = False
        self._lock = threading.Lock()
        self._descriptor = kernel.checked(inotify_init(), "inotify (see fs.inotify.max_user_instances)")
        os.set_inheritable(self._descriptor, False)
        os.set_blocking(self._descriptor, False)

    def start(self, in_workspace: Iterable[Found], guarded: Iterable[Found]) -> None:
        """``guarded`` are the files whose reading is reported."""
        self._add(self._workspace, _FOLDER_MASK)
        outside = list(islice(within_reach(self._outside.patterns, self._workspace), _MAX_OUTSIDE_ENTRIES))
        if len(outside) == _MAX_OUTSIDE_ENTRIES:
            self.detail = f"Only the first {_MAX_OUTSIDE_ENTRIES} paths outside the workspace were watched."
        for path, status in (*in_workspace, *outside):
            if S_ISDIR(status.st_mode):
                self._add(path, _FOLDER_MASK)
            elif S_ISREG(status.st_mode) and self._outside.match(path):
                self._add(path, _WRITE_MASK)  # a folder's watch misses writes through a link made elsewhere
        for path, status in guarded:
            if S_ISREG(status.st_mode):
                self._add(path, _READ_MASK)
                self.read_watched.add(file_id(status))

    def expect_change(self, path: str, is_folder: bool) -> None:
        """Called while the change waits, so that a new folder is watched before anything happens in it."""
        folder = path.rpartition("/")[0] or "/"
        if folder not in self._expected and (is_within(path, self._workspace) or self._outside.match(path)):
            with self._lock:
                if self._add(folder, _FOLDER_MASK, moved=False):
                    self._expected.add(folder)
        if is_folder:  # its name may pass to another
            self._expected.clear()

    def close(self) -> None:
        """Take in what is left. What happens from here on is the recorder's own doing."""
        self.drain(1 << 20)
        self._closed = True

    def drain(self, reads: int = 64) -> None:
        with self._lock, suppress(BlockingIOError):
            for _ in range(0 if self._closed else reads):
                for watch, mask, _cookie, name in Inotify._parse_event_buffer(os.read(self._descriptor, 1 << 16)):
                    self._note(watch, mask, os.fsdecode(name))

    def _add(self, path: str, mask: int, moved: bool = True) -> bool:
        watch = inotify_add_watch(self._descriptor, os.fsencode(path), mask)
        if watch >= 0:
            if watch not in self._paths or (moved and mask == _FOLDER_MASK):
                self._paths[watch] = path
        elif (number := ctypes.get_errno()) in (errno.ENOSPC, errno.ENOMEM):
            self._events.lose("inotify", f"No watch could be added ({os.strerror(number)}): see max_user_watches.")
        return bool(watch >= 0)

    def _note(self, watch: int, mask: int, name: str) -> None:
        if mask & Bits.IN_Q_OVERFLOW:
            self._events.lose("inotify", "The kernel's queue of file events overflowed.")
            self._watch_tree(self._workspace)
            return
        if mask & Bits.IN_IGNORED:
            self._paths.pop(watch, None)
        if (watched := self._paths.get(watch)) is None:
            return
        path, is_folder = f"{watched.rstrip('/')}/{name}" if name else watched, bool(mask & Bits.IN_ISDIR)
        op = _OPERATIONS.get(mask & Bits.IN_ALL_EVENTS)
        if (is_folder and not name) or not (is_within(path, self._workspace) or not name or self._outside.match(path)):
            return
        if op in ("read", "modified"):  # once for each time that the file is opened
            if (path, op) in self._repeating:
                return
            self._repeating.add((path, op))
        else:
            self._repeating.discard((path, "read" if op == "opened" else "modified"))
        if op:
            row: RawEvent = {"type": "watch", "op": op, "path": path}
            if is_folder:
                row["directory"] = True
            self._events.add(row)
        if is_folder and op in ("created", "moved_to"):
            self._watch_tree(path, deep=op == "moved_to")

    def _watch_tree(self, folder: str, deep: bool = True) -> None:
        self._add(folder, _FOLDER_MASK)
        with suppress(PathTooLong, OSError):  # the final snapshot reports it
            for path, status in walk(folder) if deep else ():
                if S_ISDIR(status.st_mode):
                    self._add(path, _FOLDER_MASK)
