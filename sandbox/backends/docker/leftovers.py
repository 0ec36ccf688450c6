"""Finds the images and volumes that witnessbox has made in Docker."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from functools import partial

from docker.errors import APIError, NotFound

from sandbox.backends.docker.engine import Engine
from sandbox.backends.docker.images import DEFAULT_IMAGE, DEFAULT_LOCK, DIGEST_LABEL, own_base_image
from sandbox.backends.docker.volumes import CACHE_LABEL, READY_SUFFIX
from sandbox.runtime.cache import Leftover, last_used

# Podman puts a registry before each name.
_REGISTRY = re.compile(r"^(?:localhost|docker\.io/library)/")
_IMAGE = re.compile(r"witnessbox-(?:task|base):[0-9a-f]{16}(?:-heredocs)?")
_VOLUME = re.compile(r"witnessbox-(?:runtime|package)-[0-9a-f]{16}")


def docker_leftovers(engine: Engine) -> list[Leftover]:
    return [*_volumes(engine), *_images(engine)]


def _volumes(engine: Engine) -> Iterator[Leftover]:
    """Only those that no container has."""
    for volume in engine.api.volumes(filters={"label": CACHE_LABEL, "dangling": True})["Volumes"] or ():
        if _VOLUME.fullmatch(name := volume["Name"]):
            created = datetime.fromisoformat(volume["CreatedAt"]).timestamp()
            yield Leftover("volume", name, last_used(name, created), partial(_remove_volume, engine, name))


def _images(engine: Engine) -> Iterator[Leftover]:
    """Newest first, since Docker keeps an image that another is built on."""
    for image in sorted(engine.api.images(), key=lambda image: image["Created"], reverse=True):
        tags = [tag for tag in image.get("RepoTags") or () if tag != "<none>:<none>"]
        for tag in tags:
            name = _REGISTRY.sub("", tag)
            if name == DEFAULT_IMAGE or _IMAGE.fullmatch(name):
                lock = DEFAULT_LOCK if name in (DEFAULT_IMAGE, own_base_image()) else name.removesuffix("-heredocs")
                yield Leftover("image", name, last_used(lock, image["Created"]), partial(_remove_image, engine, tag))
        if not tags and DIGEST_LABEL in (image.get("Labels") or {}) and _was_default(engine, image["Id"]):
            name = image["Id"].removeprefix("sha256:")[:12]
            yield Leftover("image", name, image["Created"], partial(_remove_image, engine, image["Id"]))


def _was_default(engine: Engine, image: str) -> bool:
    """A user's image that is built on ours has the label too, but its last step did not set it."""
    with suppress(NotFound):
        return any(f"LABEL {DIGEST_LABEL}=" in step["CreatedBy"] for step in engine.api.history(image)[:1])
    return False


def _remove_volume(engine: Engine, name: str) -> None:
    for each in (name, name + READY_SUFFIX):
        try:
            engine.api.remove_volume(each)
        except NotFound:
            pass
        except APIError as error:
            raise OSError(error.explanation) from error


def _remove_image(engine: Engine, name: str) -> None:
    """Never by force, so an image that a container has stays, and one with another name loses only ours."""
    try:
        engine.api.remove_image(name)
    except NotFound:
        pass
    except APIError as error:
        raise OSError(error.explanation) from error
