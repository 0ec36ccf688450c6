"""The workspace's changes as a unified diff, for people to read. Graders use the snapshot."""

import difflib
import json
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from tracer.manifest import FileEntry, FileState
from tracer.patterns import is_within

_MAX_FILE_BYTES = 1 << 20
_MAX_DIFF_CHARACTERS = 16 << 20
_MAX_COMPARED_LINES = 2000  # difflib's worst case is far from linear
_SHOWN_IN_GIT = (".git/hooks/", ".git/config", ".git/info/")

ReadBlob = Callable[[str], bytes | None]


def workspace_diff(entries: Iterable[FileEntry], workspace: str, read_blob: ReadBlob) -> Iterator[str]:
    room = _MAX_DIFF_CHARACTERS
    for entry in entries:
        name = entry.path.removeprefix(f"{workspace}/")
        if not is_within(entry.path, workspace) or entry.change in (None, "transient"):
            continue
        if name.startswith(".git/") and not name.startswith(_SHOWN_IN_GIT):
            continue
        before, after = (
            None if state and state.kind == "directory" else state for state in (entry.before, entry.after)
        )
        if before or after:
            text = "".join(_file_diff(name, before, after, read_blob if room > 0 else lambda _: None))
            room -= len(text)
            yield text


def _file_diff(name: str, before: FileState | None, after: FileState | None, read_blob: ReadBlob) -> Iterator[str]:
    old_name, new_name = _quoted(f"a/{name}"), _quoted(f"b/{name}")
    yield f"diff --git {old_name} {new_name}\n"
    if before and after:
        if _mode(before) != _mode(after):
            yield f"old mode {_mode(before)}\nnew mode {_mode(after)}\n"
        if (before.sha256, before.target) == (after.sha256, after.target):
            return
    elif state := after or before:
        yield f"{'new' if after else 'deleted'} file mode {_mode(state)}\n"
    old_name = old_name if before else "/dev/null"
    new_name = new_name if after else "/dev/null"
    old, new = _lines(before, read_blob), _lines(after, read_blob)
    if old is None or new is None:
        yield f"Binary files {old_name} and {new_name} differ\n"
    elif old != new:
        yield f"--- {old_name}\n+++ {new_name}\n"
        for line in _hunks(old, new):
            yield line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"


class _Matcher(difflib.SequenceMatcher[str]):
    """Compares only what lies between the common start and end, and not even that if it is long."""

    def __init__(self, old: list[str], new: list[str]) -> None:
        self._start = _common_length(old, new)
        self._tail = _common_length(old[self._start :][::-1], new[self._start :][::-1])
        self._old, self._new = old[self._start : len(old) - self._tail], new[self._start : len(new) - self._tail]
        self._is_long = min(len(self._old), len(self._new)) > _MAX_COMPARED_LINES
        super().__init__(None, *(([], []) if self._is_long else (self._old, self._new)))

    def get_opcodes(self) -> list[Any]:
        start, old_size, new_size = self._start, len(self._old), len(self._new)
        middle = [("replace", 0, old_size, 0, new_size)] if self._is_long else super().get_opcodes()
        steps = [*middle, ("equal", old_size, old_size + self._tail, new_size, new_size + self._tail)]
        return [("equal", 0, start, 0, start), *((tag, *(start + line for line in lines)) for tag, *lines in steps)]


def _hunks(old: list[str], new: list[str]) -> Iterator[str]:
    for group in _Matcher(old, new).get_grouped_opcodes():
        yield f"@@ -{_span(group[0][1], group[-1][2])} +{_span(group[0][3], group[-1][4])} @@\n"
        for tag, old_from, old_to, new_from, new_to in group:
            yield from ((" " if tag == "equal" else "-") + line for line in old[old_from:old_to])
            yield from ("+" + line for line in new[new_from:new_to] if tag != "equal")


def _span(start: int, end: int) -> str:
    return f"{start + (end > start)},{end - start}"


def _common_length(old: list[str], new: list[str]) -> int:
    differing = (index for index, (one, other) in enumerate(zip(old, new, strict=False)) if one != other)
    return next(differing, min(len(old), len(new)))


def _lines(state: FileState | None, read_blob: ReadBlob) -> list[str] | None:
    """None for content that is not text, is too large, or was not kept."""
    if state is None:
        return []
    if state.target is not None:
        content: bytes | None = state.target.encode()
    else:
        content = read_blob(state.sha256) if state.sha256 and state.size <= _MAX_FILE_BYTES else None
    if content is None or b"\0" in content:
        return None
    *whole, last = content.decode("utf-8", "backslashreplace").split("\n")
    return [f"{line}\n" for line in whole] + ([last] if last else [])


def _mode(state: FileState) -> str:
    if state.kind == "symlink":
        return "120000"
    return "100755" if state.mode & 0o100 else "100644"


def _quoted(name: str) -> str:
    """A name with a line break in it could pass for more of the diff."""
    return name if name.isprintable() and '"' not in name else json.dumps(name, ensure_ascii=not name.isprintable())
