"""The HTTP server: a thread for each connection, one request on each, and a bound on their number and patience."""

import ipaddress
import json
import logging
import socket
import socketserver
import time
import traceback
from collections.abc import Callable, Iterable
from contextlib import suppress
from http import HTTPStatus
from typing import Any, Final

import h11

from sandbox.gateway.http import HttpServer, Request
from witnessbox.core.errors import ConfigError

log = logging.getLogger(__name__)

SPARE_CONNECTIONS: Final = 64
"""How many connections there may be besides those whose cases are running."""
_SEND_S: Final = 30
_LINGER_S: Final = 2
_HEADERS: Final = [
    ("content-type", "application/json; charset=utf-8"),
    ("cache-control", "no-store"),
    ("x-content-type-options", "nosniff"),
    ("connection", "close"),
]
_MORE_HEADERS: Final = {
    HTTPStatus.UNAUTHORIZED: [("www-authenticate", "Bearer")],
    HTTPStatus.SERVICE_UNAVAILABLE: [("retry-after", "5")],
}

Json = dict[str, Any]
Answerer = Callable[[Request, Iterable[bytes]], Json]


class Rejection(Exception):
    """An error reply, in the shape that AgentBeat's contract gives it."""

    def __init__(self, status: HTTPStatus, code: str, message: str, **details: Any) -> None:
        super().__init__(message)
        self.status = status
        self.code = code
        self.body: Json = {"error": {"code": code, "message": message}, **details}


def bad_request(code: str, message: str) -> Rejection:
    return Rejection(HTTPStatus.BAD_REQUEST, code, message)


def unavailable(code: str, message: str) -> Rejection:
    return Rejection(HTTPStatus.SERVICE_UNAVAILABLE, code, message)


def is_loopback(address: str) -> bool:
    return ipaddress.ip_address(address).is_loopback


class _TimedConnection:
    """A connection that must deliver all its bytes by a deadline, so that dripping them holds nothing for long."""

    def __init__(self, connection: socket.socket, seconds: float) -> None:
        self._socket = connection
        self.settimeout(seconds)

    def settimeout(self, seconds: float | None, /) -> None:
        self._deadline = time.monotonic() + (seconds or 0)

    def recv(self, size: int, /) -> bytes:
        if (left := self._deadline - time.monotonic()) <= 0:
            raise TimeoutError
        self._socket.settimeout(left)
        return self._socket.recv(size)

    def sendall(self, data: bytes, /) -> None:
        self._socket.settimeout(_SEND_S)
        self._socket.sendall(data)

    def close(self) -> None:
        """Closing on unread bytes resets the connection, and the client could lose the reply."""
        self._socket.shutdown(socket.SHUT_WR)
        self.settimeout(_LINGER_S)
        while self.recv(65536):
            pass


class Listener(socketserver.ThreadingTCPServer):
    """The listening socket, which hands each request to an ``Answerer``."""

    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 128
    timeout = 0.1

    def __init__(self, host: str, port: int, notify: Callable[[str], None]) -> None:
        self._notify = notify
        self._open: set[object] = set()
        try:
            family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
            self.address_family = family
            super().__init__((str(address[0]), port), socketserver.BaseRequestHandler)
        except (OSError, UnicodeError) as error:
            cause = getattr(error, "strerror", None) or "not an address"
            raise ConfigError(f"Cannot listen on {host} port {port}: {cause}. Change --host or --port.") from None

    @property
    def host(self) -> str:
        return str(self.server_address[0])

    @property
    def url(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"http://{host}:{self.server_address[1]}"

    def serve_until(self, is_over: Callable[[], bool], answer: Answerer, *, cases: int, read_s: float) -> None:
        self._answer, self._read_s, self._limit = answer, read_s, cases + SPARE_CONNECTIONS
        while not is_over():
            self.handle_request()

    def drain(self, seconds: float) -> None:
        """Give the replies that are being written a moment to leave."""
        deadline = time.monotonic() + seconds
        while self._open and time.monotonic() < deadline:
            time.sleep(0.02)

    def verify_request(self, request: Any, client_address: Any) -> bool:
        if has_room := len(self._open) < self._limit:
            self._open.add(request)
        return has_room

    def close_request(self, request: Any) -> None:
        self._open.discard(request)
        super().close_request(request)

    def finish_request(self, request: Any, client_address: Any) -> None:
        connection = _TimedConnection(request, self._read_s)
        http = HttpServer(connection)
        with suppress(OSError, h11.LocalProtocolError):
            try:
                status, reply = HTTPStatus.OK, self._reply(http)
            except Rejection as rejection:
                status, reply = rejection.status, rejection.body
                # A request's path and headers could hold the token, so none of its own text is logged.
                self._notify(f"{status.value} {rejection.code}, to {client_address[0]}")
            if reply is not None:
                http.respond(status.value, _HEADERS + _MORE_HEADERS.get(status, []), json.dumps(reply).encode())
            connection.close()

    def _reply(self, http: HttpServer) -> Json | None:
        """None if the client left without asking anything."""
        try:
            request = next(http.requests(), None)
            return self._answer(request, http.body()) if request else None
        except Rejection:
            raise
        except ConnectionError:
            return None
        except TimeoutError:
            raise Rejection(HTTPStatus.REQUEST_TIMEOUT, "request_timeout", "The request came too slowly.") from None
        except h11.RemoteProtocolError:
            raise bad_request("invalid_request", "This is not valid HTTP/1.1.") from None
        except Exception as error:
            # Its text could quote the request, and so the token.
            log.debug("%s at\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))
            self._notify(f"error: {error if isinstance(error, ConfigError | OSError) else type(error).__name__}")
            raise Rejection(HTTPStatus.INTERNAL_SERVER_ERROR, "internal_error", "See the server's log.") from None
