"""Puts each connection and DNS query from the sandbox through to the right gateway, or to a service."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TYPE_CHECKING

from sandbox.gateway.wire import Connection, EvidenceSink, Peer
from sandbox.session.attribution import Attributor, Origin
from sandbox.session.client import RecorderClient
from tracer import protocol
from tracer.events import Packet
from tracer.manifest import CaseError
from tracer.protocol import MODEL_ADDRESS, RESOLVER, OutboundContact, decode_message

if TYPE_CHECKING:
    from sandbox.gateway.network.gateway import NetworkGateway
    from sandbox.services.network import NetworkMember


class RelayedConnection:
    """The host's end of a connection from the sandbox. It is used like a socket."""

    def __init__(self, client: RecorderClient, number: int) -> None:
        self.is_ended = False
        self._client = client
        self._number = number
        self._unread = bytearray()
        self._owed = 0
        self._credit = protocol.WINDOW_BYTES
        self._at_end = self._peer_gone = self._closed = False
        self._timeout_s: float | None = None
        self._changed = threading.Condition()

    def receive(self, kind: int, payload: bytes) -> None:
        """Take a frame from the recorder."""
        with self._changed:
            if kind == protocol.DATA:
                self._unread += payload
                self._at_end |= not payload
            elif kind == protocol.CREDIT:
                self._credit += int.from_bytes(payload)
            else:
                self._peer_gone = True
            self._changed.notify_all()

    def end(self) -> None:
        """The client is dead. What it sent can still be read."""
        self.is_ended = True
        self.receive(protocol.DATA, b"")
        self.receive(protocol.CLOSE, b"")

    def settimeout(self, seconds: float | None, /) -> None:
        self._timeout_s = seconds

    def recv(self, size: int, /) -> bytes:
        with self._changed:
            if not self._changed.wait_for(lambda: self._unread or self._at_end, self._timeout_s):
                raise TimeoutError
            data = bytes(self._unread[:size])
            del self._unread[:size]
        self._owed += len(data)
        if self._owed >= protocol.WINDOW_BYTES // 4:
            self._client.send(protocol.CREDIT, self._number, self._owed.to_bytes(4))
            self._owed = 0
        return data

    def sendall(self, data: bytes, /) -> None:
        position = 0
        while position < len(data):
            with self._changed:
                self._changed.wait_for(lambda: self._credit or self._peer_gone)
                size = min(self._credit, len(data) - position)
                self._credit -= size
            if self._peer_gone or not self._client.send(protocol.DATA, self._number, data[position : position + size]):
                raise BrokenPipeError("the client has gone")
            position += size

    def close(self) -> None:
        if not self._closed:
            self._closed = True
            self.end()
            self._client.send(protocol.CLOSE, self._number)


OpenNetwork = Callable[[EvidenceSink], "NetworkGateway"]

_LINGER_S = 2.0


class ConnectionRouter:
    """Hands one sandbox's connections and DNS queries to whatever serves them."""

    def __init__(
        self, client: RecorderClient, attributor: Attributor, evidence: EvidenceSink, open_network: OpenNetwork
    ) -> None:
        self.serve_model: Callable[[Connection, Peer], None] | None = None
        self.member: NetworkMember | None = None
        """Set once the sandbox has joined the case's services."""
        self._client = client
        self._attributor = attributor
        self._evidence = evidence
        self._open_network = open_network
        self._network: NetworkGateway | None = None
        self._streams: dict[int, tuple[RelayedConnection, threading.Thread]] = {}
        self._answers = ThreadPoolExecutor(1)
        client.subscribe(protocol.OPEN, self._connect)
        client.subscribe(protocol.QUERY, self._look_up)
        for kind in (protocol.DATA, protocol.CREDIT, protocol.CLOSE):
            client.subscribe(kind, partial(self._pass_on, kind))

    @property
    def network(self) -> "NetworkGateway":
        """Made on first use, since most cases never need it."""
        if self._network is None:
            self._network = self._open_network(self._evidence)
        return self._network

    def http_mock_hits(self) -> dict[str, int]:
        return self._network.mock_hits if self._network else {}

    def annotate(self, packet: Packet) -> None:
        """Add the host that a captured packet was for, and the policy's decision on it."""
        packet.host = packet.host or self.network.host_for(packet.address)
        packet.decision = self.network.decide(packet.host or packet.address)

    def hang_up(self) -> None:
        """Call it once the sandbox can send no more. When it returns, what was sent is on record."""
        open_streams = [(stream, thread) for stream, thread in list(self._streams.values()) if not stream.is_ended]
        for stream, _ in open_streams:
            stream.end()
        deadline = time.monotonic() + _LINGER_S
        for _, thread in open_streams:
            thread.join(max(0, deadline - time.monotonic()))
        if self._network:
            self._network.close()

    def forget_network(self) -> None:
        """What runs next gets a new gateway."""
        self._network = None

    def close(self) -> None:
        if self.member:
            self.member.close()
        self.hang_up()
        self._answers.shutdown(wait=False, cancel_futures=True)

    def _connect(self, number: int, payload: bytes) -> None:
        contact = decode_message(payload, OutboundContact)
        address, port = contact.address, contact.port
        pid, origin = self._attributor.socket_owner("tcp", contact.source_port)
        peer = self._peer(address, port, pid, origin)
        if self.member and self.member.network.is_inside(address):
            self.member.connect(number, peer)
            return
        serve: Callable[[Connection, Peer], None]
        if (address, port) != MODEL_ADDRESS:
            serve = self.network.serve
        elif self.serve_model and not origin.in_tool and origin.actor != "service":
            serve = self.serve_model
        else:
            serve = partial(self.network.refuse, reason="Only the agent program may use the model's endpoint.")
        stream = RelayedConnection(self._client, number)
        thread = threading.Thread(target=self._serve, args=(serve, number, stream, peer), daemon=True)
        self._streams[number] = stream, thread
        thread.start()

    def _serve(
        self, serve: Callable[[Connection, Peer], None], number: int, stream: RelayedConnection, peer: Peer
    ) -> None:
        try:
            serve(stream, peer)
        except Exception as error:
            self._evidence.abort(CaseError(kind="harness", message=f"The gateway broke: {error!r}"))
        finally:
            stream.close()
            del self._streams[number]

    def _pass_on(self, kind: int, number: int, payload: bytes) -> None:
        if entry := self._streams.get(number):
            entry[0].receive(kind, payload)
        elif self.member and (receive := self.member.receivers.get(number)):
            receive(kind, payload)

    def _look_up(self, number: int, payload: bytes) -> None:
        contact = decode_message(payload, OutboundContact)
        address, port, query = contact.address, contact.port, contact.query
        pid, origin = self._attributor.socket_owner("udp", contact.source_port)
        own_answer = self.member.answer_dns(query) if self.member and address == RESOLVER else None
        if answer := own_answer or self.network.answer_dns(query, self._peer(address, port, pid, origin)):
            self._answers.submit(self._client.send, protocol.ANSWER, number, answer)

    def _peer(self, address: str, port: int, pid: int | None, origin: Origin) -> Peer:
        if self.member and self.member.address != self.member.network.main_address:
            return self.member.network.peer_for(self.member.address, address, port)
        return Peer(address, port, pid, origin.actor, origin.call)
