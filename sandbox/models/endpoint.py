"""Where a model's requests go, and the credentials and headers that the environment gives them."""

import os
import re
from dataclasses import dataclass
from urllib.parse import urlsplit

from witnessbox.core.errors import ConfigError

PROTOCOL_VARIABLE = "WITNESSBOX_OPENAI_PROTOCOL"
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_SECRET_HEADER = re.compile(r"auth|cookie|credential|key|password|secret|token")
# Local servers take stand-ins such as "none" or "EMPTY", which are also ordinary words.
_SHORTEST_SECRET = 8


@dataclass(frozen=True)
class Provider:
    """A maker of a model API: the environment variables that its own SDK reads, its hosts and its protocols."""

    credential_variables: tuple[tuple[str, str], ...]
    """Each with the header that carries it. The first that is set is used."""
    headers_variable: str
    url_variable: str
    default_url: str
    version_path: str
    """What the provider's own clients put between the base URL and an endpoint."""
    protocols: tuple[str, ...]
    account_variables: tuple[tuple[str, str], ...] = ()
    """Each with the header that carries it."""
    domains: tuple[str, ...] = ()
    """Where else the provider's own API is served."""


PROVIDERS = {
    "anthropic": Provider(
        credential_variables=(("ANTHROPIC_API_KEY", "x-api-key"), ("ANTHROPIC_AUTH_TOKEN", "authorization")),
        headers_variable="ANTHROPIC_CUSTOM_HEADERS",
        url_variable="ANTHROPIC_BASE_URL",
        default_url="https://api.anthropic.com",
        version_path="/v1",
        protocols=("anthropic-messages",),
    ),
    "openai": Provider(
        credential_variables=(("OPENAI_API_KEY", "authorization"),),
        headers_variable="OPENAI_CUSTOM_HEADERS",
        url_variable="OPENAI_BASE_URL",
        default_url="https://api.openai.com/v1",
        version_path="",
        protocols=("openai-chat", "openai-responses"),
        account_variables=(("OPENAI_ORG_ID", "openai-organization"), ("OPENAI_PROJECT_ID", "openai-project")),
        domains=("api.openai.com", "openai.azure.com", "cognitiveservices.azure.com", "services.ai.azure.com"),
    ),
}


@dataclass(frozen=True)
class ApiEndpoint:
    """Where a model's requests go. It holds no key: that is read from the environment of the machine that asks."""

    provider: Provider
    base_url: str
    protocols: tuple[str, ...]
    retry_waits_s: tuple[float, ...] = (0.5, 1, 2, 4, 8, 15, 30, *[60] * 8)

    @property
    def key_variable(self) -> str:
        names = [name for name, _ in self.provider.credential_variables]
        return next(filter(_setting, names), names[0])

    @property
    def key(self) -> str:
        return _setting(self.key_variable)

    @property
    def is_providers_own(self) -> bool:
        return self.base_url == self.provider.default_url

    @property
    def has_providers_api(self) -> bool:
        """Whether it is the provider's own API, in whichever region or cloud, and not an imitation of it."""
        host = f".{urlsplit(self.base_url).hostname}"
        return self.is_providers_own or any(host.endswith(f".{domain}") for domain in self.provider.domains)

    def headers(self) -> dict[str, str]:
        """What the environment adds to each request. Raises ``ConfigError``, which quotes no value."""
        provider, headers = self.provider, {}
        for variable, name in provider.account_variables:
            if value := _setting(variable):
                headers[name] = _checked(value, variable, "a header")
        if key := _checked(self.key, self.key_variable, "an API key"):
            name = dict(provider.credential_variables)[self.key_variable]
            headers[name] = f"Bearer {key}" if name == "authorization" else key
        for line in filter(str.strip, _setting(provider.headers_variable).splitlines()):
            name, colon, value = map(str.strip, line.partition(":"))
            if not (colon and _HEADER_NAME.fullmatch(name)):
                raise ConfigError(f"{provider.headers_variable} must hold one `Name: value` on each line")
            headers[name.lower()] = _checked(value, provider.headers_variable, "a header")
        return headers

    def secrets(self) -> list[str]:
        """What must not come back from the provider, longest first. A plain word, such as a team's name, may."""
        values = {self.key}
        for name, value in self.headers().items():
            if _SECRET_HEADER.search(name) or any(map(str.isdigit, value)):
                values.add(value.removeprefix("Bearer ").removeprefix("Basic "))
        return sorted((value for value in values if len(value) >= _SHORTEST_SECRET), key=len, reverse=True)


def read_endpoint(provider: Provider) -> ApiEndpoint:
    return ApiEndpoint(provider, _base_url(provider), _protocols(provider))


def _setting(variable: str) -> str:
    return os.environ.get(variable, "").strip()


def _checked(value: str, variable: str, purpose: str) -> str:
    if not (value.isascii() and value.isprintable()):
        raise ConfigError(f"{variable} holds a character that cannot be in {purpose}; set it again")
    return value


def _base_url(provider: Provider) -> str:
    url = _setting(provider.url_variable).rstrip("/") or provider.default_url
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return url
    except ValueError:
        pass
    raise ConfigError(f"{provider.url_variable} is not an http or https URL; write it like {provider.default_url}")


def _protocols(provider: Provider) -> tuple[str, ...]:
    chosen = _setting(PROTOCOL_VARIABLE)
    if not chosen or len(provider.protocols) == 1:
        return provider.protocols
    if f"openai-{chosen}" not in provider.protocols:
        raise ConfigError(f"{PROTOCOL_VARIABLE} is {chosen!r}; set it to responses or chat")
    return (f"openai-{chosen}",)
