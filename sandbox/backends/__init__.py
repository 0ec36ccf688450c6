"""Where sandboxes run: in Docker, in Linux namespaces with no daemon, or wherever a plugin puts them."""

import logging
from collections.abc import Callable

from sandbox.backends.base import Backend, BackendLost
from witnessbox.core.errors import ConfigError
from witnessbox.core.registry import Registry, check_name

log = logging.getLogger(__name__)

__all__ = ["BACKENDS", "Backend", "BackendLost", "check_backend_name", "choose_backend"]

BACKENDS: Registry[type[Backend]] = Registry(
    "backend",
    "witnessbox.backends",
    {"docker": "sandbox.backends.docker.backend:DockerBackend", "local": "sandbox.backends.local:LocalBackend"},
    subclass_of=Backend,
)


def check_backend_name(name: str | None) -> None:
    if name is not None and name not in BACKENDS:
        raise ConfigError(f"--backend: there is no backend named {name!r}; use {' or '.join(BACKENDS.names())}.")


def choose_backend(name: str | None, *, image: str | None = None, notify: Callable[[str], None]) -> Backend:
    """With no name: Docker if it answers, else local. Nothing ever runs without a sandbox."""
    check_backend_name(name)
    try:
        return _open(name or "docker", image, notify)
    except BackendLost as error:
        if image:
            raise ConfigError(f"{error} Start it.") from None
        if name:
            raise ConfigError(f"{error} Start it, or use --backend local.") from None
        notify(f"{error} Using the local backend.")
    return _open("local", None, notify)


def _open(name: str, image: str | None, notify: Callable[[str], None]) -> Backend:
    log.debug("Opening the %s backend", name)
    with BACKENDS.blaming(name, expected=(BackendLost,)):
        backend_class = BACKENDS.get(name)
        check_name(backend_class.name, name)
        return backend_class(image, notify)
