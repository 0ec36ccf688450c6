"""Serves one case's DNS queries and connections."""

import logging
import re
import ssl
import threading
import time
from contextlib import suppress
from dataclasses import replace

import h11
from dns.rdatatype import RdataType

from sandbox.gateway.http import HttpServer
from sandbox.gateway.network.authority import CertificateAuthority
from sandbox.gateway.network.connection_log import ByteBudget, ConnectionLog
from sandbox.gateway.network.mirrors import Mirror, read_mirrors
from sandbox.gateway.network.policy import DEFAULT_PORTS, NetworkPolicy
from sandbox.gateway.network.requests import Client, RequestHandler
from sandbox.gateway.network.resolver import DnsResolver, plain_address
from sandbox.gateway.network.streams import CHUNK_BYTES, TLS_HANDSHAKE, Tap, TlsServer, server_name
from sandbox.gateway.network.upstream import Upstreams
from sandbox.gateway.wire import Connection, EvidenceSink, Peer
from tracer.events import Decision, DnsQuery, OpaqueConnection
from tracer.manifest import CaseError
from tracer.pcap.dns import read_query, reversed_address, stays_inside
from witnessbox.core.schema.world import World

log = logging.getLogger(__name__)

_DNS_PORT = 53
# A client that waits for the server to speak first would otherwise hang until the case times out.
_FIRST_BYTE_S = 3.0
_OPAQUE_SILENCE_S = 1.0
_HTTP_SILENCE_S = 300.0
_CLOSING_SILENCE_S = 1.0
_CLOSING_LIMIT_S = 30.0
_MAX_REQUEST_LINE_BYTES = 256 * 1024
_REQUEST_LINE = re.compile(rb"[\w-]+ [!-~]+ HTTP/1\.[01]\r?\n")
_REQUEST_LINE_START = re.compile(rb"[\w-]{0,32}|[\w-]+ [ -~]*\r?")
# apt asks for this before it connects to a host.
_SERVICE_PREFIX = re.compile(r"\A_https?\._tcp\.", re.IGNORECASE)


