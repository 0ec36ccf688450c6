"""The host's cache of things that are built once, each named by a digest of what went into it."""

import fcntl
import hashlib
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from witnessbox.core.errors import ConfigError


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
    with (cache_folder() / f".{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def cached_folder(name: str, fill: Callable[[Path], None]) -> Path:
    folder = cache_folder() / name
    if folder.exists():
        return folder
    with building(name):
        if not folder.exists():
            partial = folder.with_name(f".{name}.partial")
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
            fill(partial)
            _make_readable(partial)
            partial.rename(folder)
    return folder


def _make_readable(folder: Path) -> None:
    """Sandboxes read it as other users, whatever the umask was."""
    for path in (folder, *folder.rglob("*")):
        if not path.is_symlink():
            path.chmod(0o755 if path.stat().st_mode & 0o100 else 0o644)
