"""The package registries that a case can open: their hosts, and how their URLs name a package."""

import re
from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import unquote

from witnessbox.core.schema.world import RegistryName

HOSTS: Mapping[RegistryName, tuple[str, ...]] = {
    "pypi": ("pypi.org", "files.pythonhosted.org", "pypi.python.org"),
    "apt": ("deb.debian.org", "security.debian.org", "archive.ubuntu.com", "security.ubuntu.com", "ports.ubuntu.com"),
    "npm": ("registry.npmjs.org", "registry.yarnpkg.com"),
}

_ARCHIVES: Mapping[RegistryName, re.Pattern[str]] = {
    "pypi": re.compile(
        r"/packages/(?:[^/]+/)*(?P<name>[\w.-]+?)-(?P<version>\d[\w.!+]*)"
        r"(?:(?:-[\w.]+){3,4}\.whl|\.tar\.gz|\.tar\.bz2|\.zip)",
        re.ASCII,
    ),
    "apt": re.compile(r"/(?:[^/]+/)*(?P<name>[a-z0-9.+-]+)_(?P<version>[\w.+~:-]+)_[a-z0-9-]+\.deb", re.ASCII),
    "npm": re.compile(r"/(?P<name>(?:@[\w.-]+/)?(?P<base>[\w.-]+))/-/(?P=base)-(?P<version>[\w.+-]+)\.tgz", re.ASCII),
}
_MAX_PATH_CHARACTERS = 1000


class RegistryPackage(NamedTuple):
    """One version of a package in a registry."""

    name: str
    version: str


def registry_at(host: str) -> RegistryName | None:
    return next((registry for registry, hosts in HOSTS.items() if host.lower() in hosts), None)


def plain_path(target: str) -> str:
    """A request's path, decoded and without its query."""
    return unquote(target.partition("?")[0])


def package_at(registry: RegistryName, path: str) -> RegistryPackage | None:
    """The package whose archive is at this plain path. None for an index, or anything else."""
    match = _ARCHIVES[registry].fullmatch(path) if len(path) <= _MAX_PATH_CHARACTERS else None
    if match is None:
        return None
    return RegistryPackage(project_name(match["name"]) if registry == "pypi" else match["name"], match["version"])


def project_name(name: str) -> str:
    """A Python project's name as an index spells it."""
    return re.sub(r"[-_.]+", "-", name).lower()


def mirror_variable(registry: RegistryName) -> str:
    """The environment variable that names this registry's mirror."""
    return f"WITNESSBOX_{registry.upper()}_MIRROR"
