"""The files as the agent left them: stored in the bundle, and held for the sandboxes that come after."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO, Literal, NamedTuple

from sandbox.session.attribution import Attributor
from sandbox.session.client import RecorderClient
from sandbox.session.collector import readable
from sandbox.session.provision import FileItem
from sandbox.session.repositories import Repositories
from tracer import protocol
from tracer.bundle import BLOBS, DIFF, GIT
from tracer.diff import workspace_diff
from tracer.manifest import FileEntry, FileState
from tracer.patterns import PathPatterns, is_within
from tracer.protocol import PathState
from tracer.writer import BundleWriter

_DIGESTS_PER_REQUEST = 5000


class FinalFile(NamedTuple):
    """One path as the agent left it, under its exact name."""

    path: str
    entry_json: str
    """As a model it would take five times the memory, which counts in a large workspace."""
    target: str
    mtime_ns: int

    @property
    def entry(self) -> FileEntry:
        return FileEntry.model_validate_json(self.entry_json)


class FinalState:
    """The files as the agent left them."""

    def __init__(
        self,
        client: RecorderClient,
        attributor: Attributor,
        workspace: str,
        writer: BundleWriter,
        keep: PathPatterns,
        scratch: Path | None,
    ) -> None:
        """With a ``scratch`` folder the whole workspace is held there, and not only what changed."""
        self.files: list[FinalFile] = []
        self._client = client
        self._attributor = attributor
        self._workspace = workspace
        self._writer = writer
        self._keep = keep
        self._scratch = scratch
        self._wanted: set[str] = set()
        self._repositories = Repositories(workspace)
        writer.write_snapshot([])
        client.subscribe(protocol.ENTRIES, self._take_entries)

    def collect(self) -> None:
        """Call it while the sandbox is still there."""
        self._fetch(self._wanted, self._writer.path / BLOBS)
        with (self._writer.path / DIFF).open("w", encoding="utf-8", newline="") as file:
            entries = (file.entry for file in sorted(self.files, key=lambda file: file.path))
            file.writelines(workspace_diff(entries, self._workspace, self.content))
        if (git := self._repositories.read(self._writer.path / BLOBS, self._fetch)).repositories:
            (self._writer.path / GIT).write_text(git.model_dump_json(exclude_defaults=True), encoding="utf-8")
        if self._scratch:
            final = {after.sha256 for file in self.files if (after := file.entry.after)}
            self._fetch({digest for digest in final if digest} - self._wanted, self._scratch)

    def content(self, digest: str | None) -> bytes | None:
        path = self._stored(digest)
        return path.read_bytes() if path else None

    def items(self, chosen: Iterable[FinalFile]) -> Iterator[FileItem]:
        """What makes these paths again in another sandbox. Pipes, sockets and devices are not made."""
        for file in chosen:
            if (after := file.entry.after) and after.kind != "special":
                content = self._stored(after.sha256) or b""
                yield FileItem(file.path, after.kind, content, after.mode, file.target, file.mtime_ns)

    def _stored(self, digest: str | None) -> Path | None:
        places = (folder / digest for folder in (self._writer.path / BLOBS, self._scratch) if folder and digest)
        return next((path for path in places if path.exists()), None)

    def _take_entries(self, _: int, payload: bytes) -> None:
        entries = []
        for path, old, new, transient in json.loads(payload):
            before = PathState(*old) if old else None
            after = PathState(*new) if new else None
            inside = is_within(path, self._workspace)
            entry = _entry(path, before, after, transient)
            kept = self._keep.match(entry.path)
            if (transient or not inside) and not kept and self._attributor.is_only_housekeeping(entry.path):
                continue
            entries.append(entry)
            self._repositories.see(entry)
            if entry.change or kept:
                self._wanted.update(state.sha256 for state in (entry.before, entry.after) if state and state.sha256)
            if not transient and (entry.change or ((inside or kept) and self._scratch)):
                target, mtime_ns = (after.target or "", after.mtime_ns) if after else ("", 0)
                self.files.append(FinalFile(path, entry.model_dump_json(exclude_defaults=True), target, mtime_ns))
        self._writer.write_snapshot(entries)

    def _fetch(self, digests: set[str], folder: Path) -> None:
        if not digests:
            return
        folder.mkdir(exist_ok=True)
        receiver, ordered = _BlobReceiver(folder), sorted(digests)
        self._client.subscribe(protocol.BLOB, receiver.take)
        for start in range(0, len(ordered), _DIGESTS_PER_REQUEST):
            self._client.request(protocol.SendContent(digests=ordered[start : start + _DIGESTS_PER_REQUEST]))


class _BlobReceiver:
    """Names each file by its own digest, so that nothing from the sandbox chooses a path on the host."""

    def __init__(self, folder: Path) -> None:
        self._partial = folder / ".partial"
        self._file: BinaryIO | None = None
        self._hasher = hashlib.sha256()

    def take(self, _: int, chunk: bytes) -> None:
        self._file = self._file or self._partial.open("wb")
        self._file.write(chunk)
        self._hasher.update(chunk)
        if not chunk:
            self._file.close()
            self._partial.replace(self._partial.with_name(self._hasher.hexdigest()))
            self._file, self._hasher = None, hashlib.sha256()


def _entry(path: str, before: PathState | None, after: PathState | None, transient: bool) -> FileEntry:
    old, new = _state(before), _state(after)
    change: Literal["added", "modified", "deleted", "transient"] | None
    if transient:
        change = "transient"
    elif old and new:
        change = "modified" if old != new else None
    else:
        change = "added" if new else "deleted"
    shown = readable(path)
    exact = None if shown == path else path.encode("utf-8", "surrogateescape").hex()
    return FileEntry(path=shown, path_hex=exact, change=change, before=old, after=new)


def _state(state: PathState | None) -> FileState | None:
    if state is None:
        return None
    return FileState(
        kind=state.kind, mode=state.mode, size=state.size, sha256=state.sha256, target=readable(state.target)
    )
