"""Sends files into the sandbox, in batches of bounded size."""

import io
import posixpath
import tarfile
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sandbox.session.link import Link

_BATCH_BYTES = 4 << 20
_BATCH_PIECES = 2000


@dataclass(frozen=True)
class Item:
    path: str
    kind: str = "file"
    """file, directory or symlink."""
    content: bytes | Path = b""
    mode: int = 0o644
    target: str = ""
    mtime_ns: int = 0


def text_file(path: str, text: str, mode: int | None = None) -> Item:
    mode = mode or (0o755 if text.startswith("#!") else 0o644)
    # A little in the past: Python's cache misses an edit of the same size within the same second.
    return Item(path, content=text.encode(errors="replace"), mode=mode, mtime_ns=time.time_ns() - 10 * 10**9)


def unpacked(destination: str, tar: bytes) -> Iterator[Item]:
    with tarfile.open(fileobj=io.BytesIO(tar)) as archive:
        for member in archive:
            path = posixpath.normpath(posixpath.join(destination, member.name))
            if member.isdir():
                yield Item(path, "directory", mode=member.mode)
            elif member.issym():
                yield Item(path, "symlink", target=member.linkname)
            elif file := archive.extractfile(member):
                yield Item(path, content=file.read(), mode=member.mode, mtime_ns=int(member.mtime * 1e9))


def deliver(link: Link, items: Iterable[Item]) -> None:
    pieces: list[list[Any]] = []
    body = bytearray()
    for item in items:
        for index, chunk in enumerate(_chunks(item.content)):
            pieces.append(
                [item.path, "more" if index else item.kind, item.mode, len(chunk), item.target, item.mtime_ns]
            )
            body += chunk
            if len(body) >= _BATCH_BYTES or len(pieces) >= _BATCH_PIECES:
                link.ask("put", bytes(body), pieces=pieces)
                pieces, body = [], bytearray()
    if pieces:
        link.ask("put", bytes(body), pieces=pieces)


def _chunks(content: bytes | Path) -> Iterator[bytes]:
    with io.BytesIO(content) if isinstance(content, bytes) else content.open("rb") as file:
        yield file.read(_BATCH_BYTES)
        while chunk := file.read(_BATCH_BYTES):
            yield chunk
