"""The server side of HTTP/1.1 over a sandbox connection, on h11."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from http import HTTPStatus

import h11

from sandbox.gateway.wire import Connection

Headers = list[tuple[str, str]]

_MAX_HEAD_BYTES = 256 * 1024
_PHRASES = {status.value: status.phrase for status in HTTPStatus}


@dataclass(frozen=True)
class Request:
    """The head of an HTTP request."""

    method: str
    target: str
    headers: Headers
    """Names are in lower case."""

    def header(self, name: str) -> str | None:
        return next((value for key, value in self.headers if key == name), None)


def decoded(headers: Iterable[tuple[bytes, bytes]]) -> Headers:
    return [(name.decode("latin-1"), value.decode("latin-1")) for name, value in headers]


class HttpServer:
    """The HTTP/1.1 server for one connection.

    Reading raises ``h11.RemoteProtocolError`` on bytes that are not HTTP, and ``OSError`` on a dead connection.
    """

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._http = h11.Connection(h11.SERVER, max_incomplete_event_size=_MAX_HEAD_BYTES)
        self._method = ""
        self.trailers: Headers = []
        """The headers that followed the last body that was read to its end."""

    def requests(self) -> Iterator[Request]:
        """Each request's head. The connection is reused only if the caller reads the body and responds."""
        while isinstance(head := self._next_event(), h11.Request):
            self._method = head.method.decode("latin-1")
            yield Request(self._method, head.target.decode("latin-1"), decoded(head.headers))
            if (self._http.our_state, self._http.their_state) != (h11.DONE, h11.DONE):
                return
            self._http.start_next_cycle()

    def body(self) -> Iterator[bytes]:
        if self._http.they_are_waiting_for_100_continue:
            self._send(h11.InformationalResponse(status_code=100, headers=[]))
        while isinstance(event := self._next_event(), h11.Data):
            yield bytes(event.data)
        self.trailers = decoded(event.headers) if isinstance(event, h11.EndOfMessage) else []

    def respond(self, status: int, headers: Headers, body: bytes | Iterable[bytes]) -> None:
        """Send a whole body with its length, or stream one in chunks."""
        if isinstance(body, bytes):
            headers, body = [*headers, ("content-length", str(len(body)))], [body]
        raw = [(name.encode("latin-1"), value.encode("latin-1")) for name, value in headers]
        self._send(h11.Response(status_code=status, headers=raw, reason=_PHRASES.get(status, "")))
        if self._method != "HEAD" and status not in (204, 304):
            for chunk in body:
                self._send(h11.Data(data=chunk))
        self._send(h11.EndOfMessage())

    def unparsed(self) -> bytes:
        """What has been received beyond the last head or piece of body."""
        return self._http.trailing_data[0]

    def _next_event(self) -> object:
        while (event := self._http.next_event()) is h11.NEED_DATA:
            self._http.receive_data(self._connection.recv(65536))
        return event

    def _send(self, event: h11.Event) -> None:
        if data := self._http.send(event):
            self._connection.sendall(data)
