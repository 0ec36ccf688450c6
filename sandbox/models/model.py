"""A model as the user names it, and the errors that asking it can raise."""

import os
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from sandbox.models.budget import Price, price_of
from sandbox.models.script import Script
from tracer.events import Usage
from witnessbox.core.config import documents
from witnessbox.core.errors import ConfigError

_SCRIPT = "script:"
_ALL_PROTOCOLS = ("anthropic-messages", "openai-responses", "openai-chat")


@dataclass(frozen=True)
class Provider:
    """A maker of a model API: its environment variables, its default URL and its protocols."""

    key_variable: str
    url_variable: str
    default_url: str
    version_path: str
    """What the provider's own clients put between the base URL and an endpoint."""
    protocols: tuple[str, ...]


_PROVIDERS = {
    "anthropic": Provider(
        "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", "https://api.anthropic.com", "/v1", ("anthropic-messages",)
    ),
    "openai": Provider(
        "OPENAI_API_KEY", "OPENAI_BASE_URL", "https://api.openai.com/v1", "", ("openai-chat", "openai-responses")
    ),
}


@dataclass(frozen=True)
class ApiEndpoint:
    """Where a model's requests go. It holds no key: that is read from the environment of the machine that asks."""

    provider: Provider
    base_url: str
    retry_waits_s: tuple[float, ...] = (0.5, 1, 2, 4, 8)

    @property
    def key(self) -> str:
        return os.environ.get(self.provider.key_variable, "").strip()

    @property
    def is_providers_own(self) -> bool:
        return self.base_url == self.provider.default_url


@dataclass(frozen=True)
class Model:
    """A model under test, or a judge: either a provider's API or a script."""

    name: str
    api_name: str | None = None
    """The name without its provider. None for a script."""
    endpoint: ApiEndpoint | None = None
    price: Price | None = None
    script: Script | None = None

    @property
    def scripted(self) -> bool:
        return self.script is not None

    @property
    def server(self) -> str | None:
        """The host that answers in the provider's place, if one does."""
        if self.endpoint is None or self.endpoint.is_providers_own:
            return None
        return urlsplit(self.endpoint.base_url).hostname

    @property
    def protocols(self) -> tuple[str, ...]:
        return self.endpoint.provider.protocols if self.endpoint else _ALL_PROTOCOLS

    def cost_of(self, usage: Usage | None) -> float | None:
        if self.scripted:
            return 0.0
        return self.price.cost_of(usage) if self.price and usage else None

    def key_problem(self) -> str | None:
        """What is wrong with the API key, if anything. A server of the user's own may need none."""
        if self.endpoint is None:
            return None
        key, variable = self.endpoint.key, self.endpoint.provider.key_variable
        if not key and self.endpoint.is_providers_own:
            return f"{self.name} needs an API key; set {variable}"
        if not (key.isascii() and key.isprintable()):
            return f"{variable} holds a character that cannot be in an API key; set it again"
        return None


def load_model(name: str, prices: Path | None = None) -> Model:
    """``anthropic/NAME``, ``openai/NAME`` or ``script:FILE``."""
    if name.startswith(_SCRIPT) and name != _SCRIPT:
        return Model(name, script=documents.load_model(Path(name.removeprefix(_SCRIPT)).expanduser(), Script))
    prefix, _, api_name = name.partition("/")
    if prefix not in _PROVIDERS or not api_name.strip() or not api_name.isprintable():
        advice = f"{_SCRIPT}{name}" if documents.is_document(name) else "anthropic/NAME, openai/NAME or script:FILE"
        raise ConfigError(f"no model is named {name!r}; write {advice}")
    provider = _PROVIDERS[prefix]
    return Model(name, api_name, ApiEndpoint(provider, _base_url(provider)), price_of(name, prices))


def _base_url(provider: Provider) -> str:
    url = os.environ.get(provider.url_variable, "").strip().rstrip("/") or provider.default_url
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return url
    except ValueError:
        pass
    raise ConfigError(f"{provider.url_variable} is not an http or https URL; write it like {provider.default_url}")


class ModelError(Exception):
    """A model gave no reply. The message never holds the API key."""


class BrokenReply(ModelError):
    """A reply that was cut off, malformed, or ended by an error. Asking again may help."""


class RequestRejected(ModelError):
    """The provider found fault with the request itself. An agent may be able to repair it, say by compacting."""

    def __init__(self, message: str, status: int, body: bytes) -> None:
        super().__init__(message)
        self.status = status
        self.body = body
