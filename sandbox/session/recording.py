"""The recorded part of a session: the sensors that are on, and the agent's process under them."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent import futures
from pathlib import Path
from queue import Empty, Queue

from sandbox.gateway.wire import Connection, Peer
from sandbox.services.network import ServiceNetwork
from sandbox.session.attribution import Attributor
from sandbox.session.client import RecorderClient, await_reply
from sandbox.session.collector import EventCollector
from sandbox.session.final_state import FinalState
from sandbox.session.router import ConnectionRouter
from tracer import protocol
from tracer.bundle import CAPTURE
from tracer.events import Packet, ToolCall
from tracer.manifest import CaseError
from tracer.patterns import PathPatterns
from tracer.pcap.packets import decode_capture
from tracer.writer import BundleWriter


class AgentProcess:
    """The running agent. One thread may read from it while others write to it or wait for it."""

    def __init__(self, client: RecorderClient, wait: protocol.WaitForAgent, stdout: Queue[bytes]) -> None:
        self._client = client
        self._timeout_s = wait.timeout_s
        self._stdout = stdout
        # The recorder enforces limits while it waits, so it is asked to from the start.
        self._exit = client.submit(wait)
        self._exit.add_done_callback(lambda _: stdout.put(b""))

    def write(self, data: bytes) -> None:
        """It does not wait for the agent to read. Raises ``RequestFailed`` if the input is closed."""
        self._client.request(protocol.WriteInput(data=data))

    def close_input(self) -> None:
        self._client.request(protocol.CloseInput())

    def read(self, timeout_s: float | None = None) -> bytes:
        """The next piece of an interactive agent's standard output, or ``TimeoutError``. Empty once it has ended."""
        try:
            data = self._stdout.get(timeout=timeout_s)
        except Empty:
            raise TimeoutError from None
        if not data:
            self._stdout.put(data)  # for the next call
        return data

    def kill(self) -> None:
        if not self._exit.done():
            self._client.send(protocol.STOP)

    def kill_after(self, allowed_s: Callable[[], float]) -> None:
        """Hold it to a time limit that may grow while it runs."""
        began = time.monotonic()

        def watch() -> None:
            while (left := began + allowed_s() - time.monotonic()) > 0:
                if futures.wait([self._exit], left).done:
                    return
            self.kill()

        threading.Thread(target=watch, name="time limit", daemon=True).start()

    def wait(self) -> protocol.AgentExit:
        """Returns once it has ended, by itself or at a limit, and nothing that it started is running."""
        return await_reply(self._exit, self._timeout_s)


class SessionRecording:
    """A session's sensors at work on one bundle. ``Session.record`` makes it, and its methods are called in order."""

    def __init__(
        self,
        client: RecorderClient,
        attributor: Attributor,
        collector: EventCollector,
        router: ConnectionRouter,
        network: ServiceNetwork,
        workspace: str,
        writer: BundleWriter,
    ) -> None:
        self._client = client
        self._attributor = attributor
        self._collector = collector
        self._router = router
        self._network = network
        self._workspace = workspace
        self._writer = writer
        self._earlier_hits = Counter(router.http_mock_hits())

    def begin(self, request: protocol.BeginRecording) -> dict[str, str]:
        """Returns the real names of the globs' folders that are reached through a link."""
        self._collector.begin(self._writer)
        return self._client.request(request).paths

    def expect_final_state(self, keep: list[str], scratch: Path | None) -> FinalState:
        """It is filled when the recording finishes."""
        return FinalState(self._client, self._attributor, self._workspace, self._writer, PathPatterns(keep), scratch)

    def serve_model(self, serve: Callable[[Connection, Peer], None]) -> None:
        self._router.serve_model = serve

    def attribute_all_to(self, call: ToolCall) -> None:
        """For an agent with no model, whose whole process stands for this one call."""
        self._collector.whole_call = call.tool_call
        self._collector.emit(call)

    def start_agent(self, start: protocol.StartAgent, wait: protocol.WaitForAgent) -> AgentProcess:
        """With no ``start.stdin`` it is interactive: it can be written to, and read from as it runs."""
        stdout: Queue[bytes] = Queue()  # a SimpleQueue's timed `get` can hang
        if start.stdin is None:
            self._collector.on_stdout = stdout.put
        self._network.has_agent = True
        self._client.request(start)
        return AgentProcess(self._client, wait, stdout)

    def finish(self) -> protocol.SensorReport:
        """Stop the sensors, once the agent has ended."""
        return self._client.request(protocol.FinishRecording())

    def hang_up(self) -> None:
        """When it returns, all that the agent sent is on record."""
        self._router.hang_up()
        self._network.stop_recording()

    def close_logs(self) -> None:
        self._collector.close_logs()

    @property
    def error(self) -> CaseError | None:
        """Why the host ended the case, if it did."""
        return self._collector.error

    def guard(self, folders: tuple[str, ...]) -> None:
        """From now on, ``intrusion`` tells of a write by the model in these folders."""
        self._collector.guarded = folders

    @property
    def intrusion(self) -> str | None:
        return self._collector.intrusion

    def mock_hits(self) -> dict[str, int]:
        """Of command and HTTP mocks, since the recording began."""
        http_hits = Counter(self._router.http_mock_hits()) - self._earlier_hits
        return {**self._collector.command_hits, **http_hits}

    def outward_packets(self) -> Iterator[Packet]:
        """The captured packets for outside hosts, each with who sent it and the policy's decision."""
        for packet in decode_capture(self._writer.path / CAPTURE):
            if self._router.member and self._network.holds(packet):
                continue
            transport = "udp" if packet.protocol == "dns" else packet.protocol
            packet.pid, origin = self._attributor.socket_owner(transport, packet.source_port)
            packet.actor, packet.tool_call = origin.actor, origin.call
            packet.time = round(packet.time - self._collector.epoch_s, 6)
            self._router.annotate(packet)
            yield packet

    def record_service_requests(self, ports: dict[int, str]) -> None:
        if ports:
            from sandbox.services.loopback import record_requests  # it loads an HTTP parser

            record_requests(self._writer.path / CAPTURE, ports, self._network, self._attributor, self._collector)

    def service_pids(self, service: str) -> list[int]:
        return self._attributor.service_pids.get(service, [])

    def end(self) -> None:
        """Nothing more is stored."""
        self._collector.end()
