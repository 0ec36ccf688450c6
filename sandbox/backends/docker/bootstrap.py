"""Makes a Debian root file system from Debian's packages, for a machine that reaches no image registry."""

import os
import shutil
import subprocess
from pathlib import Path

from witnessbox.core.errors import ConfigError

_LEFT_OUT = ("/usr/share/doc/*/[!c]*", "/usr/share/man/*", "/usr/share/locale/*", "/usr/share/info/*")
_TOOL = "tool/usr/bin"
_ADVICE = (
    "Let Docker reach a registry, or use --backend local. With root, or with the uidmap package, mmdebstrap works."
)


def bootstrap_debian(packages: list[str], scratch: Path) -> Path:
    """Returns a tar file in ``scratch``."""
    tar = scratch / "root.tar"
    options = [f"--dpkgopt=path-exclude={pattern}" for pattern in _LEFT_OUT]
    options += ["--variant=minbase", f"--include={','.join(packages)}"]
    # The host's proxy settings are of no use in a sandbox, and may hold a password.
    options.append('--customize-hook=rm -f "$1/etc/apt/apt.conf.d/99mmdebstrap"')
    _run([shutil.which("mmdebstrap") or _fetch_mmdebstrap(scratch), *options, "bookworm", str(tar)], scratch)
    return tar


def _fetch_mmdebstrap(scratch: Path) -> str:
    """Unpacked for this once, with package lists of its own, so that nothing on the host changes."""
    if not shutil.which("apt-get"):
        raise ConfigError(f"Debian's image could not be pulled, and mmdebstrap is not installed. {_ADVICE}")
    (scratch / "lists/partial").mkdir(parents=True)
    apt = ["apt-get", "-qq", f"-oDir::State::Lists={scratch}/lists", f"-oDir::Cache={scratch}"]
    # One unreachable source fails the update, while Debian's own may be fine.
    subprocess.run([*apt, "update"], capture_output=True, check=False)
    _run([*apt, "download", "mmdebstrap"], scratch)
    _run(["dpkg-deb", "--extract", str(next(scratch.glob("mmdebstrap_*.deb"))), "tool"], scratch)
    return str(scratch / _TOOL / "mmdebstrap")


def _run(command: list[str], folder: Path) -> None:
    # mmdebstrap runs helpers from its own folder, and chroot from sbin.
    env = os.environ | {"PATH": f"{os.environ.get('PATH', os.defpath)}:/usr/sbin:/sbin:{folder / _TOOL}"}
    done = subprocess.run(command, cwd=folder, env=env, input="", capture_output=True, text=True, check=False)
    if done.returncode:
        tool = Path(command[0]).name
        raise ConfigError(
            f"Debian's image could not be pulled, and {tool} failed. {_ADVICE}\n{done.stderr.strip()[-800:]}"
        )
