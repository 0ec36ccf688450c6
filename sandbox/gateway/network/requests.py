"""Answers one HTTP request: with a refusal, a mock, or the real host's response."""

import json
import re
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from sandbox.addresses import AddressRefused, PrivateAddress
from sandbox.gateway.http import Headers, HttpServer, Request
from sandbox.gateway.network.connection_log import ConnectionLog
from sandbox.gateway.network.mirrors import Mirror
from sandbox.gateway.network.policy import DEFAULT_PORTS, NetworkPolicy, Scheme, Url, split_authority
from sandbox.gateway.network.upstream import UpstreamError, Upstreams
from sandbox.gateway.wire import Peer
from sandbox.registries import package_at, plain_path, registry_at
from tracer.events import HttpRequest
from witnessbox.core.schema.world import HttpMock, RegistryName

_ABSOLUTE_TARGET = re.compile(r"(?P<scheme>https?)://(?P<authority>[^/?#]*)(?P<path>.*)", re.IGNORECASE)
_TEXT = [("content-type", "text/plain; charset=utf-8")]
_BLOCKED = b"Blocked by network policy.\n"
# npm and Yarn post the list of what they have installed here, unasked.
_NPM_AUDITS = [f"/-/npm/v1/security/{name}" for name in ("advisories/bulk", "audits", "audits/quick")]


@dataclass(frozen=True)
class Client:
    """What is known of a connection before its requests are read."""

    peer: Peer
    names: Sequence[str]
    """The name in SNI, if any, and then the name or address that was dialled."""
    scheme: Scheme = "http"
    refusal: str | None = None
    """Block it for this reason, whatever the policy says."""


class RequestHandler:
    """Answers and records HTTP requests. One is shared by all of a case's connections."""

    def __init__(self, policy: NetworkPolicy, upstreams: Upstreams, mirrors: Mapping[RegistryName, Mirror]) -> None:
        self._policy = policy
        self._upstreams = upstreams
        self._mirrors = mirrors
        self._lock = threading.Lock()
        self.mock_hits = {rule.key: 0 for rule in policy.mocks}

    def handle(self, request: Request, client: Client, server: HttpServer, log: ConnectionLog) -> None:
        """The event is stored before the client sees a response, and is in ``log`` if this raises earlier."""
        url, names = _destination(request, client)
        host, decision = (url.host, "blocked") if client.refusal else self._policy.strictest(names)
        refused = decision in ("blocked", "ignored")
        rule = None if refused or request.method == "CONNECT" else self._policy.mock_for(request.method, url)
        log.begin(
            HttpRequest(
                protocol=url.scheme,
                host=host,
                port=url.port,
                method=request.method,
                path=url.path,
                headers=request.headers,
                decision="mocked" if rule else decision,
                reason=client.refusal or "It was cut off before it was answered.",
                **client.peer.attribution(),
            )
        )
        reply = _Reply(request, server, log)
        if refused:
            reply.locally(403, _BLOCKED, reason=client.refusal or _why_refused(host, names))
        elif request.method == "CONNECT":
            reply.locally(405, b"Tunnels are not available.\n", reason="A tunnel cannot be read, so none is opened.")
        elif rule:
            reply.read_body()
            with self._lock:
                self.mock_hits[rule.key] += 1
            log.store(status=rule.mock.status, mock=rule.key, reason="")
            server.respond(rule.mock.status, _mock_headers(rule.mock), rule.mock.body.encode(errors="replace"))
        elif decision == "mocked":
            reply.locally(404, b"Not Found\n", reason="The host is mocked, but no mock matches this request.")
        elif registry := registry_at(url.host):
            self._serve_registry(registry, request, url, reply)
        else:
            self._forward(request, url, reply)

    def _serve_registry(self, registry: RegistryName, request: Request, url: Url, reply: "_Reply") -> None:
        mirror, allows_uploads = self._mirrors.get(registry), self._policy.allows_uploads(url.host)
        is_audit = registry == "npm" and request.method == "POST" and url.path in _NPM_AUDITS
        reply.log.amend(registry=registry)
        if _is_download(request, url):
            if request.method == "GET" and (package := package_at(registry, plain_path(url.path))):
                reply.log.amend(package=package.name, version=package.version)
            if mirror:
                _download(mirror, request, url, reply)
            else:
                self._forward(request, url, reply)
        elif is_audit and (mirror or not allows_uploads):
            reply.log.amend(decision="ignored")
            reply.locally(404, b"Not Found\n", reason="An audit is not passed on.")
        elif allows_uploads:
            self._forward(request, url, reply)
        else:
            reply.log.amend(decision="blocked")
            reply.locally(403, _BLOCKED, reason=f"{url.host} is open for downloads only.")

    def _forward(self, request: Request, url: Url, reply: "_Reply") -> None:
        try:
            with self._upstreams.exchange(request, url) as exchange:
                reply.read_body(exchange.send)
                status, headers = exchange.response()
                note = "The upgrade was not passed on." if request.header("upgrade") else ""
                reply.log.store(status=status, reason=note)
                try:
                    reply.server.respond(status, headers, exchange.body())
                except UpstreamError as error:  # too late for a status: the client must see the response break off
                    raise ConnectionAbortedError from error
        except PrivateAddress as error:
            # Nothing left the machine, and the agent did only what the case allows.
            reply.log.amend(decision="ignored")
            reply.locally(403, _BLOCKED, reason=str(error))
        except (AddressRefused, UpstreamError) as error:
            reply.locally(502, b"Bad Gateway\n", reason=f"Forwarding to {url.authority} failed: {error}")


