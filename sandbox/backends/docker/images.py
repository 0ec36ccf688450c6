"""Finds, pulls and builds images."""

import io
import json
import tarfile
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from docker.errors import APIError, NotFound
from docker.utils import parse_repository_tag
from urllib3.exceptions import ReadTimeoutError

from sandbox.backends.base import DEFAULT_IMAGE_FOLDER, Image
from sandbox.backends.docker.buildx import build_with_buildx
from sandbox.backends.docker.engine import ARCHITECTURES, Engine
from sandbox.backends.docker.heredocs import without_heredocs
from sandbox.case import ImageBuild
from sandbox.dockerfile import Dockerfile
from sandbox.runtime.cache import building, digest_of
from witnessbox.core.errors import ConfigError
from witnessbox.core.text import decode

DEFAULT_IMAGE = "witnessbox:default"
DEFAULT_LOCK = "default-image"
DIGEST_LABEL = "witnessbox.digest"

_REGISTRY_BASE = "debian:bookworm-slim"
_TASK_REPOSITORY = "witnessbox-task"
_LOG_CHARACTERS = 1500


class ImageMissing(ConfigError):
    """An image could not be pulled or built."""


@dataclass(frozen=True)
class InspectedImage:
    """An image that Docker has, with its settings."""

    image: Image
    env: dict[str, str]
    workdir: str
    digest: str | None
    config: dict[str, Any]
    """As `docker inspect` gives it."""


