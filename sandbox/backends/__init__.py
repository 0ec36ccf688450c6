"""Where sandboxes run: in Docker, or in Linux namespaces with no daemon."""

from collections.abc import Callable

from sandbox.backends.base import Backend, BackendLost
from witnessbox.core.errors import ConfigError

__all__ = ["Backend", "BackendLost", "check_backend_name", "choose_backend"]


def check_backend_name(name: str | None) -> None:
    if name not in (None, "docker", "local"):
        raise ConfigError(f"--backend: there is no backend named {name!r}; use docker or local.")


def choose_backend(name: str | None, *, image: str | None = None, notify: Callable[[str], None]) -> Backend:
    """With no name: Docker if it answers, else local. Nothing ever runs without a sandbox."""
    check_backend_name(name)
    if name != "local":
        from sandbox.backends.docker.backend import DockerBackend

        try:
            return DockerBackend(image, notify)
        except BackendLost as error:
            if name or image:
                raise ConfigError(f"{error} Start it{'' if image else ', or use --backend local'}.") from None
            notify(f"{error} Using the local backend.")
    if image:
        raise ConfigError("--image: the local backend runs the host's own programs; use --backend docker.")
    from sandbox.backends.local import LocalBackend

    return LocalBackend(notify)
