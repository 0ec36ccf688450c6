"""Finds, pulls and builds images."""

import io
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from docker.errors import APIError, NotFound
from docker.utils import parse_repository_tag

import images
from sandbox.backends.base import Image
from sandbox.backends.engine import Engine
from sandbox.case import ImageBuild
from sandbox.runtime.cache import building, digest_of
from tracer.errors import ConfigError

DEFAULT_IMAGE = "witnessbox:default"

_REGISTRY_BASE = "debian:bookworm-slim"
_DIGEST_LABEL = "witnessbox.digest"


@dataclass(frozen=True)
class Inspected:
    image: Image
    env: dict[str, str]
    workdir: str
    digest: str | None


class Images:
    def __init__(self, engine: Engine, notify: Callable[[str], None]) -> None:
        self._api = engine.api
        self._notify = notify
        self._known: dict[str, Inspected] = {}

    def named(self, name: str) -> Inspected:
        """Each name is looked up once, so that a whole run has the same image."""
        if name not in self._known:
            self._known[name] = self._default() if name == DEFAULT_IMAGE else self._pulled(name)
        return self._known[name]

    def built(self, build: ImageBuild) -> Inspected:
        base = self.named(DEFAULT_IMAGE).image.id if DEFAULT_IMAGE.encode() in build.context else None
        name = f"witnessbox-task:{digest_of(build.context, base or '')}"
        if name not in self._known:
            with building(name):
                self._known[name] = self._inspect(name) or self._build(name, build, {}, {})
        return self._known[name]

    def _inspect(self, name: str) -> Inspected | None:
        try:
            found = self._api.inspect_image(name)
        except NotFound:
            return None
        config = found.get("Config") or {}
        env = dict(setting.partition("=")[::2] for setting in config.get("Env") or ())
        digest = (config.get("Labels") or {}).get(_DIGEST_LABEL)
        return Inspected(Image(name, found["Id"]), env, config.get("WorkingDir") or "", digest)

    def _pulled(self, name: str) -> Inspected:
        try:
            if not (found := self._inspect(name)):
                self._notify(f"Pulling {name}.")
                self._pull(name)
            if found := found or self._inspect(name):
                return found
            reason = "the pull ended without it"
        except APIError as error:
            reason = str(error.explanation)
        raise ConfigError(f"Image {name!r} is not here and could not be pulled ({reason}). Build or load it first.")

    def _pull(self, name: str) -> None:
        repository, tag = parse_repository_tag(name)
        for step in self._api.pull(repository, tag or "latest", stream=True, decode=True):
            if "error" in step:
                raise APIError("pull failed", explanation=step["error"])

    def _default(self) -> Inspected:
        digest = digest_of(*(path.read_bytes() for path in sorted(images.DEFAULT.iterdir())))
        with building("default-image"):
            if (found := self._inspect(DEFAULT_IMAGE)) and found.digest == digest:
                return found
            from sandbox.archives import pack_folder

            build = ImageBuild(pack_folder(images.DEFAULT), timeout_s=1800)
            return self._build(DEFAULT_IMAGE, build, {"BASE": self._base()}, {_DIGEST_LABEL: digest})

    def _base(self) -> str:
        from sandbox.backends.bootstrap import bootstrap_debian

        packages = (images.DEFAULT / "packages.txt").read_text().split()
        own_base = f"witnessbox-base:{digest_of(*packages)}"
        if self._inspect(own_base):
            return own_base
        try:
            self._pulled(_REGISTRY_BASE)
        except ConfigError:
            self._notify("No registry answers, so the base image is made from Debian's packages (once, a minute).")
            with tempfile.TemporaryDirectory(prefix="witnessbox-base-") as scratch:
                tar = bootstrap_debian(packages, Path(scratch))
                self._api.import_image_from_file(str(tar), *parse_repository_tag(own_base))
            return own_base
        return _REGISTRY_BASE

    def _build(self, name: str, build: ImageBuild, arguments: dict[str, str], labels: dict[str, str]) -> Inspected:
        self._notify(f"Building {name} (once).")
        deadline, log = time.monotonic() + build.timeout_s, ""
        # A daemon without a bridge can still run the steps that need no network.
        network = "default" if self._api.networks(names=["bridge"]) else "none"
        try:
            for step in self._api.build(
                fileobj=io.BytesIO(build.context),
                custom_context=True,
                tag=name,
                buildargs=arguments,
                labels=labels,
                network_mode=network,
                forcerm=True,
                rm=True,
                decode=True,
                timeout=int(build.timeout_s) + 1,
            ):
                log = (log + step.get("stream", "") + step.get("error", ""))[-1500:]
                if time.monotonic() > deadline:
                    log += f"\nIt took more than {build.timeout_s:g} s."
                if "error" in step or time.monotonic() > deadline:
                    break
            else:
                if found := self._inspect(name):
                    return found
        except APIError as error:
            log = str(error.explanation)
        raise ConfigError(f"The image {name} could not be built. Check its Dockerfile.\n{log.strip()}")
