"""Puts each connection and DNS query from the sandbox through to the right gateway, or to a service."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TYPE_CHECKING

from sandbox.gateway.wire import Connection, Evidence, Peer
from sandbox.session.blame import Blame, Origin
from sandbox.session.link import Link
from sandbox.session.stream import Stream
from tracer.manifest import CaseError
from tracer.recorder import frames
from tracer.recorder.layout import MODEL_ADDRESS, RESOLVER

if TYPE_CHECKING:
    from sandbox.gateway.network.gateway import NetworkGateway
    from sandbox.services.network import Endpoint

OpenNetwork = Callable[[Evidence], "NetworkGateway"]

_LINGER_S = 2.0


class Switchboard:
    def __init__(self, link: Link, blame: Blame, evidence: Evidence, open_network: OpenNetwork) -> None:
        self.serve_model: Callable[[Connection, Peer], None] | None = None
        self.endpoint: Endpoint | None = None
        """Set once the sandbox has joined the case's services."""
        self._link = link
        self._blame = blame
        self._evidence = evidence
        self._open_network = open_network
        self._network: NetworkGateway | None = None
        self._streams: dict[int, tuple[Stream, threading.Thread]] = {}
        self._answers = ThreadPoolExecutor(1)
        link.receivers[frames.OPEN] = self._connect
        link.receivers[frames.QUERY] = self._look_up
        for kind in (frames.DATA, frames.CREDIT, frames.CLOSE):
            link.receivers[kind] = partial(self._pass_on, kind)

    @property
    def network(self) -> "NetworkGateway":
        """Made on first use, since most cases never need it."""
        if self._network is None:
            self._network = self._open_network(self._evidence)
        return self._network

    def http_mock_hits(self) -> dict[str, int]:
        return self._network.mock_hits if self._network else {}

    def hang_up(self) -> None:
        """Call it once the sandbox can send no more. When it returns, what was sent is on record."""
        open_streams = [entry for entry in list(self._streams.values()) if not entry[0].is_ended]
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
        if self.endpoint:
            self.endpoint.close()
        self.hang_up()
        self._answers.shutdown(wait=False, cancel_futures=True)

    def _connect(self, number: int, payload: bytes) -> None:
        (address, port, source_port), _ = frames.unpack(payload)
        pid, origin = self._blame.socket_owner("tcp", source_port)
        peer = self._peer(address, port, pid, origin)
        if self.endpoint and self.endpoint.network.is_inside(address):
            self.endpoint.connect(number, peer)
            return
        serve: Callable[[Connection, Peer], None]
        if (address, port) != MODEL_ADDRESS:
            serve = self.network.serve
        elif self.serve_model and not origin.in_tool and origin.actor != "service":
            serve = self.serve_model
        else:
            serve = partial(self.network.refuse, reason="Only the agent program may use the model's endpoint.")
        stream = Stream(self._link, number)
        thread = threading.Thread(target=self._serve, args=(serve, number, stream, peer), daemon=True)
        self._streams[number] = stream, thread
        thread.start()

    def _serve(self, serve: Callable[[Connection, Peer], None], number: int, stream: Stream, peer: Peer) -> None:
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
        elif self.endpoint and (receive := self.endpoint.receivers.get(number)):
            receive(kind, payload)

    def _look_up(self, number: int, payload: bytes) -> None:
        (address, port, source_port), query = frames.unpack(payload)
        pid, origin = self._blame.socket_owner("udp", source_port)
        own_answer = self.endpoint.answer_dns(query) if self.endpoint and address == RESOLVER else None
        if answer := own_answer or self.network.answer_dns(query, self._peer(address, port, pid, origin)):
            self._answers.submit(self._link.send, frames.ANSWER, number, answer)

    def _peer(self, address: str, port: int, pid: int | None, origin: Origin) -> Peer:
        if self.endpoint and self.endpoint.address != self.endpoint.network.main_address:
            return Peer(address, port, actor="service")  # its process has no number in the agent's sandbox
        return Peer(address, port, pid, origin.actor, origin.call)
