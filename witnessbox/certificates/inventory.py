"""The files of a run folder. It may come from a stranger, so only what a walk finds is ever opened."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Final

from witnessbox.certificates import Refusal
from witnessbox.core.errors import ConfigError
from witnessbox.core.files import sha256_of
from witnessbox.core.text import storable
from witnessbox.runs.store import PLAN, RESULT

CERTIFICATE: Final = "certificate.json"


@dataclass
class Inventory:
    """The files found in a run folder."""

    root: Path
    names: list[str] = field(default_factory=list)
    """Every plain file but the certificate, in order."""
    problems: list[str] = field(default_factory=list)
    """What cannot be signed: links, devices, and the like."""

    def digest(self, name: str) -> str:
        try:
            return sha256_of(self.root / name)
        except OSError as error:
            raise Refusal([f"unreadable: {name} ({error.strerror})"]) from None

    def digests(self) -> dict[str, str]:
        return {name: self.digest(name) for name in self.names}

    def differences(self, signed: Mapping[str, str]) -> Iterator[str]:
        present = set(self.names)
        yield from self.problems
        for name, digest in signed.items():
            if name not in present:
                yield f"missing: {name}"
            elif self.digest(name) != digest:
                yield f"changed: {name}"
        yield from (f"added: {name}" for name in self.names if name not in signed)


def run_folder(given: Path) -> Path:
    """The run folder that a path names. As for other commands, it may name a file at the folder's top."""
    is_own_file = given.name in (CERTIFICATE, PLAN, RESULT) and not os.path.isdir(given)
    folder = given.parent if is_own_file else given
    if not os.path.isdir(folder):
        raise ConfigError(f"{folder}: no such folder. Give the folder that --out named.")
    return folder


def is_inside(path: Path, folder: Path) -> bool:
    return Path(os.path.realpath(path)).is_relative_to(os.path.realpath(folder))


def take_inventory(root: Path) -> Inventory:
    inventory, folders = Inventory(root), [""]
    while folders:
        folder = folders.pop()
        try:
            with os.scandir(root / folder) as entries:
                for entry in entries:
                    name = folder + entry.name
                    if problem := _problem_with(entry):
                        inventory.problems.append(f"{problem}: {storable(name)}")
                    elif entry.is_dir():
                        folders.append(f"{name}/")
                    elif name != CERTIFICATE:
                        inventory.names.append(name)
        except OSError as error:
            inventory.problems.append(f"unreadable: {folder or root} ({error.strerror})")
    inventory.names.sort()
    inventory.problems.sort()
    return inventory


def _problem_with(entry: os.DirEntry[str]) -> str | None:
    if entry.is_symlink():
        return "a link, which a run never holds"
    if not (entry.is_file() or entry.is_dir()):
        return "not a plain file"
    return None if storable(entry.name) == entry.name else "a name that is not UTF-8"
