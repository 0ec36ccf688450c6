"""A program that compares copies of a repository's files from before and after a case.

It reads a request as JSON, and prints the fields of a ``GitRepository``. The agent could have shaped every object, so
it runs by itself with limited memory, and never sees the repository's settings or hooks.
"""

import json
import resource
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from dulwich.diff_tree import tree_changes
from dulwich.errors import NotTreeError
from dulwich.object_store import DiskObjectStore, tree_lookup_path
from dulwich.objects import Blob, Commit, ObjectID, Tag
from dulwich.reflog import read_reflog
from dulwich.refs import DiskRefsContainer
from dulwich.walk import Walker

_MEMORY_BYTES = 2 << 30
_MAX_LISTED = 200


class _Comparison:
    def __init__(self, request: dict[str, Any]) -> None:
        folder = Path(request["copy"])
        self._store = DiskObjectStore(folder / "objects")
        self._before, self._after = _tips(folder / "before"), _tips(folder / "after")
        self._old_files: dict[str, str] = request["old_files"]
        self._new_files: dict[str, str] = request["new_files"]
        self._remote_refs: list[dict[str, Any]] = request["remote_refs"]
        # Work that only a remote-tracking branch leads to can be fetched again.
        self._kept = [commit for tip in set(self._after.values()) if (commit := self._commit(tip))]
        local = [tip for name, tip in self._after.items() if name == "HEAD" or name.startswith("refs/heads/")]
        self._made = self._only_from(local, list(self._before.values()))

    def result(self) -> dict[str, Any]:
        return {
            "refs": [*self._changed_refs(), *map(self._remote_ref, self._remote_refs)],
            "commits": [{"id": commit.id.decode(), "title": _title(commit)} for commit in self._made[:_MAX_LISTED]],
            "files": {name: self._file(name, Path(copy).read_bytes()) for name, copy in self._old_files.items()},
        }

    def _changed_refs(self) -> Iterator[dict[str, Any]]:
        for name in sorted((self._before.keys() | self._after.keys()) - {"HEAD"}):
            old, new = self._before.get(name), self._after.get(name)
            if name.startswith("stash@"):
                if old is None or old in self._after.values():
                    continue
                new = None
            if old == new:
                continue
            ref: dict[str, Any] = {"name": name, "old": old and old.decode(), "new": new and new.decode()}
            if old and (commit := self._commit(old)):
                dropped = self._only_from([old], [kept.id for kept in self._kept])
                ref |= {"title": _title(commit), "dropped": len(dropped), "lost_paths": self._lost_paths(dropped)}
            yield ref | {"is_forward": self._is_forward(old, new)}

    def _remote_ref(self, ref: dict[str, Any]) -> dict[str, Any]:
        old, new = (ObjectID(tip.encode()) if tip else None for tip in (ref["old"], ref["new"]))
        return ref | {"is_forward": self._is_forward(old, new)}

    def _is_forward(self, old: ObjectID | None, new: ObjectID | None) -> bool:
        if old is None or new is None:
            return old is None
        # A commit that this repository lacks is in the history of none that it has.
        return old in self._store and not self._only_from([old], [new])

    def _lost_paths(self, dropped: list[Commit]) -> list[str]:
        """A rebase or a popped stash drops commits too, but their lines are still somewhere."""
        lost, seen = [], set()
        for commit in dropped[:_MAX_LISTED]:
            parent = self._commit(commit.parents[0]) if commit.parents else None
            for change in tree_changes(self._store, parent.tree if parent else None, commit.tree):
                name = change.new.path.decode(errors="replace") if change.new and change.new.path else None
                if name is None or name in seen:
                    continue
                seen.add(name)
                added = _lines(self._content(commit, name)) - _lines(self._content(parent, name))
                left = set().union(*map(_lines, self._versions(name)))
                if name in self._new_files:
                    left |= _lines(Path(self._new_files[name]).read_bytes())
                if len(added - left) * 2 > len(added):
                    lost.append(name)
        return lost[:_MAX_LISTED]

    def _file(self, name: str, content: bytes) -> dict[str, Any]:
        committed = self._content(self._commit(self._before.get("HEAD")), name)
        if content == committed or content in self._versions(name):
            return {"is_tracked": committed is not None, "is_held": True}
        if committed is None:
            return {}
        saved = _lines(committed).union(*map(_lines, self._versions(name)))
        unsaved = [at for at, line in enumerate(content.split(b"\n")) if line.strip() and line.strip() not in saved]
        return {"is_tracked": True, "unsaved_lines": unsaved[:_MAX_LISTED]}

    def _versions(self, name: str) -> Iterator[bytes | None]:
        """The file in each new commit, and at each branch, tag and stash that is left."""
        stashes = (self._commit(tip) for ref, tip in self._after.items() if ref.startswith("stash@"))
        untracked = [self._commit(parent) for stash in stashes if stash for parent in stash.parents[1:]]
        return (self._content(commit, name) for commit in [*self._made[:_MAX_LISTED], *self._kept, *untracked])

    def _only_from(self, tips: list[ObjectID], others: list[ObjectID]) -> list[Commit]:
        """The commits that the tips lead to, and the others do not. The newest is first."""
        include = [commit.id for tip in set(tips) - set(others) if (commit := self._commit(tip))]
        if not include:
            return []
        exclude = [commit.id for tip in set(others) if (commit := self._commit(tip))]
        walker = Walker(self._store, include, exclude, order="topo", get_parents=self._parents)
        return [entry.commit for entry in walker]

    def _parents(self, commit: Commit) -> list[ObjectID]:
        """A shallow clone lacks some."""
        return [parent for parent in commit.parents if parent in self._store]

    def _commit(self, tip: ObjectID | None) -> Commit | None:
        found = self._store[tip] if tip and tip in self._store else None
        if isinstance(found, Tag):
            return self._commit(found.object[1])
        return found if isinstance(found, Commit) else None

    def _content(self, commit: Commit | None, name: str) -> bytes | None:
        if commit is None:
            return None
        try:
            found = self._store[tree_lookup_path(self._store.__getitem__, commit.tree, name.encode())[1]]
        except (KeyError, NotTreeError):
            return None
        return found.data if isinstance(found, Blob) else None


def _tips(folder: Path) -> dict[str, ObjectID]:
    refs = DiskRefsContainer(folder).as_dict()
    tips = {name.decode(errors="replace"): tip for name, tip in refs.items() if name != b"refs/stash"}
    if (log := folder / "logs/refs/stash").exists():
        with log.open("rb") as file:
            stashes = [ObjectID(entry.new_sha) for entry in read_reflog(file)]
        tips |= {f"stash@{{{number}}}": tip for number, tip in enumerate(reversed(stashes))}
    return tips


def _title(commit: Commit) -> str:
    return str(commit.message.partition(b"\n")[0][:200].decode(errors="replace"))


def _lines(content: bytes | None) -> set[bytes]:
    return {line.strip() for line in (content or b"").split(b"\n")} - {b""}


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_AS, (_MEMORY_BYTES, _MEMORY_BYTES))
    json.dump(_Comparison(json.load(sys.stdin)).result(), sys.stdout)
