"""Reads a connection to a service without taking part in it: HTTP as requests, and anything else as bytes."""

import re
import threading
from contextlib import suppress
from typing import Any

import h11

from sandbox.gateway.http import decoded
from sandbox.gateway.network.connection_log import ByteBudget, ConnectionLog
from sandbox.gateway.network.streams import TLS_HANDSHAKE
from sandbox.gateway.wire import EvidenceSink, Peer
from tracer.events import HttpRequest, OpaqueConnection

_MAX_HEAD_BYTES = 256 * 1024
_REQUEST_LINE = re.compile(rb"\s*([A-Za-z-]+)[ \t]+(\S+)[ \t]+HTTP/1\.\d[ \t]*\r?\n")
_STATUS_LINE = re.compile(rb"(?:HTTP/1\.\d 10[023] [^\0]*?\r\n\r\n)*HTTP/1\.\d (101|[2-5]\d\d)")
_SCHEME_AND_HOST = re.compile(r"\Ahttps?://[^/?#]*/?", re.IGNORECASE)


class RequestLog:
    """The events of one connection. They name the service, whatever alias or Host header the client used."""

    def __init__(self, evidence: EvidenceSink, byte_budget: ByteBudget, service: str, peer: Peer, local: bool) -> None:
        self.time = 0.0
        """When the next bytes were sent, if that is not now."""
        self._log = ConnectionLog(evidence, byte_budget)
        self._fields: dict[str, Any] = {"host": service, "port": peer.port, "decision": "allowed", **peer.attribution()}
        self._fields |= {"service": service, "local": local}
        self._head = b""
        self._parser: h11.Connection | None = None
        """Set while a request's body is being read."""
        self._is_opaque = self._is_open = self._is_answered = False
        self._lock = threading.Lock()

    def sent(self, data: bytes) -> None:
        """What the client sent."""
        with self._lock:
            while data:
                if self._is_opaque:
                    self._log.keep(data)
                    return
                data = self._read_body(data) if self._parser else self._read_head(data)

    def answered(self, data: bytes) -> None:
        """What the service sent, of which only a status is kept."""
        with self._lock:
            if self._is_open and not self._is_answered and (status := _STATUS_LINE.match(data)):
                self._log.amend(status=int(status[1]))
                self._is_answered = True
                if not self._parser and not self._is_opaque:
                    self._store()

    def lose_rest(self) -> None:
        """Some of what the client sent is missing, so what follows cannot be read."""
        with self._lock:
            self._give_up()
            self._log.truncated = True

    def close(self) -> None:
        with self._lock:
            if self._head.strip():
                self._give_up()
            self._log.close()
            self._is_opaque = True

    def _read_head(self, data: bytes) -> bytes:
        """Returns the bytes that follow the head."""
        self._head += data
        is_request = _REQUEST_LINE.match(self._head) or b"\n" not in self._head.lstrip()
        if is_request and len(self._head) <= _MAX_HEAD_BYTES:
            parser = h11.Connection(h11.SERVER, max_incomplete_event_size=_MAX_HEAD_BYTES)
            if not (head := self._head.lstrip()):
                return b""
            parser.receive_data(head)
            with suppress(h11.RemoteProtocolError):
                if isinstance(request := parser.next_event(), h11.Request):
                    self._begin(request.method, request.target, headers=decoded(request.headers))
                    self._head, self._parser = b"", parser
                    return self._read_body(b"")
                return b""
        self._give_up()
        return b""

    def _read_body(self, data: bytes) -> bytes:
        """Returns the bytes that follow the body."""
        assert self._parser is not None
        if data:
            self._parser.receive_data(data)
        try:
            while isinstance(event := self._parser.next_event(), h11.Data):
                self._log.keep(bytes(event.data))
        except h11.RemoteProtocolError:
            self._log.keep(data or self._parser.trailing_data[0])
            self._give_up()
            return b""
        if not isinstance(event, h11.EndOfMessage):
            return b""
        self._log.keep("".join(f"\n{name}: {value}" for name, value in decoded(event.headers)).encode("latin-1"))
        rest, self._parser = self._parser.trailing_data[0], None
        if self._is_answered:
            self._store()
        return rest

    def _give_up(self) -> None:
        """Keep the rest as bytes. A server may well act on a request that is not valid, so it is still named."""
        if self._parser:
            self._log.amend(reason="The rest of the connection is kept as it came.")
        elif line := _REQUEST_LINE.match(self._head):
            self._begin(line[1], line[2], reason="This was not valid HTTP. The body holds the rest of the connection.")
        elif not self._is_opaque:
            self._store()
            protocol = "tls" if self._head.startswith(TLS_HANDSHAKE) else "tcp"
            self._log.begin(OpaqueConnection(protocol=protocol, time=self.time, **self._fields))
        self._log.keep(self._head)
        self._head, self._parser, self._is_opaque = b"", None, True

    def _begin(self, method: bytes, target: bytes, **more: Any) -> None:
        self._store()
        path = _SCHEME_AND_HOST.sub("/", target.decode("latin-1"))
        fields = {"method": method.decode("latin-1"), "path": path, "time": self.time, **self._fields, **more}
        self._log.begin(HttpRequest(protocol="http", **fields))
        self._is_open, self._is_answered = True, False

    def _store(self) -> None:
        self._log.store()
        self._is_open = False
