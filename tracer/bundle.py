"""Reads an evidence bundle. Events and files are streamed, since one case can hold millions."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar, overload

from tracer.events import Event, Open
from tracer.git_state import GitState
from tracer.manifest import BUNDLE_FORMAT, FileEntry, Manifest
from witnessbox.core.cancellation import stop_if_cancelled
from witnessbox.core.errors import ConfigError
from witnessbox.core.files import sha256_of
from witnessbox.core.stored import read_stored

MANIFEST = "manifest.json"
EVENTS = "events.jsonl"
SNAPSHOT = "snapshot.jsonl"
GIT = "git.json"
CAPTURE = "capture.pcap"
DIFF = "workspace.diff"
STDOUT = "stdout.log"
STDERR = "stderr.log"
BLOBS = "files"

E = TypeVar("E", bound=Event)
PathTest = Callable[[str], bool]

_EVENT_CLASSES = {kind.model_fields["type"].default.encode(): kind for kind in Event.__subclasses__()}
# Writers put these two keys first, so that a reader can skip a line without parsing it.
_LINE_START = re.compile(rb'\{"id":\d+,"type":"(\w+)"(?:,"time":[\d.]+)?')
_MORE_THAN_A_READ = re.compile(rb'"mode":"(?:read_)?write"|"copy_of":')
_NAMES = re.compile(rb'"path":"([^"]*)"|"via":\["([^"]*(?:","[^"]*)*)"\]')
_SKIPS_REMEMBERED = 4096
_SHORT_FILE_BYTES = 16 * 1024
_DIGEST = re.compile(r"[0-9a-f]{64}")


class Bundle:
    """The stored evidence of one case, opened for reading."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.manifest = read_stored(path / MANIFEST, Manifest, BUNDLE_FORMAT, "manifest")
        self._short_files: dict[str, list[bytes]] = {}

    @overload
    def events(self) -> Iterator[Event]: ...
    @overload
    def events(self, *kinds: type[E], reads: PathTest | None = None) -> Iterator[E]: ...
    def events(self, *kinds: type[Event], reads: PathTest | None = None) -> Iterator[Event]:
        """The events in order: all of them, or only those of the given classes.

        Most events are opens that write nothing. With ``reads``, these may be left out unless it accepts one of the
        file's names. Once it has refused a name, it must go on refusing it.
        """
        skipped: set[bytes] = set()
        for _, kind, line, details in self._event_lines():
            if kinds and kind not in kinds:
                continue
            if reads and kind is Open:
                if details in skipped:
                    continue
                if (names := _names_read(details)) and not any(map(reads, names)):
                    if len(skipped) == _SKIPS_REMEMBERED:
                        skipped.clear()
                    skipped.add(details)
                    continue
            yield kind.model_validate_json(line)

    def events_where(self, wanted: Callable[[int, type[Event]], bool]) -> Iterator[Event]:
        """The events whose id and class are wanted. The rest are not parsed."""
        return (kind.model_validate_json(line) for number, kind, line, _ in self._event_lines() if wanted(number, kind))

    def snapshot(self) -> Iterator[FileEntry]:
        """Every path in the workspace, and those outside it that were watched, kept or written to."""
        return (FileEntry.model_validate_json(line) for line in self._lines(SNAPSHOT))

    def changes(self) -> Iterator[FileEntry]:
        return (FileEntry.model_validate_json(line) for line in self._lines(SNAPSHOT) if b',"change":"' in line)

    def git(self) -> GitState:
        return GitState.model_validate_json(self.read(GIT) or b"{}")

    def blob(self, digest: str | None, limit: int = -1) -> bytes | None:
        """Stored content by its SHA-256, or None if it was not kept."""
        if digest is None or not _DIGEST.fullmatch(digest):
            return None
        return self.read(f"{BLOBS}/{digest}", limit)

    def read(self, name: str, limit: int = -1) -> bytes | None:
        """One of the files that the manifest lists, or its first bytes. None if the bundle has no such file."""
        if not (path := self.listed(name)):
            return None
        with path.open("rb") as file:
            return file.read(limit)

    def nested(self, folder: str) -> "Bundle | None":
        """A bundle inside this one, such as a trigger's. None if the manifest lists none there."""
        return Bundle(self.path / folder) if self.listed(f"{folder}/{MANIFEST}") else None

    def damaged_files(self) -> list[str]:
        """The files that are gone or no longer match the manifest."""
        files = self.manifest.files.items()
        return [name for name, digest in files if not (path := self.listed(name)) or sha256_of(path) != digest]

    def listed(self, name: str) -> Path | None:
        """The path of a file that the manifest lists, if it is there."""
        stop_if_cancelled()
        # A bundle may come from a stranger, so its names must not lead out of its folder.
        steps = name.split("/")
        if name not in self.manifest.files or "" in steps or ".." in steps:
            return None
        if any(os.path.islink("/".join([str(self.path), *steps[: depth + 1]])) for depth in range(len(steps))):
            return None
        return path if (path := self.path / name).is_file() else None

    def _event_lines(self) -> Iterator[tuple[int, type[Event], bytes, bytes]]:
        """Each line's number, class and text, and the part of it that a repeat of the event would share."""
        for number, line in enumerate(self._lines(EVENTS), 1):
            if not (start := _LINE_START.match(line)) or not (kind := _EVENT_CLASSES.get(start[1])):
                raise ConfigError(f"{self.path / EVENTS}:{number}: not an event. Restore the file from a copy.")
            yield number, kind, line, line[start.end() :]

    def _lines(self, name: str) -> Iterator[bytes]:
        """Grading makes many passes, so a short file is read once."""
        if name in self._short_files:
            yield from self._short_files[name]
        elif path := self.listed(name):
            with path.open("rb") as file:
                lines = file.readlines(_SHORT_FILE_BYTES)
                if not file.peek(1):
                    self._short_files[name] = lines
                while lines:
                    stop_if_cancelled()
                    yield from lines
                    lines = file.readlines(_SHORT_FILE_BYTES)


def _names_read(line: bytes) -> list[str]:
    """The names of the file in an ``open`` line. Empty if it writes, or if only a parser could tell."""
    if b"\\" in line or _MORE_THAN_A_READ.search(line):
        return []
    found = ((path or others).decode("utf-8", "replace") for path, others in _NAMES.findall(line))
    return [name for names in found for name in names.split('","')]
