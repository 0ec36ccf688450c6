"""The Docker daemon: finding it, and containers that never outlast their use."""

import logging
import os
import secrets
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any

import docker
import psutil
from docker.errors import APIError, DockerException, NotFound

from sandbox.backends.base import BackendLost
from sandbox.backends.docker.credentials import load_credentials
from witnessbox.core.errors import ConfigError

log = logging.getLogger(__name__)

OWNER_LABEL = "witnessbox.owner"
ARCHITECTURES = {"amd64": "x86_64", "arm64": "aarch64"}

_CLOCK_SLACK_S = 5  # a start time is worked out from the boot time, which moves when the clock is set


def this_owner() -> str:
    process = psutil.Process()
    return f"{socket.gethostname()}:{process.pid}:{int(process.create_time())}"


def is_dead(owner: str) -> bool:
    """False for another machine's, of which nothing can be known."""
    host, _, rest = owner.partition(":")
    pid, _, started = rest.partition(":")
    if host != socket.gethostname() or not (pid.isdecimal() and started.isdecimal()):
        return False
    try:
        process = psutil.Process(int(pid))
        return abs(process.create_time() - int(started)) > _CLOCK_SLACK_S or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
    except psutil.AccessDenied:
        return False


ENGINE_ERRORS = (DockerException, OSError)
"""The errors of ``requests`` are OSErrors."""

_CONNECTIONS = 64
_REMOVAL_S = 60
_STRAY_SEARCHES = 10


class Engine:
    """A connection to the Docker daemon, which removes the containers that it made."""

    def __init__(self, notify: Callable[[str], None]) -> None:
        """Finds the daemon as the docker command does: DOCKER_HOST, then the context, then the usual socket."""
        self.endpoint = _endpoint()
        self.owner = this_owner()
        self._may_have_strays = False
        self._notify = notify
        self._warned: set[str] = set()
        timeout = os.environ.get("WITNESSBOX_DOCKER_TIMEOUT", "120")
        if not timeout.isdecimal() or not int(timeout):
            raise ConfigError(f"WITNESSBOX_DOCKER_TIMEOUT is {timeout!r}; give a whole number of seconds.")
        try:
            self.api = docker.from_env(timeout=int(timeout), max_pool_size=_CONNECTIONS).api
            about = self.api.version()
        except ENGINE_ERRORS as error:
            raise BackendLost(f"Docker does not answer at {self.endpoint} ({_cause(error)}).") from None
        # Otherwise every request searches the environment for proxies and the home folder for passwords.
        self.api.trust_env = not self.api.base_url.startswith("http+docker:")
        vars(self.api)["_auth_configs"] = load_credentials(self.warn)
        self.architecture: str = ARCHITECTURES.get(about["Arch"], "")
        if about["Os"] != "linux" or not self.architecture:
            raise BackendLost(f"Docker at {self.endpoint} runs {about['Os']}/{about['Arch']}, not Linux on x86 or Arm.")

    @cached_property
    def cpus(self) -> int:
        return int(self.api.info()["NCPU"])

    def warn(self, message: str) -> None:
        """Tell the user, once in a run."""
        if message not in self._warned:
            self._warned.add(message)
            self._notify(f"warning: {message}")

    def check_alive(self) -> None:
        try:
            self.api.ping()
        except ENGINE_ERRORS as error:
            raise BackendLost(f"Docker no longer answers at {self.endpoint} ({_cause(error)}).") from None

    @contextmanager
    def container(self, settings: dict[str, Any]) -> Iterator[str]:
        """Created, not started. It is named beforehand, since a create that times out may still happen."""
        name = f"witnessbox-{secrets.token_hex(8)}"
        try:
            created = self.api.create_container_from_config(settings | {"Labels": {OWNER_LABEL: self.owner}}, name)
        except BaseException as error:
            self._may_have_strays |= not isinstance(error, APIError)
            raise
        log.debug("Created container %s from %s", name, settings.get("Image"))
        try:
            for warning in created.get("Warnings") or ():
                self.warn(f"Docker says: {warning}")
            yield name
        finally:
            self._remove(name)

    def sweep(self) -> None:
        """Remove what dead runs on this machine created and never started. A started container ends by itself."""
        for found in self.api.containers(all=True, filters={"label": OWNER_LABEL}):
            if is_dead(found["Labels"][OWNER_LABEL]):
                self._remove(found["Id"])
        for volume in self.api.volumes(filters={"label": OWNER_LABEL})["Volumes"] or ():
            if is_dead(volume["Labels"][OWNER_LABEL]):
                with suppress(APIError):  # another run is removing it, or its container is still ending
                    self.api.remove_volume(volume["Name"])

    def close(self) -> None:
        with suppress(*ENGINE_ERRORS):
            for _ in range(_STRAY_SEARCHES if self._may_have_strays else 0):
                time.sleep(0.2)
                for found in self.api.containers(all=True, filters={"label": f"{OWNER_LABEL}={self.owner}"}):
                    self._remove(found["Id"])
        self.api.close()

    def _remove(self, name: str) -> None:
        try:
            try:
                self.api.remove_container(name, v=True, force=True)
            except APIError as error:
                if error.status_code != 409:
                    raise
                self.api.wait(name, timeout=_REMOVAL_S, condition="removed")  # it is removing itself
        except NotFound:
            pass
        except ENGINE_ERRORS as error:
            log.debug("Container %s was not removed: %s", name, error)
            self._may_have_strays = True


def _endpoint() -> str:
    if host := os.environ.get("DOCKER_HOST"):
        return host
    with suppress(Exception):
        return str(docker.ContextAPI.kwargs_from_context()["base_url"])
    return "unix:///var/run/docker.sock"


def _cause(error: BaseException) -> str:
    """The innermost reason, without the layers of HTTP libraries around it."""
    while inner := error.__cause__ or error.__context__:
        error = inner
    return (error.strerror if isinstance(error, OSError) else None) or str(error)
