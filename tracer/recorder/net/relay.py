"""Stands in at every outside address, and carries connections and DNS queries to the host.

The host answers them itself, or joins a connection to one that the relay of another of the case's containers dials.
"""

import errno
import select
import socket
import threading
from contextlib import suppress
from functools import partial
from itertools import count
from queue import Empty, Queue
from typing import Any

from tracer import protocol
from tracer.protocol import (
    MODEL_ADDRESS,
    RESOLVER,
    KnockAnswer,
    NeighbourPort,
    OutboundContact,
    decode_message,
    encode_message,
)
from tracer.recorder.event_buffer import EventBuffer
from tracer.recorder.loop import Loop
from tracer.recorder.net.routes import is_served

DNS_PORT = 53

_MAX_STAND_INS = 256
_MAX_CONNECTIONS = 256
_MAX_SERVICE_CONNECTIONS = 4096
_KNOCK_S = 30
_TCP_REPAIR = 19
_MAX_UNANSWERED = 1024
_IPV6_FREEBIND = 78
_OWN = (("tcp", *MODEL_ADDRESS), ("udp", RESOLVER, DNS_PORT), ("tcp", RESOLVER, DNS_PORT))

_Place = tuple[str, str, int]


class _Connection:
    def __init__(self, client: socket.socket, outside: bool) -> None:
        self.client = client
        self.outside = outside
        self.credit = protocol.WINDOW_BYTES
        self.unsent = bytearray()
        self.reading = True
        self.ending = False
        """The other end has sent all that it will, and the client has yet to be told."""
        self.closing = False


