"""Docker volumes: read-only ones for the runtime and agents' programs, and those that a case's containers share."""

import shutil
import tarfile
import tempfile
from collections.abc import Callable, Collection, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from docker.errors import NotFound

from sandbox.agents.base import Package
from sandbox.backends.docker.attach import Attachment
from sandbox.backends.docker.engine import OWNER_LABEL, Engine
from sandbox.backends.docker.images import DEFAULT_IMAGE, ImageStore
from sandbox.runtime.cache import building, digest_of
from sandbox.runtime.packages import Platform, fetch_package, package_name
from sandbox.runtime.recorder import COPY_PYTHON, copy_recorder, source_digest
from witnessbox.core.errors import ConfigError
from witnessbox.core.text import decode

CACHE_LABEL = "witnessbox.cache"
READY_SUFFIX = "-ready"

# The other containers end at the same moment, and Docker removes no volume that one of them still has.
_KEEPER = ["sh", "-c", "cat; sleep 10"]


@contextmanager
def shared_volumes(engine: Engine, image: str, names: Collection[str]) -> Iterator[dict[str, str]]:
    """Docker's name for each. They are the unnamed volumes of a container that lives as long as its standard input."""
    targets = {f"/volumes/{number}": name for number, name in enumerate(sorted(names))}
    options = {"Labels": {OWNER_LABEL: engine.owner}}
    settings = {
        "Image": image,
        "Cmd": _KEEPER,
        "NetworkDisabled": True,
        **dict.fromkeys(("OpenStdin", "StdinOnce", "AttachStdin"), True),
        "HostConfig": {
            "AutoRemove": True,
            "NetworkMode": "none",
            "LogConfig": {"Type": "none"},
            "CapDrop": ["ALL"],
            "Mounts": [{"Type": "volume", "Target": target, "VolumeOptions": options} for target in targets],
        },
    }
    with engine.container(settings) as keeper:
        attached = engine.api.attach_socket(keeper, {"stdin": 1, "stdout": 1, "stream": 1})
        with closing(Attachment(attached)):
            engine.api.start(keeper)
            mounts = engine.api.inspect_container(keeper)["Mounts"]
            yield {targets[mount["Destination"]]: mount["Name"] for mount in mounts}


_IMAGE_PYTHON = "3.11.2"  # Debian 12's
_MOUNT = "/volume"
_FILL_S = 1800


class VolumeCache:
    """The read-only volumes that hold the runtime and agents' programs, each filled once."""

    def __init__(self, engine: Engine, images: ImageStore, notify: Callable[[str], None]) -> None:
        self._engine = engine
        self._images = images
        self._notify = notify
        self._platform = Platform(engine.architecture, _IMAGE_PYTHON)
        self._runtime_name = f"witnessbox-runtime-{digest_of(source_digest(), engine.architecture)}"
        self._ready: set[str] = set()

    def runtime(self) -> str:
        return self._volume(self._runtime_name, self._fill_runtime)

    def package(self, package: Package) -> str:
        def fill(volume: str) -> None:
            folder = fetch_package(package, self._platform, self._notify)
            self._notify(f"Copying {', '.join(package.requirements)} to a Docker volume (once).")
            # Some packages hold files that do not compile, which does no harm.
            compile_all = f"import compileall; compileall.compile_dir({_MOUNT!r}, quiet=2, workers=0)"
            self._fill(volume, folder, ["python3", "-c", compile_all if package.with_dependencies else ""])

        return self._volume(f"witnessbox-{package_name(package, self._platform)}", fill)

    def _volume(self, name: str, fill: Callable[[str], None]) -> str:
        if name not in self._ready:
            with building(name):
                # A volume cannot be labelled after the fact, so an empty second one says that it is whole.
                if not (self._exists(name) and self._exists(name + READY_SUFFIX)):
                    for stale in (name + READY_SUFFIX, name):
                        with suppress(NotFound):
                            self._engine.api.remove_volume(stale)
                    self._engine.api.create_volume(name, labels={CACHE_LABEL: ""})
                    fill(name)
                    self._engine.api.create_volume(name + READY_SUFFIX, labels={CACHE_LABEL: ""})
            self._ready.add(name)
        return name

    def _exists(self, name: str) -> bool:
        with suppress(NotFound):
            return bool(self._engine.api.inspect_volume(name))
        return False

    def _fill_runtime(self, volume: str) -> None:
        from psutil import __version__

        psutil = fetch_package(Package((f"psutil=={__version__}",)), self._platform, self._notify)
        with tempfile.TemporaryDirectory(prefix="witnessbox-runtime-") as scratch:
            copy_recorder(Path(scratch), psutil / "psutil")
            shutil.copy(COPY_PYTHON, scratch)
            self._images.named(DEFAULT_IMAGE)
            self._notify("Building the recorder's runtime (once).")
            self._fill(volume, Path(scratch), ["python3", f"{_MOUNT}/{COPY_PYTHON.name}", _MOUNT])

    def _fill(self, volume: str, folder: Path, command: list[str]) -> None:
        api = self._engine.api
        settings = {
            "Image": self._images.named(DEFAULT_IMAGE).image.id,
            "Cmd": command,
            "NetworkDisabled": True,
            "HostConfig": {
                "NetworkMode": "none",
                "LogConfig": {"Type": "json-file"},
                "Mounts": [{"Type": "volume", "Source": volume, "Target": _MOUNT}],
            },
        }
        with self._engine.container(settings) as container, tempfile.TemporaryFile() as packed:
            with tarfile.open(fileobj=packed, mode="w") as archive:
                archive.add(folder, ".", filter=_owned_by_root)
            packed.seek(0)
            api.put_archive(container, _MOUNT, packed)
            api.start(container)
            if api.wait(container, timeout=_FILL_S)["StatusCode"]:
                log = decode(api.logs(container))[-800:]
                raise ConfigError(f"The volume {volume} could not be filled. Check Docker's free space.\n{log}")


def _owned_by_root(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
    member.mode, member.mtime = 0o755 if member.mode & 0o100 else 0o644, int(member.mtime)
    return member
