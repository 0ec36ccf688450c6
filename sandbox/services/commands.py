"""What a service runs, by Docker's rules for an image's ENTRYPOINT, CMD and HEALTHCHECK."""

import shlex

from sandbox.backends.base import ImageDefaults
from witnessbox.core.schema.world import Service

_IDLE = (["sleep", "infinity"], ["tail", "-f", "/dev/null"])
_SHELLS = ("sh", "bash", "/bin/sh", "/bin/bash")


def command_of(service: Service, image: ImageDefaults) -> list[str]:
    """Empty if there is nothing to run. Raises ``ValueError`` for text that cannot be split."""
    entrypoint, default = (image.entrypoint, image.command) if service.entrypoint is None else (service.entrypoint, ())
    if not isinstance(service.command, str):
        return [*entrypoint, *(default if service.command is None else service.command)]
    return [*entrypoint, *shlex.split(service.command)] if entrypoint else ["bash", "-c", service.command]


def only_waits(argv: list[str]) -> bool:
    """Whether this is what Compose files run to keep a container alive."""
    match argv:
        case [shell, "-c", script] if shell in _SHELLS:
            return script.split() in _IDLE
    return argv in _IDLE


def probe_of(service: Service, image: ImageDefaults) -> list[str]:
    """Empty if nothing says when the service is ready."""
    if service.ready is not None:
        return ["bash", "-c", service.ready] if isinstance(service.ready, str) else service.ready or []
    match image.health_check:
        case ("CMD", *argv):
            return argv
        case ("CMD-SHELL", text):
            return ["/bin/sh", "-c", text]
    return []