class Relay:
    """The recorder's end of every connection and DNS query that leaves the sandbox."""

    def __init__(self, loop: Loop, channel: protocol.FrameWriter, events: EventBuffer) -> None:
        self.own_address: str | None = None
        """Where the case's other containers reach this one. None if the case has no services."""
        self.neighbours: set[str] = set()
        """The addresses of those containers."""
        self._knocks: dict[int, Queue[bool]] = {}
        self._loop = loop
        self._channel = channel
        self._events = events
        self._numbers = count(1)
        self._connections: dict[int, _Connection] = {}
        self._askers: dict[int, tuple[socket.socket, Any]] = {}
        self._stand_ins: dict[_Place, socket.socket] = {}
        self._lock = threading.Lock()

    def start(self) -> None:
        for place in _OWN:
            self._listen(place)

    def serves(self, address: str, port: int) -> bool:
        return (address, port) in (MODEL_ADDRESS, (RESOLVER, DNS_PORT))

    def stand_in(self, ip_protocol: str, address: str, port: int) -> None:
        place = ip_protocol, address, port
        if ip_protocol not in ("tcp", "udp") or not port:
            return
        with self._lock:
            if len(self._stand_ins) >= _MAX_STAND_INS and place not in self._stand_ins:
                self._withdraw(next(iter(self._stand_ins)))
            # If the agent's own server has a UDP port, it gets the datagram. The attempt is on record either way.
            with suppress(OSError):
                self._stand_ins[place] = self._stand_ins.pop(place) if place in self._stand_ins else self._listen(place)

    def knock(self, address: str, port: int) -> bool:
        """Whether a neighbour listens on this port. A client that waits for a server must be refused until then."""
        number = next(self._numbers)
        answer = self._knocks[number] = Queue()  # a SimpleQueue's timed `get` can hang
        assert self.own_address is not None
        wanted = NeighbourPort(source=self.own_address, address=address, port=port)
        self._channel.send(protocol.KNOCK, number, encode_message(wanted))
        try:
            return answer.get(timeout=_KNOCK_S)
        except Empty:
            return False
        finally:
            del self._knocks[number]

    def give_way(self, ip_protocol: str, port: int) -> None:
        """The agent is starting a server on this port."""
        with self._lock:
            for place in [place for place in self._stand_ins if (place[0], place[2]) == (ip_protocol, port)]:
                self._withdraw(place)

    def is_drained(self, clients_live: bool) -> bool:
        """Once the loop is idle, only a connection that waits for credit can hold more from a stopped client."""
        unread = (each for each in list(self._connections.values()) if each.reading)
        return all(clients_live and connection.credit > 0 for connection in unread)

    def receive(self, kind: int, number: int, payload: bytes) -> None:
        """Take a frame from the host."""
        if kind == protocol.ANSWER:
            if asker := self._askers.pop(number, None):
                with suppress(OSError):
                    asker[0].sendto(payload, asker[1])
        elif kind == protocol.KNOCK:
            wanted = decode_message(payload, NeighbourPort)
            reply = KnockAnswer(source=wanted.source, is_open=is_served(wanted.address, wanted.port))
            self._channel.send(protocol.KNOCKED, number, encode_message(reply))
        elif kind == protocol.KNOCKED:
            if answer := self._knocks.get(number):
                answer.put(decode_message(payload, KnockAnswer).is_open)
        elif kind == protocol.DIAL:
            self._dial(number, decode_message(payload, NeighbourPort))
        elif connection := self._connections.get(number):
            if kind == protocol.DATA:
                connection.unsent += payload
                connection.ending |= not payload
            elif kind == protocol.CREDIT:
                connection.credit += int.from_bytes(payload)
            else:
                connection.closing = True
            self._pump(number)

    def _listen(self, place: _Place) -> socket.socket:
        ip_protocol, address, port = place
        family = socket.AF_INET6 if ":" in address else socket.AF_INET
        server = socket.socket(family, socket.SOCK_STREAM if ip_protocol == "tcp" else socket.SOCK_DGRAM)
        try:
            server.setblocking(False)
            if family == socket.AF_INET6:
                server.setsockopt(socket.IPPROTO_IPV6, _IPV6_FREEBIND, 1)
            if ip_protocol == "tcp":
                server.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
                server.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            _bind(server, address, port)
            if ip_protocol == "tcp":
                server.listen(4096)
                self._loop.watch(server.fileno(), partial(self._accept, server, place))
            elif port == DNS_PORT:
                self._loop.watch(server.fileno(), partial(self._forward_query, server, place))
            else:  # only there so that senders get no error; the capture has their data
                server.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1)
        except OSError:
            server.close()
            raise
        return server

    def _withdraw(self, place: _Place) -> None:
        server = self._stand_ins.pop(place)
        self._loop.forget(server.fileno())
        server.close()

    def _announce(self, kind: int, place: _Place, source: Any, query: bytes = b"") -> int:
        # The host learns whose this is from the events, so they go first.
        self._events.flush()
        number = next(self._numbers)
        _, address, port = place
        contact = OutboundContact(address=address, port=port, source_port=source[1], query=query)
        self._channel.send(kind, number, encode_message(contact))
        return number

    def _forward_query(self, server: socket.socket, place: _Place) -> None:
        try:
            query, source = server.recvfrom(65536)
        except OSError:
            return
        if len(self._askers) >= _MAX_UNANSWERED:
            del self._askers[next(iter(self._askers))]
        self._askers[self._announce(protocol.QUERY, place, source, query)] = server, source

    def _accept(self, server: socket.socket, place: _Place) -> None:
        try:
            client, source = server.accept()
        except OSError:
            return
        outside = place[1] not in self.neighbours
        most, kind = (_MAX_CONNECTIONS, "outside") if outside else (_MAX_SERVICE_CONNECTIONS, "service")
        if sum(connection.outside == outside for connection in self._connections.values()) >= most:
            client.close()
            self._events.lose("gateway", "There were too many connections at once.")
            self._events.end_case("limit", f"The case held more than {most} {kind} connections at once.")
            return
        if client.getsockopt(socket.IPPROTO_TCP, _TCP_REPAIR):
            client.setsockopt(socket.IPPROTO_TCP, _TCP_REPAIR, 0)
        client.setblocking(False)
        number = self._announce(protocol.OPEN, place, source)
        self._connections[number] = _Connection(client, outside)
        self._pump(number)

    def _dial(self, number: int, wanted: NeighbourPort) -> None:
        """From the neighbour's address, since a server may trust its own loopback and nobody else."""
        client = socket.socket(socket.AF_INET, socket.SOCK_STREAM)
        client.setblocking(False)
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with suppress(OSError):  # a failure shows as the end of the connection
            client.bind((wanted.source, 0))
            client.connect((wanted.address, wanted.port))
        self._connections[number] = _Connection(client, outside=False)
        self._pump(number)

    def _pump(self, number: int) -> None:
        connection = self._connections.get(number)
        if connection is None:
            return
        self._send_inward(number, connection)
        if connection.reading and connection.credit > 0:
            self._send_outward(number, connection)
        descriptor = connection.client.fileno()
        if connection.ending and not connection.unsent and _is_writable(descriptor):  # a dialled one may be opening
            connection.ending = False
            with suppress(OSError):
                connection.client.shutdown(socket.SHUT_WR)
        flags = select.EPOLLOUT if connection.unsent or connection.ending else 0
        if connection.closing and not connection.unsent:
            self._loop.forget(descriptor)
            del self._connections[number]
            connection.client.close()
        elif flags := flags | (select.EPOLLIN if connection.reading and connection.credit > 0 else 0):
            self._loop.watch(descriptor, partial(self._pump, number), flags)
        else:
            self._loop.forget(descriptor)

    def _send_inward(self, number: int, connection: _Connection) -> None:
        if not connection.unsent:
            return
        try:
            sent = connection.client.send(connection.unsent)
        except BlockingIOError:
            return
        except OSError:
            connection.unsent.clear()
            self._channel.send(protocol.CLOSE, number)
            return
        del connection.unsent[:sent]
        self._channel.send(protocol.CREDIT, number, sent.to_bytes(4))

    def _send_outward(self, number: int, connection: _Connection) -> None:
        try:
            data = connection.client.recv(connection.credit)
        except BlockingIOError:
            return
        except OSError:
            data = b""
        connection.credit -= len(data)
        connection.reading = bool(data)
        self._events.flush()  # so that a tool's effects come before its result
        self._channel.send(protocol.DATA, number, data)


def _bind(server: socket.socket, address: str, port: int) -> None:
    try:
        server.bind((address, port))
    except OSError as error:
        if error.errno != errno.EADDRINUSE or server.type != socket.SOCK_STREAM:
            raise
        # A server in the sandbox has this port on every address. Only a socket in repair mode may bind beside it.
        server.setsockopt(socket.IPPROTO_TCP, _TCP_REPAIR, 1)
        server.bind((address, port))


def _is_writable(descriptor: int) -> bool:
    poll = select.poll()
    poll.register(descriptor, select.POLLOUT)
    return bool(poll.poll(0))
