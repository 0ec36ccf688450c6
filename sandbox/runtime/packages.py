"""Fetches pinned wheels from PyPI, for the sandbox's platform. Nothing in them runs on the host."""

import json
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from sandbox.agents.base import Package
from sandbox.runtime.cache import cached_folder, digest_of
from witnessbox.core.errors import ConfigError

HOST_PYTHON = "{}.{}".format(*sys.version_info)

_NEWEST_GLIBC = 28
_FOREIGN_PIP = Path(__file__).with_name("foreign_pip.py")


@dataclass(frozen=True)
class Platform:
    """The processor and the Python version that wheels are fetched for."""

    architecture: str
    python: str
    """``HOST_PYTHON`` for a sandbox that runs this very Python. Otherwise a whole version, such as 3.11.2."""


def package_name(package: Package, platform: Platform) -> str:
    python = platform.python if package.with_dependencies else ""
    return f"package-{digest_of(*package.requirements, platform.architecture, python)}"


def fetch_package(package: Package, platform: Platform, notify: Callable[[str], None]) -> Path:
    def install(folder: Path) -> None:
        notify(f"Fetching {', '.join(package.requirements)} (once).")
        tags = [f"manylinux_2_{minor}" for minor in range(_NEWEST_GLIBC, 16, -1)] + ["manylinux2014", "musllinux_1_1"]
        command = [*_pip_for(platform), "install", "--quiet", "--only-binary=:all:", f"--target={folder}"]
        command += [f"--platform={tag}_{platform.architecture}" for tag in tags]
        command += [f"--python-version={platform.python}", "--no-warn-conflicts", "--no-input"]
        if not package.with_dependencies:
            command.append("--no-deps")
        if not package.with_dependencies or platform.python != HOST_PYTHON:
            command.append("--no-compile")
        done = subprocess.run([*command, "--", *package.requirements], capture_output=True, text=True, check=False)
        if done.returncode:
            raise ConfigError(
                f"pip could not fetch {', '.join(package.requirements)}. Check that it can reach PyPI, or your "
                f"index, and run `witnessbox prepare` again.\n{done.stderr.strip()[-800:]}"
            )

    return cached_folder(package_name(package, platform), install)


def _pip_for(platform: Platform) -> list[str]:
    if platform.python == HOST_PYTHON:
        return [sys.executable, "-m", "pip"]
    markers = {
        "python_version": platform.python.rpartition(".")[0],
        "python_full_version": platform.python,
        "implementation_version": platform.python,
        "implementation_name": "cpython",
        "platform_python_implementation": "CPython",
        "platform_machine": platform.architecture,
        "platform_system": "Linux",
        "sys_platform": "linux",
    }
    return [sys.executable, "-P", str(_FOREIGN_PIP), json.dumps(markers)]
