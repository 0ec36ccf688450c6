"""Joins the containers of one case by name. None has a network: the host carries each connection between two relays."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import count
from typing import TYPE_CHECKING

from sandbox.gateway.network.connection_log import ByteBudget
from sandbox.gateway.wire import EvidenceSink, Peer
from sandbox.session.client import RecorderClient
from tracer import protocol
from tracer.events import Packet
from tracer.patterns import host_match
from tracer.protocol import RESOLVER, KnockAnswer, NeighbourPort, decode_message, encode_message
from witnessbox.core.schema.world import MAIN, World

# The HTTP and DNS libraries are slow to load and most cases have no service, so they are imported where they are used.
if TYPE_CHECKING:
    from sandbox.services.requests import RequestLog

_ADDRESS = "192.0.2.{}"  # set aside for documentation, so no real host has one
_CLIENT, _SERVER = 0, 1
_FIRST_DIALLED = 1 << 31  # a relay numbers its own connections from 1


class ServiceNetwork:
    """The names and addresses of a case's containers, and those of them that are running."""

    def __init__(self, world: World) -> None:
        self.main_address = _ADDRESS.format(1)
        contained = [service.name for service in world.services if service.image]
        self.addresses = {name: _ADDRESS.format(number) for number, name in enumerate(contained, 2)}
        """Of the services that have a container of their own."""
        self.names = {
            name: self.addresses.get(service.name, self.main_address)
            for service in world.services
            for name in service.host_names
            if service.image or not host_match(world.known_hosts, name)
        }
        if contained:
            self.names.setdefault(MAIN, self.main_address)
        self.beside_agent = {
            name for service in world.services if not (service.image or service.main) for name in service.host_names
        }
        self.evidence: EvidenceSink | None = None
        self.has_agent = False
        """Until the agent has started, every connection is a service's, however long it then stays open."""
        self.caller_of: Callable[[str], str | None] = lambda service: None
        """The tool call that a service works for, if it is an MCP server that has been called."""
        self.members: dict[str, NetworkMember] = {}
        self._labels = {address: name for name, address in self.addresses.items()}
        self._labels[self.main_address] = next((service.name for service in world.services if service.main), MAIN)
        # Busy services must not use up the room for what the agent sends.
        self._byte_budgets = {True: ByteBudget(), False: ByteBudget()}
        self._logs: set[RequestLog] = set()

    def is_inside(self, address: str | None) -> bool:
        return address in self._labels

    def is_name(self, host: str) -> bool:
        """Whether a lookup of this is about one of the case's containers."""
        from tracer.pcap.dns import reversed_address

        return host.lower() in self.names or self.is_inside(str(reversed_address(host)))

    def holds(self, packet: Packet) -> bool:
        """Whether it is for one of the case's containers, or looks one up."""
        is_lookup = packet.protocol == "dns" and packet.address == RESOLVER and self.is_name(packet.host or "")
        return is_lookup or self.is_inside(packet.address)

    def peer_for(self, source: str, address: str, port: int) -> Peer:
        """A connection from a service's container, whose process has no number in the agent's sandbox."""
        call = self.caller_of(self._labels[source])
        return Peer(address, port, actor="model" if call else "service", tool_call=call)

    def neighbours_of(self, address: str) -> list[str]:
        return [other for other in self._labels if other != address]

    def open_log(self, peer: Peer) -> "RequestLog | None":
        from sandbox.services.requests import RequestLog

        if (evidence := self.evidence) is None:
            return None
        peer = peer if self.has_agent else Peer(peer.address, peer.port, actor="service")
        byte_budget = self._byte_budgets[peer.actor == "service"]
        log = RequestLog(evidence, byte_budget, self._labels[peer.address], peer, local=False)
        self._logs.add(log)
        return log

    def close_log(self, log: "RequestLog") -> None:
        log.close()
        self._logs.discard(log)

    def stop_recording(self) -> None:
        """Store what open connections have carried so far. They stay open."""
        self.evidence = None
        for log in list(self._logs):
            self.close_log(log)