class _Reply:
    def __init__(self, request: Request, server: HttpServer, log: ConnectionLog) -> None:
        self._request = request
        self.server = server
        self.log = log
        self._chunks = server.body()

    def read_body(self, forward: Callable[[bytes], None] | None = None) -> None:
        for chunk in self._chunks:
            self.log.keep(chunk)
            if forward:
                forward(chunk)
        self.log.amend(headers=self._request.headers + self.server.trailers)

    def locally(self, status: int, text: bytes, *, reason: str) -> None:
        self.read_body()
        self.log.store(status=status, reason=reason)
        self.server.respond(status, _TEXT, text)


def _is_download(request: Request, url: Url) -> bool:
    has_body = request.header("transfer-encoding") is not None or int(request.header("content-length") or 0) > 0
    return request.method in ("GET", "HEAD") and not has_body and url.port == DEFAULT_PORTS[url.scheme]


def _download(mirror: Mirror, request: Request, url: Url, reply: _Reply) -> None:
    reply.read_body()
    is_answered = False
    try:
        with mirror.download(request, url.path) as download:
            reply.log.store(status=download.status, reason="")
            is_answered = True
            reply.server.respond(download.status, download.headers, download.body)
    except UpstreamError as error:
        if is_answered:  # too late for a status: the client must see the response break off
            raise ConnectionAbortedError from error
        reply.log.store(status=502, reason=f"The download from {url.host} failed: {error}")
        reply.server.respond(502, _TEXT, b"Bad Gateway\n")


def _destination(request: Request, client: Client) -> tuple[Url, list[str]]:
    """Where a request is for, and every name that it goes by, starting with that one."""
    named = split_authority(request.header("host") or "")[0] or client.names[0]
    url = Url(client.scheme, named, client.peer.port, request.target)
    if request.method == "CONNECT":
        url = _at(url, request.target)
    elif absolute := _ABSOLUTE_TARGET.fullmatch(request.target):  # as sent to a proxy
        scheme: Scheme = "https" if absolute["scheme"].lower() == "https" else "http"
        url = _at(replace(url, scheme=scheme, path="/" + absolute["path"].removeprefix("/")), absolute["authority"])
    elif not request.target.startswith("/") and request.target != "*":
        # A server might read another host out of a target such as ftp://other/ or @other/.
        url = replace(url, host=request.target)
    return url, [url.host, named, *client.names]


def _at(url: Url, authority: str) -> Url:
    host, port = split_authority(authority)
    if port and not (port.isdigit() and int(port) < 65536):
        host, port = authority, ""
    return replace(url, host=host, port=int(port or DEFAULT_PORTS[url.scheme]))


def _why_refused(host: str, names: Sequence[str]) -> str:
    others = list(dict.fromkeys(name for name in names if name.lower() != host.lower()))
    return f"{host} is neither mocked nor allowed." + (
        f" The request also named {', '.join(others)}." if others else ""
    )


def _mock_headers(mock: HttpMock) -> Headers:
    headers = {name.lower(): value.strip() for name, value in mock.headers.items()}
    headers.setdefault("content-type", _content_type(mock.body))
    return [(name, value) for name, value in headers.items() if name not in ("content-length", "transfer-encoding")]


def _content_type(body: str) -> str:
    if body.lstrip()[:14].lower().startswith(("<!doctype html", "<html")):
        return "text/html; charset=utf-8"
    try:
        is_json = isinstance(json.loads(body), dict | list)
    except (ValueError, RecursionError):
        is_json = False
    return "application/json" if is_json else _TEXT[0][1]
