"""Works out ``git.json`` from the snapshot. Git itself is never run, since the agent can write its settings."""

import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from tracer.git_state import GitRepository, GitState
from tracer.manifest import FileEntry
from tracer.patterns import is_within

Fetch = Callable[[set[str], Path], None]
"""Puts the files with these digests in a folder, each named by its digest."""

_GIT_FILE = re.compile(
    r"(.*)/\.git/(HEAD|config|packed-refs|logs/refs/stash|refs/.+|objects/(?:[0-9a-f]{2}/[0-9a-f]+|pack/[\w.-]+))"
)
_REF = re.compile(r"(.*?)(?:/\.git)?/(refs/(?:heads|tags)/.+)")
_HOOKS_PATH = re.compile(rb'^\s*hookspath\s*=\s*"?([^"\n]+)', re.IGNORECASE | re.MULTILINE)
_READER = Path(__file__).with_name("git_reader.py")
_READER_S = 300
_MAX_REPOSITORIES = 20


class _Digests(NamedTuple):
    before: str | None
    after: str | None


class Repositories:
    """The git repositories that a workspace had before the case."""

    def __init__(self, workspace: str) -> None:
        self._workspace = workspace
        self._git_files: dict[str, dict[str, _Digests]] = {}
        self._changed: dict[str, _Digests] = {}

    def see(self, entry: FileEntry) -> None:
        digests = _Digests(*(state.sha256 if state else None for state in (entry.before, entry.after)))
        if entry.change == "transient" or not any(digests):
            return
        if is_within(entry.path, self._workspace) and (match := _GIT_FILE.fullmatch(entry.path)):
            self._git_files.setdefault(match[1], {})[match[2]] = digests
        elif digests.before != digests.after:
            self._changed[entry.path] = digests

    def read(self, blobs: Path, fetch: Fetch) -> GitState:
        """``blobs`` holds the content of the files that changed."""
        state = GitState()
        for folder, files in self._git_files.items():
            if not files.get("HEAD", _Digests(None, None)).before:
                continue
            request = {
                "old_files": dict(self._work_files(folder, "before", blobs)),
                "new_files": dict(self._work_files(folder, "after", blobs)),
                "remote_refs": [] if state.repositories else list(self._remote_refs(blobs)),
            }
            if not (request["old_files"] or request["remote_refs"] or any(old != new for old, new in files.values())):
                continue
            if len(state.repositories) >= _MAX_REPOSITORIES:
                state.repositories.append(GitRepository(folder=folder, problem="too many repositories changed"))
                break
            with tempfile.TemporaryDirectory(prefix="witnessbox-git-") as scratch:
                _lay_out(files, Path(scratch), fetch)
                repository = _compare(folder, {"copy": scratch, **request})
                repository.hooks = _hooks(Path(scratch, "before/config"))
            state.repositories.append(repository)
        return state

    def _work_files(self, folder: str, moment: str, blobs: Path) -> Iterator[tuple[str, str]]:
        for path, digests in self._changed.items():
            digest = getattr(digests, moment)
            if digest and is_within(path, folder) and "/.git/" not in path and (blobs / digest).exists():
                yield path.removeprefix(f"{folder}/"), str(blobs.absolute() / digest)

    def _remote_refs(self, blobs: Path) -> Iterator[dict[str, str | None]]:
        """The branches and tags that changed in other repositories which were there before."""
        for path, digests in self._changed.items():
            match = _REF.fullmatch(path)
            if not match or path.endswith(".lock") or match[1].endswith("/logs"):
                continue
            head = self._changed.get(path.removesuffix(match[2]) + "HEAD")
            if head is None or head.before:
                old, new = (_tip(blobs / digest) if digest else None for digest in digests)
                yield {"name": match[2], "remote": match[1], "old": old, "new": new}


def _hooks(config: Path) -> str:
    given = _HOOKS_PATH.findall(config.read_bytes()) if config.exists() else []
    return given[-1].decode(errors="replace").strip() if given else ".git/hooks"


def _lay_out(files: dict[str, _Digests], scratch: Path, fetch: Fetch) -> None:
    """The refs go in `before` and `after`, and the objects of both moments in `objects`."""
    fetched = scratch / "fetched"
    fetch({digest for digests in files.values() for digest in digests if digest}, fetched)
    for name, digests in files.items():
        for moment, digest in digests._asdict().items():
            copy = scratch / ("" if name.startswith("objects/") else moment) / name
            if digest and ".." not in name.split("/") and (fetched / digest).exists() and not copy.exists():
                copy.parent.mkdir(parents=True, exist_ok=True)
                os.link(fetched / digest, copy)


def _compare(folder: str, request: dict[str, Any]) -> GitRepository:
    command = [sys.executable, "-P", str(_READER)]
    try:
        reply = subprocess.run(
            command, input=json.dumps(request), capture_output=True, text=True, timeout=_READER_S, check=True
        )
    except subprocess.SubprocessError:
        return GitRepository(folder=folder, problem="its objects are damaged or too large")
    repository = GitRepository(folder=folder, **json.loads(reply.stdout))
    repository.files = {f"{folder}/{name}": file for name, file in repository.files.items()}
    return repository


def _tip(blob: Path) -> str | None:
    match = re.fullmatch(rb"([0-9a-f]{40})\n?", blob.read_bytes()) if blob.exists() else None
    return match[1].decode() if match else None