class ImageStore:
    """The images of one run, each found, pulled or built once."""

    def __init__(self, engine: Engine, notify: Callable[[str], None]) -> None:
        self._api = engine.api
        self._endpoint = engine.endpoint
        self._architecture = engine.architecture
        self._notify = notify
        self._known: dict[str, InspectedImage] = {}
        self._failed: dict[str, str] = {}

    def named(self, name: str) -> InspectedImage:
        return self._once(name, lambda: self._default() if name == DEFAULT_IMAGE else self._pulled(name))

    def built(self, build: ImageBuild) -> InspectedImage:
        base = self.named(DEFAULT_IMAGE).image.id if DEFAULT_IMAGE.encode() in build.context else None
        settings = json.dumps([build.dockerfile, build.arguments, build.target])
        name = f"{_TASK_REPOSITORY}:{digest_of(build.context, settings, base or '')}"

        def find_or_build() -> InspectedImage:
            with building(name):
                return self._inspect(name) or self._build_task(name, build)

        return self._once(name, find_or_build)

    def _once(self, name: str, find: Callable[[], InspectedImage]) -> InspectedImage:
        """Each name is looked up once, so that a whole run has the same image, or the same reason for having none."""
        if name not in self._known and name not in self._failed:
            try:
                self._known[name] = find()
            except ConfigError as error:
                self._failed[name] = str(error)
        if name in self._failed:
            raise ImageMissing(self._failed[name])
        return self._known[name]

    def _inspect(self, name: str) -> InspectedImage | None:
        try:
            found = self._api.inspect_image(name)
        except NotFound:
            return None
        built_for = found.get("Architecture")
        if built_for and ARCHITECTURES.get(built_for, built_for) != self._architecture:
            raise ConfigError(
                f"Image {name!r} is for {built_for}, and Docker runs on {self._architecture}. Emulated programs cannot "
                f"be recorded reliably. Remove it, and pull or build it for {self._architecture}."
            )
        config = found.get("Config") or {}
        settings = (setting.partition("=") for setting in config.get("Env") or ())
        env = {variable: value for variable, _, value in settings}
        digest = (config.get("Labels") or {}).get(DIGEST_LABEL)
        return InspectedImage(Image(name, found["Id"]), env, config.get("WorkingDir") or "", digest, config)

    def _pulled(self, name: str) -> InspectedImage:
        try:
            if not (found := self._inspect(name)):
                self._notify(f"Pulling {name}.")
                self._pull(name)
                found = self._inspect(name)
            if found:
                return found
            reason = "the pull ended without it"
        except APIError as error:
            reason = str(error.explanation)
        raise ConfigError(f"Image {name!r} is not here and could not be pulled ({reason}). Build or load it first.")

    def _pull(self, name: str) -> None:
        repository, tag = parse_repository_tag(name)
        for step in self._api.pull(repository, tag or "latest", stream=True, decode=True):
            if failure := _failure_in(step):
                raise APIError("pull failed", explanation=failure)

    def _default(self) -> InspectedImage:
        digest = digest_of(*(path.read_bytes() for path in sorted(DEFAULT_IMAGE_FOLDER.iterdir())))
        with building(DEFAULT_LOCK):
            if (found := self._inspect(DEFAULT_IMAGE)) and found.digest == digest:
                return found
            from sandbox.archives import pack_folder

            build = ImageBuild(pack_folder(DEFAULT_IMAGE_FOLDER), timeout_s=1800, arguments={"BASE": self._base()})
            return self._build(DEFAULT_IMAGE, build, {DIGEST_LABEL: digest})

    def _base(self) -> str:
        from sandbox.backends.docker.bootstrap import bootstrap_debian

        own_base = own_base_image()
        if self._inspect(own_base):
            return own_base
        try:
            self._pulled(_REGISTRY_BASE)
        except ConfigError as error:
            self._notify(f"{error}\nThe base image is made from Debian's packages instead (once, a minute).")
            with tempfile.TemporaryDirectory(prefix="witnessbox-base-") as scratch:
                tar = bootstrap_debian(_base_packages(), Path(scratch))
                self._api.import_image_from_file(str(tar), *parse_repository_tag(own_base))
            return own_base
        return _REGISTRY_BASE

    def _build_task(self, name: str, build: ImageBuild) -> InspectedImage:
        context = io.BytesIO(build.context)
        with tarfile.open(fileobj=context) as archive:
            try:
                source = archive.extractfile(build.dockerfile)
            except KeyError:
                source = None
            if source is None:
                raise ConfigError(f"{build.dockerfile} is a link that leaves its build context. Copy the file there.")
            dockerfile = Dockerfile(decode(source.read()))
        files_image = f"{name}-heredocs"
        plain = without_heredocs(dockerfile, files_image)
        if plain.text.split("\n") != dockerfile.lines:
            build = replace(build, context=_with_files(build.context, {build.dockerfile: plain.text}))
        if plain.files:
            self._api.import_image_from_data(_with_files(b"", plain.files), *parse_repository_tag(files_image))
        return self._build(name, build, {}, with_buildkit=any(dockerfile.buildkit_features()))

    def _build(
        self, name: str, build: ImageBuild, labels: dict[str, str], *, with_buildkit: bool = False
    ) -> InspectedImage:
        self._notify(f"Building {name} (once).")
        # A daemon without a bridge can still run the steps that need no network.
        network = "default" if self._api.networks(names=["bridge"]) else "none"
        if with_buildkit:
            failure = build_with_buildx(name, build, self._endpoint, network)
        else:
            failure = self._build_classic(name, build, labels, network)
        if failure is None and (found := self._inspect(name)):
            return found
        log = (failure or "")[-_LOG_CHARACTERS:].strip()
        raise ConfigError(f"The image {name} could not be built. Check its Dockerfile.\n{log}")

    def _build_classic(self, name: str, build: ImageBuild, labels: dict[str, str], network: str) -> str | None:
        """Why it failed, or None."""
        deadline = time.monotonic() + build.timeout_s
        log = ""
        too_slow = f"\nIt took more than {build.timeout_s:g} s."
        try:
            for step in self._api.build(
                fileobj=io.BytesIO(build.context),
                custom_context=True,
                dockerfile=build.dockerfile,
                target=build.target,
                tag=name,
                buildargs=dict(build.arguments),
                labels=labels,
                network_mode=network,
                forcerm=True,
                rm=True,
                decode=True,
                timeout=int(build.timeout_s) + 1,
            ):
                log = "".join([log, step.get("stream", ""), _failure_in(step)])[-_LOG_CHARACTERS:]
                if _failure_in(step):
                    return log
                if time.monotonic() > deadline:
                    return log + too_slow
        except APIError as error:
            return str(error.explanation)
        except ReadTimeoutError:
            return log + too_slow
        return None


def own_base_image() -> str:
    """The name of the base that is made here when Debian's own cannot be pulled."""
    return f"witnessbox-base:{digest_of(*_base_packages())}"


def _base_packages() -> list[str]:
    return (DEFAULT_IMAGE_FOLDER / "packages.txt").read_text().split()


def _failure_in(step: dict[str, Any]) -> str:
    """Newer engines may send only the second field."""
    return str(step.get("error") or (step.get("errorDetail") or {}).get("message") or "")


def _with_files(tar: bytes, files: dict[str, str]) -> bytes:
    """The tar file, which may be empty, with these added or put in place of its own."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        if tar:
            with tarfile.open(fileobj=io.BytesIO(tar)) as source:
                for member in (member for member in source if member.name not in files):
                    archive.addfile(member, source.extractfile(member) if member.isfile() else None)
        for path, text in files.items():
            member = tarfile.TarInfo(path.lstrip("/"))
            member.size, member.mtime = len(text.encode()), int(time.time())
            archive.addfile(member, io.BytesIO(text.encode()))
    return buffer.getvalue()
