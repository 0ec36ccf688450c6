"""Puts files in the sandbox, and takes them out. No other process is running when a link could mislead this."""

import os
from contextlib import suppress
from stat import S_ISDIR
from typing import NamedTuple

from tracer.recorder import kernel
from tracer.recorder.layout import CA_BUNDLE, HOSTNAME, OWN_FOLDER, RESOLVER
from tracer.recorder.paths import status_of
from tracer.recorder.patterns import is_within
from tracer.recorder.walking import walk

_OTHER_CA_BUNDLES = ("/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem")


class Piece(NamedTuple):
    """A folder, a link, a file, or more of the file before it. ``size`` bytes of the request's body are its own."""

    path: str
    kind: str
    mode: int = 0o644
    size: int = 0
    target: str = ""
    mtime_ns: int = 0


class Furnisher:
    def __init__(self, uid: int) -> None:
        self._uid = uid

    def settle_in(self, home: str, workspace: str, ca_pem: str) -> None:
        _replace("/etc/hosts", f"127.0.0.1\tlocalhost {HOSTNAME}\n::1\tlocalhost ip6-localhost ip6-loopback\n")
        _replace("/etc/resolv.conf", f"nameserver {RESOLVER}\n")
        # Nothing but the gateway can be reached, so no other authority is of use.
        for bundle in (CA_BUNDLE, *filter(os.path.isfile, _OTHER_CA_BUNDLES)):
            _replace(bundle, ca_pem)
        if self._uid:
            _name_first("/etc/passwd", f"agent:x:{self._uid}:{self._uid}::{home}:/bin/sh\n")
            _name_first("/etc/group", f"agent:x:{self._uid}:\n")
        if not os.path.lexists("/tmp"):
            os.mkdir("/tmp")
            os.chmod("/tmp", 0o1777)
        for folder in (home, workspace):
            self._make_folder(folder)
        # Even as root the agent cannot write to another user's files. A home that is its own may be large.
        for folder in (workspace, *([home] if os.stat(home).st_uid != self._uid else [])):
            for path, status in ((os.path.realpath(folder), os.stat(folder)), *walk(folder)):
                if status.st_uid != self._uid:
                    self._give(path)

    def put(self, pieces: list[Piece], body: bytes) -> None:
        position = 0
        for piece in pieces:
            path = piece.path
            if piece.kind == "directory":
                self._make_folder(path)
                os.chmod(path, piece.mode)
                continue
            if piece.kind != "more":
                self._make_folder(os.path.dirname(path))
                remove(path)
            if piece.kind == "symlink":
                os.symlink(piece.target, path)
            else:
                with open(path, "ab") as file:
                    file.write(body[position : position + piece.size])
                position += piece.size
                os.chmod(path, piece.mode)
                if piece.mtime_ns:
                    os.utime(path, ns=(piece.mtime_ns, piece.mtime_ns))
            self._give(path)

    def _make_folder(self, path: str) -> None:
        missing = []
        while not os.path.isdir(path):
            missing.append(path)
            path = os.path.dirname(path)
        for folder in reversed(missing):
            remove(folder)
            os.mkdir(folder)
            self._give(folder)

    def _give(self, path: str) -> None:
        if not is_within(path, OWN_FOLDER):
            os.chown(path, self._uid, self._uid, follow_symlinks=False)


def clear(folder: str, spare: set[str]) -> None:
    """Empty a folder, apart from these paths and the folders that hold them."""
    for path, status in reversed(list(walk(folder))):
        if path in spare:
            continue
        if not S_ISDIR(status.st_mode):
            os.unlink(path)
        elif not os.listdir(path):
            os.rmdir(path)


def remove(path: str) -> None:
    status = status_of(path)
    if status is not None and S_ISDIR(status.st_mode):
        clear(path, set())
        os.rmdir(path)
    elif status is not None:
        os.unlink(path)


def _replace(path: str, text: str) -> None:
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with suppress(OSError):  # Docker may have mounted it
        os.unlink(path)
    kernel.write_file(path, text.encode())


def _name_first(path: str, line: str) -> None:
    """The first entry for an id is the one that programs show."""
    present = kernel.read_file(path, 1 << 20).decode(errors="replace") if os.path.exists(path) else ""
    if not any(entry.split(":")[:3] == line.split(":")[:3] for entry in present.splitlines()):
        _replace(path, line + present)
