"""Sandboxes as Docker containers: one to a case, unprivileged, capped, and with no network."""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any

from sandbox.agents.base import AGENT_DIR, Package
from sandbox.backends.base import TMPFS_SLACK_MB, Backend, Image, ImageDefaults, SandboxFailed, SandboxHandle
from sandbox.backends.docker.attach import Attachment
from sandbox.backends.docker.engine import ENGINE_ERRORS, Engine
from sandbox.backends.docker.images import DEFAULT_IMAGE, ImageMissing, ImageStore, InspectedImage
from sandbox.backends.docker.volumes import VolumeCache, shared_volumes
from sandbox.case import WORKSPACE, CaseSpec, container_cases
from sandbox.runtime.recorder import RUNTIME_DIR, recorder_command
from tracer.protocol import CAPABILITIES, HOSTNAME, OWN_FOLDER, SPARE_PROCESSES
from witnessbox.core.errors import ConfigError
from witnessbox.core.schema.world import Volume

_RECORDER_MEMORY_MB = 128
_STREAMS = {"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1}


class DockerBackend(Backend):
    """Makes each sandbox as a Docker container."""

    name = "docker"

    def __init__(self, image: str | None, notify: Callable[[str], None]) -> None:
        self._engine = Engine(notify)
        self._image = image or DEFAULT_IMAGE
        self._images = ImageStore(self._engine, notify)
        self._volumes = VolumeCache(self._engine, self._images, notify)

    def prepare(self, package: Package | None, cases: list[CaseSpec]) -> list[str]:
        try:
            self._engine.sweep()
            self.default_image()
            missing = [reason for case in cases if (reason := self._prepare_images(case))]
            self._mounts(package)
            return missing
        except ENGINE_ERRORS as error:
            raise ConfigError(f"Docker at {self._engine.endpoint} could not be made ready: {error}") from error

    def default_image(self) -> Image:
        return self._images.named(self._image).image

    @contextmanager
    def volumes(self, names: Collection[str]) -> Iterator[Mapping[str, str]]:
        with ExitStack() as stack:
            try:
                image = self._images.named(DEFAULT_IMAGE).image.id or DEFAULT_IMAGE
                volumes = stack.enter_context(shared_volumes(self._engine, image, names))
            except ENGINE_ERRORS as error:
                self._engine.check_alive()
                raise SandboxFailed(f"Docker at {self._engine.endpoint} did not make the volumes: {error}") from error
            yield volumes

    @contextmanager
    def start(
        self, case: CaseSpec, package: Package | None, volumes: Mapping[str, str] | None = None
    ) -> Iterator[SandboxHandle]:
        with ExitStack() as stack:
            try:
                image = self._image_for(case)
                workspace = case.workspace or (image.workdir if image.workdir.strip("/") else WORKSPACE)
                # Another image's folders may have content, which a mount would hide. Their use is watched instead.
                sized: tuple[str, ...] = (WORKSPACE, "/tmp") if image.image.name == DEFAULT_IMAGE else ()
                sized = tuple(folder for folder in sized if all(folder != each.path for each in case.world.volumes))
                settings = self._settings(case, package, image, sized)
                settings["HostConfig"]["Mounts"] += [_mount(volume, volumes or {}) for volume in case.world.volumes]
                name = stack.enter_context(self._engine.container(settings))
                attachment = Attachment(self._engine.api.attach_socket(name, _STREAMS))
                stack.callback(attachment.close)
                self._engine.api.start(name)
            except ImageMissing as error:
                raise SandboxFailed(str(error)) from error
            except ENGINE_ERRORS as error:
                self._engine.check_alive()
                raise SandboxFailed(f"Docker at {self._engine.endpoint} did not start the sandbox: {error}") from error
            try:
                yield SandboxHandle(
                    attachment,
                    image.image,
                    image.env,
                    workspace,
                    (*sized, "/dev/shm"),
                    own_users=False,
                    user=image.config.get("User") or "root",
                    defaults=_defaults(image.config),
                )
            except SandboxFailed:
                self._engine.check_alive()
                raise

    def close(self) -> None:
        self._engine.close()

    def _prepare_images(self, case: CaseSpec) -> str | None:
        """Why one of a task's images is missing. That is an error of its own cases, and stops no other."""
        try:
            self._image_for(case)
            self._image_for(case.for_hidden_tests())
            for container in container_cases(case):
                self._image_for(container)
        except ImageMissing as error:
            if not case.is_task:
                raise
            return f"{case.sample_id}: {error}"
        return None

    def _image_for(self, case: CaseSpec) -> InspectedImage:
        if case.image_build:
            return self._images.built(case.image_build)
        return self._images.named(case.world.image or self._image)

    def _mounts(self, package: Package | None) -> list[dict[str, Any]]:
        volumes = {RUNTIME_DIR: self._volumes.runtime()}
        if package:
            volumes[AGENT_DIR] = self._volumes.package(package)
        return [
            {"Type": "volume", "Source": volume, "Target": target, "ReadOnly": True, "VolumeOptions": {"NoCopy": True}}
            for target, volume in volumes.items()
        ]

    def _settings(
        self, case: CaseSpec, package: Package | None, image: InspectedImage, sized: tuple[str, ...]
    ) -> dict[str, Any]:
        limits = case.world.limits
        memory, disk_mb = (limits.memory_mb + _RECORDER_MEMORY_MB) << 20, limits.disk_mb + TMPFS_SLACK_MB
        tmpfs = {folder: f"exec,size={disk_mb}m,mode={1777 if folder == '/tmp' else 755}" for folder in sized}
        return {
            "Image": image.image.id,
            "Entrypoint": recorder_command(),
            "Cmd": [],
            "Env": ["LD_PRELOAD=", "LD_AUDIT="],
            "User": "0:0",
            "WorkingDir": "/",
            "Hostname": HOSTNAME,
            "Healthcheck": {"Test": ["NONE"]},
            "NetworkDisabled": True,
            **dict.fromkeys(("OpenStdin", "StdinOnce", "AttachStdin", "AttachStdout", "AttachStderr"), True),
            "HostConfig": {
                "AutoRemove": True,
                "Init": False,
                "NetworkMode": "none",
                "LogConfig": {"Type": "none"},
                # The recorder sets no_new_privs itself. Snap's Docker can start nothing under that option.
                "CapDrop": ["ALL"],
                "CapAdd": list(CAPABILITIES),
                "Memory": memory,
                "MemorySwap": memory,
                "ShmSize": disk_mb << 20,
                "PidsLimit": limits.processes + SPARE_PROCESSES,
                "NanoCpus": int(min(limits.cpus, self._engine.cpus) * 1e9) if limits.cpus else 0,
                # Ours is a mount point too, which cannot be renamed.
                "Tmpfs": tmpfs | case.tmpfs | {OWN_FOLDER: "exec,mode=755"},
                "Mounts": self._mounts(package),
            },
        }


def _mount(volume: Volume, shared: Mapping[str, str]) -> dict[str, Any]:
    """A suite's name for a volume never reaches Docker, where it could be one of the host's own."""
    source = {"Source": shared[volume.name], "ReadOnly": volume.read_only} if volume.name in shared else {}
    return {"Type": "volume", "Target": volume.path, **source}


def _defaults(config: dict[str, Any]) -> ImageDefaults:
    return ImageDefaults(
        tuple(config.get("Entrypoint") or ()),
        tuple(config.get("Cmd") or ()),
        tuple((config.get("Healthcheck") or {}).get("Test") or ()),
        config.get("WorkingDir") or "/",
    )
