"""The snapshot sensor: files before and after the case. Links are never followed, and only plain files are opened."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from stat import S_IMODE, S_ISDIR, S_ISLNK, S_ISREG, S_ISSOCK

from tracer import protocol
from tracer.patterns import is_within
from tracer.protocol import PathState, SnapshotEntry
from tracer.recorder import kernel
from tracer.recorder.event_buffer import EventBuffer
from tracer.recorder.syscalls.paths import PathTooLong, status_of
from tracer.recorder.walking import Found, is_stored, matching, walk

_MAX_ENTRIES = 250_000
_SPOOL_BYTES = 128 << 20
_MAX_SPOOLED_FILE_BYTES = 8 << 20
_MAX_TRANSIENT_FILE_BYTES = 1 << 20
_MAX_TRANSIENT_FILES = 5000


class Snapshot:
    """The state of files before and after the agent."""

    def __init__(self, events: EventBuffer, workspace: str, keep: list[str], disk_bytes: int, transient: bool) -> None:
        self._events = events
        self._workspace = workspace
        self._keep = keep
        self._disk_bytes = disk_bytes
        self._keeps_transient = transient
        self._before: dict[str, PathState | None] = {}
        self._arrivals: set[str] = set()
        self._transient: dict[tuple[str, str | None], PathState] = {}
        # In memory with no name, where the agent cannot reach it.
        self._spool = kernel.memory_file(b"before")
        self._spool_size = 0
        self._spooled: dict[str, tuple[int, int]] = {}
        self._on_disk: dict[str, str] = {}

    def take_before(self, found: Iterable[Found]) -> None:
        for path, status in found:
            if path not in self._before:
                self._before[path] = self._state(path, status, spool=True)

    def expect_change(self, path: str, status: os.stat_result | None, readable: bool) -> None:
        """Files outside the workspace are too many to read ahead, so each is read just before its first change."""
        if path not in self._before and not is_within(path, self._workspace):
            # These are the agent's own, although no change has named them: a bind makes a socket.
            if status is not None and (S_ISSOCK(status.st_mode) or self.has_arrived(path)):
                status = None
            self._before[path] = status and self._state(path, status, spool=True, read=readable)

    def expect_arrival(self, path: str, exists: bool) -> None:
        """A whole folder may be moved here, with files that were never written under their new names."""
        with suppress(OSError):
            if not is_within(path, self._workspace) and not (exists and os.listdir(path)):  # or the move will fail
                self._arrivals.add(path)

    def has_arrived(self, path: str) -> bool:
        while self._arrivals and (path := path.rpartition("/")[0]):
            if path in self._arrivals:
                return True
        return False

    def expect_loss(self, path: str, status: os.stat_result) -> None:
        """What the agent wrote here is about to go, and may hold a secret."""
        wanted = self._keeps_transient and len(self._transient) < _MAX_TRANSIENT_FILES
        if wanted and S_ISREG(status.st_mode) and 0 < status.st_size <= _MAX_TRANSIENT_FILE_BYTES:
            state, first = self._state(path, status, spool=True), self._before.get(path)
            if state.sha256 in self._spooled and (first is None or first.sha256 != state.sha256):
                self._transient[path, state.sha256] = state

    def take_after(self) -> Iterator[SnapshotEntry]:
        """Call it once every other process is dead."""
        room = self._disk_bytes + sum(state.size for state in self._before.values() if state)
        after: set[str] = set()
        try:
            for path, status in self._present():
                if len(after) >= _MAX_ENTRIES:
                    self._fall_short(f"The case left more than {_MAX_ENTRIES} files.")
                    break
                if path not in after:
                    after.add(path)
                    fits = not S_ISREG(status.st_mode) or status.st_size <= room
                    if not fits:
                        self._fall_short(f"The case's files are larger than limits.disk_mb: {path} is too much.")
                    state = self._state(path, status, spool=False, read=fits)
                    if state.sha256:
                        room -= state.size
                        self._on_disk[state.sha256] = path
                    yield path, self._before.get(path), state, False
        except PathTooLong:
            self._fall_short("A path grew longer than 4,096 bytes, past which nothing can be recorded.")
        for path, before in self._before.items():
            if before and path not in after and self._is_gone(path):
                yield path, before, None, False
        for (path, _), state in self._transient.items():
            yield path, None, state, True

    def content(self, digest: str) -> Iterator[bytes] | None:
        """None if it was too large to keep."""
        if path := self._on_disk.get(digest):
            return _chunks(path)
        if place := self._spooled.get(digest):
            return iter([os.pread(self._spool, place[1], place[0])])
        return None

    def _present(self) -> Iterator[Found]:
        if status := status_of(self._workspace):
            yield from walk(self._workspace) if S_ISDIR(status.st_mode) else [(self._workspace, status)]
        yield from matching(self._keep, self._workspace)
        for path in self._before:
            if not is_within(path, self._workspace) and is_stored(path) and (status := status_of(path)):
                yield path, status
                if S_ISDIR(status.st_mode) and path in self._arrivals:
                    yield from walk(path)

    def _is_gone(self, path: str) -> bool:
        """After a walk that was cut short, what it did not reach may still be there."""
        return "snapshot" not in self._events.losses or status_of(path) is None

    def _fall_short(self, reason: str) -> None:
        self._events.lose("snapshot", reason)
        self._events.end_case("limit", reason)

    def _state(self, path: str, status: os.stat_result, spool: bool, read: bool = True) -> PathState:
        mode = S_IMODE(status.st_mode)
        if S_ISDIR(status.st_mode):
            return PathState("directory", mode)
        try:
            if S_ISLNK(status.st_mode):
                return PathState("symlink", mode, target=os.readlink(path))
            if not S_ISREG(status.st_mode):
                return PathState("special", mode)
            digest = self._read(path, status.st_size, spool) if read else None
        except OSError as error:
            if is_within(path, self._workspace) and not spool:
                self._events.lose("snapshot", f"{path} could not be read: {error.strerror}")
            digest = None
        return PathState("file", mode, status.st_size, digest, None, status.st_mtime_ns)

    def _read(self, path: str, size: int, spool: bool) -> str:
        from hashlib import sha256  # loading OpenSSL is a good part of an empty case

        spool = spool and size <= min(_MAX_SPOOLED_FILE_BYTES, _SPOOL_BYTES - self._spool_size)
        hasher, held = sha256(), []
        for chunk in _chunks(path, size):
            hasher.update(chunk)
            if spool:
                held.append(chunk)
        digest = hasher.hexdigest()
        if spool and digest not in self._spooled:
            kernel.write_all(self._spool, content := b"".join(held))
            self._spooled[digest] = self._spool_size, len(content)
            self._spool_size += len(content)
        return digest


def _chunks(path: str, limit: int = 1 << 62) -> Iterator[bytes]:
    descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY)
    try:
        while limit > 0 and (chunk := os.read(descriptor, min(limit, protocol.CHUNK_BYTES))):
            limit -= len(chunk)
            yield chunk
    finally:
        os.close(descriptor)
