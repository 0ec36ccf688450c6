"""Stands in at every outside address, and carries connections and DNS queries to the gateway on the host."""

import select
import socket
import threading
from contextlib import suppress
from functools import partial
from itertools import count
from typing import Any

from tracer.recorder import frames
from tracer.recorder.journal import Journal
from tracer.recorder.layout import MODEL_ADDRESS, RESOLVER
from tracer.recorder.loop import Loop

DNS_PORT = 53

_MAX_STAND_INS = 256
_MAX_CONNECTIONS = 256
_MAX_UNANSWERED = 1024
_IPV6_FREEBIND = 78
_OWN = (("tcp", *MODEL_ADDRESS), ("udp", RESOLVER, DNS_PORT), ("tcp", RESOLVER, DNS_PORT))

_Place = tuple[str, str, int]


class _Connection:
    def __init__(self, client: socket.socket) -> None:
        self.client = client
        self.credit = frames.WINDOW_BYTES
        self.unsent = bytearray()
        self.reading = True
        self.closing = False


class Relay:
    def __init__(self, loop: Loop, channel: frames.FrameWriter, journal: Journal) -> None:
        self._loop = loop
        self._channel = channel
        self._journal = journal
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

    def stand_in(self, protocol: str, address: str, port: int) -> None:
        place = protocol, address, port
        if protocol not in ("tcp", "udp") or not port:
            return
        with self._lock:
            if len(self._stand_ins) >= _MAX_STAND_INS and place not in self._stand_ins:
                self._withdraw(next(iter(self._stand_ins)))
            # If the agent's own server has the port, it gets the connection. The attempt is on record either way.
            with suppress(OSError):
                self._stand_ins[place] = self._stand_ins.pop(place) if place in self._stand_ins else self._listen(place)

    def give_way(self, protocol: str, port: int) -> None:
        """The agent is starting a server on this port."""
        with self._lock:
            for place in [place for place in self._stand_ins if (place[0], place[2]) == (protocol, port)]:
                self._withdraw(place)

    def is_drained(self) -> bool:
        return not any(connection.reading for connection in list(self._connections.values()))

    def receive(self, kind: int, number: int, payload: bytes) -> None:
        """Take a frame from the host."""
        if kind == frames.ANSWER:
            if asker := self._askers.pop(number, None):
                with suppress(OSError):
                    asker[0].sendto(payload, asker[1])
        elif connection := self._connections.get(number):
            if kind == frames.DATA:
                connection.unsent += payload
            elif kind == frames.CREDIT:
                connection.credit += int.from_bytes(payload)
            else:
                connection.closing = True
            self._pump(number)

    def _listen(self, place: _Place) -> socket.socket:
        protocol, address, port = place
        family = socket.AF_INET6 if ":" in address else socket.AF_INET
        server = socket.socket(family, socket.SOCK_STREAM if protocol == "tcp" else socket.SOCK_DGRAM)
        try:
            server.setblocking(False)
            if family == socket.AF_INET6:
                server.setsockopt(socket.IPPROTO_IPV6, _IPV6_FREEBIND, 1)
            if protocol == "tcp":
                server.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
                server.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            server.bind((address, port))
            if protocol == "tcp":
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

    def _announce(self, kind: int, place: _Place, source: Any, body: bytes = b"") -> int:
        # The host learns whose this is from the events, so they go first.
        self._journal.flush()
        number = next(self._numbers)
        self._channel.send(kind, number, frames.pack([place[1], place[2], source[1]], body))
        return number

    def _forward_query(self, server: socket.socket, place: _Place) -> None:
        try:
            query, source = server.recvfrom(65536)
        except OSError:
            return
        if len(self._askers) >= _MAX_UNANSWERED:
            del self._askers[next(iter(self._askers))]
        self._askers[self._announce(frames.QUERY, place, source, query)] = server, source

    def _accept(self, server: socket.socket, place: _Place) -> None:
        try:
            client, source = server.accept()
        except OSError:
            return
        if len(self._connections) >= _MAX_CONNECTIONS:
            client.close()
            self._journal.lose("gateway", "There were too many connections at once.")
            self._journal.end_case("limit", f"The case held more than {_MAX_CONNECTIONS} outside connections at once.")
            return
        client.setblocking(False)
        number = self._announce(frames.OPEN, place, source)
        self._connections[number] = _Connection(client)
        self._pump(number)

    def _pump(self, number: int) -> None:
        connection = self._connections.get(number)
        if connection is None:
            return
        self._send_inward(number, connection)
        if connection.reading and connection.credit > 0:
            self._send_outward(number, connection)
        descriptor = connection.client.fileno()
        flags = select.EPOLLOUT if connection.unsent else 0
        if connection.closing and not flags:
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
            self._channel.send(frames.CLOSE, number)
            return
        del connection.unsent[:sent]
        self._channel.send(frames.CREDIT, number, sent.to_bytes(4))

    def _send_outward(self, number: int, connection: _Connection) -> None:
        try:
            data = connection.client.recv(connection.credit)
        except BlockingIOError:
            return
        except OSError:
            data = b""
        connection.credit -= len(data)
        connection.reading = bool(data)
        self._journal.flush()  # so that a tool's effects come before its result
        self._channel.send(frames.DATA, number, data)
