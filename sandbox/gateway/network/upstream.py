"""Forwards a request to an allowed host. It is rebuilt from its parsed parts, so only what was recorded is sent."""

import socket
import ssl
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property

import h11

from sandbox.addresses import public_addresses
from sandbox.gateway.http import Headers, Request, decoded
from sandbox.gateway.network.policy import Url
from sandbox.gateway.network.proxy import open_tunnel, proxy_for
from sandbox.gateway.network.streams import CHUNK_BYTES

_CONNECT_TIMEOUT_S = 15
_SILENCE_TIMEOUT_S = 300
# Dropping Upgrade keeps the connection to HTTP, which is all that the gateway can read.
_HOP_BY_HOP = frozenset(
    [
        "alt-svc",
        "connection",
        "expect",
        "host",
        "http2-settings",
        "keep-alive",
        "proxy-authorization",
        "proxy-connection",
        "te",
        "trailer",
        "upgrade",
    ]
)


class UpstreamError(Exception):
    """The allowed host could not be reached, or its reply was broken."""


class UpstreamExchange:
    """One request to a real host, and its response."""

    def __init__(self, connection: socket.socket, request: Request, url: Url) -> None:
        self._connection = connection
        self._http = h11.Connection(h11.CLIENT)
        self._listening = True
        headers = [("host", url.authority), *_end_to_end(request.headers), ("connection", "close")]
        raw = [(name.encode("latin-1"), value.encode("latin-1")) for name, value in headers]
        self._send(h11.Request(method=request.method, target=url.path, headers=raw))

    def send(self, chunk: bytes) -> None:
        self._send(h11.Data(data=chunk))

    def response(self) -> tuple[int, Headers]:
        self._send(h11.EndOfMessage())
        while not isinstance(head := self._next_event(), h11.Response):
            if not isinstance(head, h11.InformationalResponse):
                raise UpstreamError("it closed the connection without a response")
        return head.status_code, _end_to_end(decoded(head.headers))

    def body(self) -> Iterator[bytes]:
        while isinstance(event := self._next_event(), h11.Data):
            yield bytes(event.data)

    def _send(self, event: h11.Event) -> None:
        data = self._http.send(event)
        try:
            if data and self._listening:
                self._connection.sendall(data)
        except OSError:  # a server may answer early, with 401 or 413, and stop reading
            self._listening = False

    def _next_event(self) -> object:
        try:
            while (event := self._http.next_event()) is h11.NEED_DATA:
                self._http.receive_data(self._connection.recv(CHUNK_BYTES))
        except (OSError, h11.RemoteProtocolError) as error:
            raise UpstreamError(str(error)) from error
        return event


class Upstreams:
    """A case's connections to real hosts."""

    def __init__(self, *, allow_private: bool) -> None:
        self._allow_private = allow_private
        self._open: set[socket.socket] = set()
        self._closed = False
        self._lock = threading.Lock()

    @contextmanager
    def exchange(self, request: Request, url: Url) -> Iterator[UpstreamExchange]:
        """Raises ``AddressRefused`` or ``UpstreamError`` before any of the request is sent."""
        with self._connect(url) as connection:
            with self._lock:
                if self._closed:
                    raise UpstreamError("the case had ended")
                self._open.add(connection)
            try:
                yield UpstreamExchange(connection, request, url)
            finally:
                with self._lock:
                    self._open.discard(connection)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for connection in self._open:
                with suppress(OSError):
                    # SSLSocket.shutdown would turn encryption off under a thread that is still sending.
                    socket.socket.shutdown(connection, socket.SHUT_RDWR)

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        return ssl.create_default_context()

    def _addresses(self, url: Url, proxy: str | None) -> list[str]:
        """A proxy gets a name to resolve only if any address will do, since we cannot see what it finds."""
        if proxy and self._allow_private:
            return [url.host]
        return public_addresses(url.host, url.port, allow_private=self._allow_private)

    def _connect(self, url: Url) -> socket.socket:
        failure, proxy = "the case had ended", proxy_for(url)
        for address in () if self._closed else self._addresses(url, proxy):
            try:
                if proxy:
                    connection = open_tunnel(proxy, address, url.port, _CONNECT_TIMEOUT_S)
                else:
                    connection = socket.create_connection((address, url.port), _CONNECT_TIMEOUT_S)
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                if url.scheme == "https":
                    connection = self._tls.wrap_socket(connection, server_hostname=url.host)
            except OSError as error:
                failure = str(error)
            else:
                connection.settimeout(_SILENCE_TIMEOUT_S)
                return connection
        raise UpstreamError(failure)


def _end_to_end(headers: Headers) -> Headers:
    # With both framing headers, two servers can disagree on where a message ends and the next begins.
    chunked = any(name == "transfer-encoding" for name, _ in headers)
    return [(n, v) for n, v in headers if n not in _HOP_BY_HOP and not (chunked and n == "content-length")]
