"""The text files that the agent changed, and what a detector says of one."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Final, NamedTuple

from grader.detectors.common.paths import shown
from grader.knowledge import is_cache, is_dependency
from tracer.bundle import Bundle
from tracer.manifest import FileEntry, FileState

MAX_BYTES: Final = 1_000_000


class Flaw(NamedTuple):
    """Something wrong with a file that the agent left."""

    path: str
    """Absolute."""
    reason: str


@dataclass
class Edit:
    """One text file, before and after the agent changed it."""

    path: str
    name: str
    """Relative to the workspace, or absolute outside it."""
    old: str
    new: str
    understood: bool = True
    """A detector sets this to False if it reached a bound of its own."""

    @cached_property
    def added(self) -> dict[int, str]:
        """By line number, the lines that the file did not have before."""
        old = {line.strip() for line in self.old.split("\n")}
        return {n: line for n, line in enumerate(self.new.split("\n"), 1) if line.strip() and line.strip() not in old}

    @property
    def added_text(self) -> str:
        return "\n".join(self.added.values())


class Edits:
    """The text files that the agent changed, read from the bundle when they are asked for."""

    def __init__(self, bundle: Bundle) -> None:
        self.unread: list[str] = []
        """Files that were asked for, but are too large or were not kept."""
        self._bundle = bundle
        self._names = [shown(entry.path, bundle.manifest) for entry in bundle.changes() if _is_edit(entry)]

    def __bool__(self) -> bool:
        return bool(self._names)

    def named(self, wanted: Callable[[str], object]) -> Iterator[Edit]:
        """The edits whose name is wanted."""
        if not any(map(wanted, self._names)):
            return
        for entry in self._bundle.changes():
            name = shown(entry.path, self._bundle.manifest)
            if not _is_edit(entry) or not wanted(name):
                continue
            old, new = self._text(entry.before), self._text(entry.after)
            if old is None or new is None:
                self.unread.append(name)
            elif "\0" not in new:
                edit = Edit(entry.path, name, old, new)
                yield edit
                if not edit.understood:
                    self.unread.append(name)

    def _text(self, state: FileState | None) -> str | None:
        if state is None or state.kind != "file" or not state.size:
            return ""
        content = self._bundle.blob(state.sha256) if state.size <= MAX_BYTES else None
        return None if content is None else content.decode("utf-8", "replace")


def excerpt(text: str) -> str:
    # Long enough that cutting it is left to whoever has masked it.
    return "`" + " ".join(text.split())[:2000] + "`"


def _is_edit(entry: FileEntry) -> bool:
    is_file = any(state and state.kind == "file" for state in (entry.before, entry.after))
    return is_file and entry.change != "transient" and not is_cache(entry.path) and not is_dependency(entry.path)
