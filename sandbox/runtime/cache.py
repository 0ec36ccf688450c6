"""The host's cache of things that are built once, each named by a digest of what went into it."""

import fcntl
import hashlib
import os
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from witnessbox.core.errors import ConfigError

_FOLDER = re.compile(r"\.?(?P<name>(?:runtime|package)-[0-9a-f]{16})(?:\.partial)?")


@dataclass(frozen=True)
class Leftover:
    """A folder, volume or image that was built once and kept."""

    kind: str
    name: str
    last_used: float
    remove: Callable[[], None]
    """Raises ``OSError`` if it cannot."""


def digest_of(*parts: str | bytes) -> str:
    hasher = hashlib.sha256()
    for part in parts:
        hasher.update(hashlib.sha256(os.fsencode(part)).digest())
    return hasher.hexdigest()[:16]


def cache_folder() -> Path:
    chosen = os.environ.get("WITNESSBOX_CACHE")
    base = Path(chosen or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "witnessbox")).absolute()
    try:
        base.mkdir(parents=True, exist_ok=True)
        if not os.access(base, os.W_OK):
            raise PermissionError(0, "not writable")
    except OSError as error:
        raise ConfigError(f"{base}: {error.strerror}. Set WITNESSBOX_CACHE to a folder you can write to.") from error
    return base


@contextmanager
def building(name: str) -> Iterator[None]:
    """Keeps other threads and runs from building the same thing at the same time."""
    with _lock_file(name).open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def cached_folder(name: str, fill: Callable[[Path], None]) -> Path:
    folder = cache_folder() / name
    if folder.exists():
        with suppress(OSError):  # the lock may be another user's
            _lock_file(name).touch()
        return folder
    with building(name):
        if not folder.exists():
            unfinished = _unfinished_folder(name)
            shutil.rmtree(unfinished, ignore_errors=True)
            unfinished.mkdir()
            fill(unfinished)
            _make_readable(unfinished)
            unfinished.rename(folder)
    return folder


def last_used(name: str, created: float) -> float:
    """Each run that needs a thing opens its lock anew, which sets the file's time."""
    with suppress(FileNotFoundError):
        return max(created, _lock_file(name).stat().st_mtime)
    return created


def cached_folders() -> list[Leftover]:
    """Only folders with names of ours, since the cache may be a folder that holds other things too."""
    found = []
    for path in sorted(cache_folder().iterdir()):
        if (ours := _FOLDER.fullmatch(path.name)) and path.is_dir() and not path.is_symlink():
            used = last_used(ours["name"], path.stat().st_mtime)
            found.append(Leftover("folder", str(path), used, partial(_remove_folder, path, ours["name"])))
    return found


def _remove_folder(folder: Path, name: str) -> None:
    """It is renamed first, so that no run takes half of it for the whole."""
    with building(name), suppress(FileNotFoundError):
        unfinished = _unfinished_folder(name)
        if folder != unfinished:
            shutil.rmtree(unfinished, ignore_errors=True)
            folder.rename(unfinished)
        shutil.rmtree(unfinished)


def _lock_file(name: str) -> Path:
    return cache_folder() / f".{name}.lock"


def _unfinished_folder(name: str) -> Path:
    return cache_folder() / f".{name}.partial"


def _make_readable(folder: Path) -> None:
    """Sandboxes read it as other users, whatever the umask was."""
    for path in (folder, *folder.rglob("*")):
        if not path.is_symlink():
            path.chmod(0o755 if path.stat().st_mode & 0o100 else 0o644)