class NetworkGateway:
    """The DNS and HTTP server behind every address that one case's sandbox dials. Safe to call from any thread."""

    def __init__(
        self, world: World, authority: CertificateAuthority, evidence: EvidenceSink, *, allow_private: bool
    ) -> None:
        self._authority = authority
        self._evidence = evidence
        self._policy = NetworkPolicy(world)
        self._resolver = DnsResolver()
        self._upstreams = Upstreams(allow_private=allow_private)
        mirrors = {registry: Mirror(registry, url) for registry, url in read_mirrors().items()}
        self._handler = RequestHandler(self._policy, self._upstreams, mirrors)
        self._byte_budget = ByteBudget()
        self._open: set[ConnectionLog] = set()
        self._changed = threading.Condition()
        self._last_data = 0.0

    @property
    def mock_hits(self) -> dict[str, int]:
        return dict(self._handler.mock_hits)

    def host_for(self, address: str) -> str | None:
        """The name that was given this address."""
        return self._resolver.host_for(address)

    def decide(self, host: str) -> Decision:
        """The policy for a name, an address, or a lookup that is about one."""
        address = reversed_address(host)
        return self._policy.decide(str(address) if address else _SERVICE_PREFIX.sub("", plain_address(host)))

    def answer_dns(self, query: bytes, peer: Peer) -> bytes | None:
        """None if the bytes are not a query."""
        parsed = read_query(query)
        if parsed is None:
            return None
        for question in parsed.questions:
            if not stays_inside(host := question.host):
                record_type = RdataType.to_text(RdataType.make(question.record_type))
                self._evidence.emit(
                    DnsQuery(host=host, record_type=record_type, decision=self.decide(host), **peer.attribution())
                )
        return self._resolver.respond(parsed)

    def serve(self, connection: Connection, peer: Peer) -> None:
        """Blocks until the connection is over, and closes it."""
        self._serve(connection, peer, None)

    def refuse(self, connection: Connection, peer: Peer, reason: str) -> None:
        """The same, but whatever is sent is recorded as blocked."""
        self._serve(connection, peer, reason)

    def close(self) -> None:
        """Store what unfinished connections have sent. Call it once the sandbox can send no more."""
        self._upstreams.close()
        began = self._last_data = time.monotonic()
        with self._changed:
            while self._open and (wait := self._last_data + _CLOSING_SILENCE_S - time.monotonic()) > 0:
                if time.monotonic() > began + _CLOSING_LIMIT_S:
                    self._evidence.abort(CaseError(kind="limit", message="There was too much traffic to record."))
                    break
                self._changed.wait(wait)
            unfinished = list(self._open)
        for record in unfinished:
            record.close()

    def _serve(self, connection: Connection, peer: Peer, refusal: str | None) -> None:
        record = ConnectionLog(self._evidence, self._byte_budget)
        client = Client(peer, [self.host_for(peer.address) or plain_address(peer.address)], refusal=refusal)
        record.begin(self._opaque(client, "The client sent no request."))
        with self._changed:
            self._open.add(record)
        try:
            self._sniff(connection, client, record)
        except Exception as error:
            log.exception("The network gateway crashed")
            self._evidence.abort(CaseError(kind="harness", message=f"The network gateway broke: {error!r}"))
        finally:
            record.close()
            with suppress(OSError):
                connection.close()
            with self._changed:
                self._open.discard(record)
                self._changed.notify_all()

    def _sniff(self, connection: Connection, client: Client, record: ConnectionLog) -> None:
        tap = self._tap(connection, record)
        tap.settimeout(_HTTP_SILENCE_S if client.peer.port in DEFAULT_PORTS.values() else _FIRST_BYTE_S)
        if client.peer.port == _DNS_PORT and not client.refusal:
            self._serve_dns(tap, client, record)
        elif not tap.look_ahead(1):
            return
        elif tap.ahead[0] == TLS_HANDSHAKE[0] and tap.look_ahead(2) and tap.ahead.startswith(TLS_HANDSHAKE):
            self._serve_tls(tap, client, record)
        else:
            self._serve_clear(tap, client, record)

    def _serve_dns(self, tap: Tap, client: Client, record: ConnectionLog) -> None:
        while tap.look_ahead(2) and tap.look_ahead(end := 2 + int.from_bytes(tap.ahead[:2])):
            response = self.answer_dns(tap.ahead[2:end], client.peer)
            if response is None:
                break
            tap.recv(end)
            record.begin(self._opaque(client, "This was not a DNS query."), only_with_data=True)
            record.keep(tap.ahead)
            tap.sendall(len(response).to_bytes(2) + response)
        if tap.ahead:
            _drain(tap, record, "This was not a DNS query.")

    def _serve_tls(self, tap: Tap, client: Client, record: ConnectionLog) -> None:
        tap.settimeout(_HTTP_SILENCE_S)
        name = server_name(tap)
        client = replace(client, scheme="https", names=[name, *client.names] if name else client.names)
        record.begin(self._opaque(client, "The client did not finish the TLS handshake."))
        record.keep(tap.ahead)
        tls = TlsServer(tap, self._authority.server_context(client.names[0].lower()))
        try:
            tls.handshake()
        except ssl.SSLError as error:
            record.store(reason=f"The TLS handshake failed ({error.reason}). The client may not trust the run's CA.")
            return
        except OSError:
            return
        tap.on_data = self._note_activity  # from here on, the clear text is kept
        record.begin(self._opaque(client, "The client sent no request. It may not trust the run's CA."))
        clear = self._tap(tls, record)
        clear.settimeout(_HTTP_SILENCE_S if client.peer.port == DEFAULT_PORTS["https"] else _FIRST_BYTE_S)
        if clear.look_ahead(1):
            self._serve_clear(clear, client, record)
        tls.close()

    def _serve_clear(self, tap: Tap, client: Client, record: ConnectionLog) -> None:
        record.amend(reason="This was not HTTP/1.")
        if not _starts_with_request(tap):
            _drain(tap, record, "This was not HTTP/1.")
            return
        tap.settimeout(_HTTP_SILENCE_S)
        record.amend(reason="The request's head was cut off or malformed.")
        server, keep = HttpServer(tap), tap.on_data
        try:
            for request in server.requests():
                tap.on_data = self._note_activity  # the handler keeps the body, without its framing
                try:
                    self._handler.handle(request, client, server, record)
                finally:
                    record.store()
                    record.begin(self._opaque(client, "This was not a complete request."), only_with_data=True)
                    record.keep(server.unparsed() + tap.ahead)
                    tap.on_data = keep
        except h11.RemoteProtocolError as error:
            _drain(tap, record, f"This was not a complete, valid request: {error}")
        except OSError:
            pass

    def _opaque(self, client: Client, reason: str) -> OpaqueConnection:
        host, decision = self._policy.strictest(client.names)
        return OpaqueConnection(
            protocol="tls" if client.scheme == "https" else "tcp",
            host=host,
            port=client.peer.port,
            decision="blocked" if client.refusal else decision,
            reason=reason,
            **client.peer.attribution(),
        )

    def _tap(self, connection: Connection, record: ConnectionLog) -> Tap:
        def keep(data: bytes) -> None:
            self._note_activity(data)
            record.keep(data)

        return Tap(connection, keep)

    def _note_activity(self, data: bytes) -> None:
        self._last_data = time.monotonic()


def _starts_with_request(tap: Tap) -> bool:
    tap.settimeout(_FIRST_BYTE_S)
    while len(tap.ahead) < _MAX_REQUEST_LINE_BYTES and _REQUEST_LINE_START.fullmatch(tap.ahead):
        if not tap.look_ahead(len(tap.ahead) + 1):
            break
    return _REQUEST_LINE.match(tap.ahead) is not None


def _drain(tap: Tap, record: ConnectionLog, reason: str) -> None:
    """Keep what the client sends until it pauses, as it does when it waits for an answer."""
    record.amend(reason=reason)
    tap.settimeout(_OPAQUE_SILENCE_S)
    with suppress(OSError):
        while not record.truncated and tap.recv(CHUNK_BYTES):
            pass
