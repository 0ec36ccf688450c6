"""The sensors of one recorded run, from just before the agent starts until everything is dead."""

import os
from itertools import islice
from stat import S_ISDIR, S_ISREG

from tracer import protocol
from tracer.patterns import PathPatterns, fixed_prefix
from tracer.protocol import BeginRecording, SandboxLimits
from tracer.recorder.event_buffer import EventBuffer
from tracer.recorder.sensors.capture import Capture
from tracer.recorder.sensors.snapshot import Snapshot
from tracer.recorder.sensors.usage import MB
from tracer.recorder.sensors.watcher import Watcher
from tracer.recorder.syscalls.paths import FileId, file_id
from tracer.recorder.walking import is_stored, matching, walk

_MAX_GUARDED_OUTSIDE = 20_000
_ENTRIES_PER_FRAME = 2000


class Sensors:
    """The snapshot, inotify and packet sensors of one recording. They are on once it is made."""

    def __init__(
        self,
        channel: protocol.FrameWriter,
        events: EventBuffer,
        limits: SandboxLimits,
        workspace: str,
        request: BeginRecording,
        has_services: bool,
    ) -> None:
        self._channel = channel
        self.real_paths = _real_prefixes([*request.reads, *request.writes, *request.keep])
        reads, writes, keep = map(self._with_real_names, (request.reads, request.writes, request.keep))
        self.snapshot = Snapshot(events, workspace, keep, limits.disk_mb * MB, transient=request.has_secrets)
        self.watcher = Watcher(events, workspace, writes)

        inside, read_rules = list(walk(workspace)), PathPatterns(reads)
        guarded = [(path, os.lstat(path)) for path in request.secret_files]
        guarded += [found for found in inside if read_rules.match(found[0])]
        guarded += islice(matching(reads, workspace), _MAX_GUARDED_OUTSIDE)
        self.snapshot.take_before([*inside, *guarded, *matching(keep, workspace)])
        self.hard_links: dict[FileId, tuple[str, ...]] = {}
        for path, status in dict([*inside, *guarded]).items():
            if status.st_nlink > 1 and S_ISREG(status.st_mode):
                self.hard_links[file_id(status)] = (*self.hard_links.get(file_id(status), ())[:15], path)
        self.watcher.start(inside, guarded)
        self.capture = Capture(channel, events, limits.capture_mb * MB, whole_requests=has_services)

    def before_change(self, path: str, status: os.stat_result | None, loses_content: bool, is_own: bool) -> None:
        """``is_own``: it has been written before, in this recording."""
        if not is_stored(path) or (status is not None and not status.st_nlink):  # an open file that has no name
            return
        self.watcher.expect_change(path, status is not None and S_ISDIR(status.st_mode))
        readable = status is None or file_id(status) not in self.watcher.read_watched
        self.snapshot.expect_change(path, status, readable)
        if not loses_content:
            return
        if status is None or S_ISDIR(status.st_mode):
            self.snapshot.expect_arrival(path, exists=status is not None)
        elif readable and (is_own or self.snapshot.has_arrived(path)):
            self.snapshot.expect_loss(path, status)

    def drain(self) -> None:
        self.watcher.drain()
        self.capture.drain()

    def finish(self) -> None:
        self.watcher.close()
        self.capture.finish()
        entries = self.snapshot.take_after()
        while batch := list(islice(entries, _ENTRIES_PER_FRAME)):
            self._channel.send(protocol.ENTRIES, payload=protocol.encode_json(batch).encode())

    def _with_real_names(self, patterns: list[str]) -> list[str]:
        spelled = []
        for pattern in patterns:
            prefix = fixed_prefix(pattern.removeprefix("!"))
            spelled.append(pattern)
            if prefix in self.real_paths:
                spelled.append(pattern.replace(prefix, self.real_paths[prefix], 1))
        return spelled


def _real_prefixes(patterns: list[str]) -> dict[str, str]:
    prefixes = {fixed_prefix(pattern.removeprefix("!")) for pattern in patterns}
    return {prefix: real for prefix in prefixes if is_stored(prefix) and (real := os.path.realpath(prefix)) != prefix}