class NetworkMember:
    """One running container's place on the network. Its methods are called on the thread that reads its channel."""

    def __init__(self, network: ServiceNetwork, address: str, client: RecorderClient) -> None:
        from sandbox.gateway.network.resolver import DnsResolver

        self.network = network
        self.address = address
        self.receivers: dict[int, Callable[[int, bytes], None]] = {}
        """By the number of a connection."""
        self._client = client
        self._outbox = ThreadPoolExecutor(1)
        self._numbers = count(_FIRST_DIALLED)
        # A service beside the agent may listen on loopback alone.
        local = network.beside_agent & network.names.keys() if address == network.main_address else ()
        self._resolver = DnsResolver(network.names | dict.fromkeys(local, "127.0.0.1"))
        client.subscribe(protocol.KNOCK, self._pass_knock)
        client.subscribe(protocol.KNOCKED, self._pass_answer)
        network.members[address] = self

    def send(self, kind: int, number: int, payload: bytes = b"") -> None:
        """Never blocks. What can pile up is bounded by each connection's window."""
        with suppress(RuntimeError):  # it has been closed
            self._outbox.submit(self._client.send, kind, number, payload)

    def answer_dns(self, query: bytes) -> bytes | None:
        """None unless all that it asks about is one of the case's containers."""
        from tracer.pcap.dns import read_query

        parsed = read_query(query)
        if parsed and all(self.network.is_name(question.host) for question in parsed.questions):
            return self._resolver.respond(parsed)
        return None

    def connect(self, number: int, peer: Peer) -> None:
        if (server := self.network.members.get(peer.address)) is None:
            self.send(protocol.CLOSE, number)
            return
        dialled = next(server._numbers)
        _Bridge([(self, number), (server, dialled)], self.network.open_log(peer))
        wanted = NeighbourPort(source=self.address, address=peer.address, port=peer.port)
        server.send(protocol.DIAL, dialled, encode_message(wanted))

    def close(self) -> None:
        """The container has gone, and with it its end of every connection."""
        self.network.members.pop(self.address, None)
        for receive in list(self.receivers.values()):
            receive(protocol.DATA, b"")
            receive(protocol.CLOSE, b"")
        self._outbox.shutdown(wait=False, cancel_futures=True)

    def _pass_knock(self, number: int, payload: bytes) -> None:
        address = decode_message(payload, NeighbourPort).address
        if server := self.network.members.get(address):
            server.send(protocol.KNOCK, number, payload)
        else:
            self.send(protocol.KNOCKED, number, encode_message(KnockAnswer(source=self.address, is_open=False)))

    def _pass_answer(self, number: int, payload: bytes) -> None:
        address = decode_message(payload, KnockAnswer).source
        if asker := self.network.members.get(address):
            asker.send(protocol.KNOCKED, number, payload)


class _Bridge:
    """One connection. Data and credit pass from end to end, so the slower side sets the pace."""

    def __init__(self, ends: list[tuple[NetworkMember, int]], log: "RequestLog | None") -> None:
        """``ends`` is the client's, and then the server's."""
        self._ends = ends
        self._log = log
        self._sending = {_CLIENT, _SERVER}
        self._lock = threading.Lock()
        for side, (member, number) in enumerate(ends):
            member.receivers[number] = partial(self._receive, side)

    def _receive(self, side: int, kind: int, payload: bytes) -> None:
        if self._log and kind == protocol.DATA:
            record = self._log.sent if side == _CLIENT else self._log.answered
            record(payload)
        if kind == protocol.CLOSE:  # this side takes no more
            self._end(1 - side)
            return
        other, number = self._ends[1 - side]
        other.send(kind, number, payload)
        if kind == protocol.DATA and not payload:
            self._end(side)

    def _end(self, side: int) -> None:
        with self._lock:
            is_last = self._sending == {side}
            self._sending.discard(side)
        if is_last:
            for member, number in self._ends:
                del member.receivers[number]
                member.send(protocol.CLOSE, number)
            if self._log:
                client, _ = self._ends[_CLIENT]
                client.network.close_log(self._log)
