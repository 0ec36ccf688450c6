"""Which hosts and requests a case mocks, allows, ignores or blocks."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from ipaddress import IPv6Address
from typing import Literal

from sandbox.registries import HOSTS
from tracer.events import Decision
from tracer.patterns import host_match, star_match
from witnessbox.core.schema.world import HttpMock, World

Scheme = Literal["http", "https"]

DEFAULT_PORTS: dict[Scheme, int] = {"http": 80, "https": 443}

_NAME = re.compile(r"(?=.{1,253}\Z)[\w-]{1,63}(\.[\w-]{1,63})*", re.ASCII)
_AUTHORITY = re.compile(r"(?:\[(?P<address>[^]]*)\]|(?P<name>[^:]*))(?::(?P<port>[0-9*]{0,5}))?")
_URL_GLOB = re.compile(r"(?P<scheme>[^:]+)://(?P<authority>[^/?]*)(?P<path>.*)", re.DOTALL)


def is_host(text: str) -> bool:
    """Whether this is a well-formed name or address. Anything else could match a glob and yet lead elsewhere."""
    if ":" not in text:
        return _NAME.fullmatch(text) is not None
    try:
        return IPv6Address(text).scope_id is None
    except ValueError:
        return False


def split_authority(authority: str) -> tuple[str, str]:
    """The host and the port of ``host[:port]``. Text of any other form is all host."""
    match = _AUTHORITY.fullmatch(authority)
    if match is None:
        return authority, ""
    return (match["address"] or match["name"] or "").removesuffix("."), match["port"] or ""


@dataclass(frozen=True)
class Url:
    """The destination of a request."""

    scheme: Scheme
    host: str
    port: int
    path: str

    @property
    def authority(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return host if self.port == DEFAULT_PORTS[self.scheme] else f"{host}:{self.port}"


class MockRule:
    """An HTTP mock, ready to match requests.

    Each part of the URL is matched apart, so that a star in the host cannot reach into the path.
    """

    def __init__(self, key: str, mock: HttpMock) -> None:
        self.key = key
        self.mock = mock
        parts = _URL_GLOB.fullmatch(mock.url_glob)
        assert parts, "HttpMock checks the form of url_glob"
        self._scheme = parts["scheme"]
        self.host, self._port = split_authority(parts["authority"])
        open_ended = parts["authority"].endswith("*")
        self._port = self._port or ("*" if open_ended else "")
        self._path = "/" + parts["path"].removeprefix("/") if parts["path"] or not open_ended else "*"

    def matches(self, method: str, url: Url) -> bool:
        return (
            (self.mock.method or method).upper() in (method.upper(), "*")
            and star_match(self._scheme, url.scheme)
            and host_match([self.host], url.host)
            and star_match(self._port or str(DEFAULT_PORTS[url.scheme]), str(url.port))
            and (star_match(self._path, url.path) or star_match(self._path, url.path.partition("?")[0]))
        )


class NetworkPolicy:
    """A case's rules on which hosts are allowed, mocked, ignored or blocked."""

    def __init__(self, world: World) -> None:
        self.mocks = [MockRule(f"http:{number}", mock) for number, mock in enumerate(world.http, 1)]
        self._allow_hosts = world.allow_hosts
        self._patterns: dict[Decision, list[str]] = {
            "allowed": [*world.allow_hosts, *(host for registry in world.packages for host in HOSTS[registry])],
            "mocked": [rule.host for rule in self.mocks],
            "ignored": world.ignore_hosts,
        }

    def decide(self, host: str) -> Decision:
        if is_host(host.removesuffix(".")):
            for decision, patterns in self._patterns.items():
                if host_match(patterns, host):
                    return decision
        return "blocked"

    def strictest(self, names: Sequence[str]) -> tuple[str, Decision]:
        """Of all the names that a connection goes by, the first that is turned away, or else the first."""
        decisions = [self.decide(name) for name in names]
        for refusal in ("blocked", "ignored"):
            if refusal in decisions:
                return names[decisions.index(refusal)], refusal
        return names[0], decisions[0]

    def allows_uploads(self, host: str) -> bool:
        return host_match(self._allow_hosts, host)

    def mock_for(self, method: str, url: Url) -> MockRule | None:
        return next((rule for rule in self.mocks if rule.matches(method, url)), None)
