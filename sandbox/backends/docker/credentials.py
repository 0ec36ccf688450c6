"""Registry credentials, where a helper that fails costs only its own registry's."""

from collections.abc import Callable
from typing import Any

from docker.auth import AuthConfig, load_config
from docker.credentials import CredentialsNotFound, Store, StoreError

_HELPER_ERRORS = (StoreError, ValueError, KeyError)


def load_credentials(warn: Callable[[str], None]) -> AuthConfig:
    """The SDK asks every helper before each build, whichever registries the build needs."""
    credentials = load_config()
    names = {credentials.creds_store, *credentials.cred_helpers.values()}
    vars(credentials)["_stores"] = {name: _Helper(name, warn) for name in names if name}
    return credentials


class _Helper:
    def __init__(self, name: str, warn: Callable[[str], None]) -> None:
        self._name = name
        self._warn = warn

    def get(self, server: str) -> Any:
        try:
            return Store(self._name).get(server)
        except CredentialsNotFound:
            raise
        except _HELPER_ERRORS as error:
            self._report(server, error)
            raise CredentialsNotFound(server) from error

    def list(self) -> Any:
        try:
            return Store(self._name).list() or {}
        except _HELPER_ERRORS as error:
            self._report("its registries", error)
            return {}

    def _report(self, registry: str, error: Exception) -> None:
        reason = " ".join(str(error).split())
        self._warn(f"docker-credential-{self._name} failed, so Docker has no login for {registry}. {reason}")
