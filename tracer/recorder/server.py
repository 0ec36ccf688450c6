"""What the host can ask the recorder to do. Requests are carried out one at a time."""

import os
import time
from functools import partial
from typing import Any

from tracer import protocol
from tracer.protocol import AGENT_USER, SPARE_PROCESSES
from tracer.recorder import provision
from tracer.recorder.command_mocks import Mock
from tracer.recorder.event_buffer import EventBuffer
from tracer.recorder.kernel import read_file
from tracer.recorder.loop import Loop
from tracer.recorder.net.relay import Relay
from tracer.recorder.provision import FilePiece, Provisioner
from tracer.recorder.sensors.recording import Recording
from tracer.recorder.sensors.usage import MB, ResourceLimits, ResourceMonitor
from tracer.recorder.spawn import Command, Excerpt, OutputPipe, Spawner, input_of
from tracer.recorder.sudo import Sudo, has_sudo
from tracer.recorder.supervisor import Supervisor
from tracer.recorder.syscalls.dispatcher import SyscallDispatcher
from tracer.recorder.syscalls.guard import TESTS

Reply = dict[str, Any]

_GRACE_S = 0.25
_FIRST_PAUSE_S, _LONGEST_PAUSE_S = 0.05, 0.5
_SURVEY_S = 1.0
_DRAIN_S = 10.0
_ENDLESS_OUTPUT_BYTES = 1 << 30


class Server:
    """Made by the first request. The raw bytes that come with a later one are its ``body``."""

    def __init__(
        self,
        channel: protocol.FrameWriter,
        loop: Loop,
        events: EventBuffer,
        relay: Relay,
        *,
        user: str,
        workspace: str,
        limits: ResourceLimits,
        sized_mounts: list[str],
        own_users: bool,
        ca_pem: str,
    ) -> None:
        self._channel = channel
        self._loop = loop
        self._events = events
        self._relay = relay
        self._written: set[str] = set()
        self._recording: Recording | None = None
        self._services: dict[str, tuple[int, Excerpt]] = {}
        self._frozen: list[int] = []
        self._is_output_over = False
        self._output_bytes = {1: 0, 2: 0}
        self._dispatcher = SyscallDispatcher(
            events, relay, self._written, self._before_change, self._catch_up, self._checkpoint
        )
        self._supervisor = Supervisor(events, self._sample)
        self._limits = limits
        self._provisioner = Provisioner(user)
        self._provisioner.settle_in(workspace, ca_pem)
        self.workspace = os.path.realpath(workspace)
        self._usage = ResourceMonitor(self._events, limits, sized_mounts)
        self._spawner = Spawner(self._dispatcher.filter, limits["processes"] + SPARE_PROCESSES if own_users else None)
        # A container's cgroup holds memory and processes to their limits. Without one, only looking often does.
        self._survey_s = 0.0 if own_users else _SURVEY_S
        self._next_survey = time.monotonic() + self._survey_s
        events.event_limit = limits["events"]
        loop.tick = self._catch_up

    def switch_user(self, user: str) -> Reply:
        """Files are put and programs are started as this user from now on."""
        self._provisioner = Provisioner(user)
        return self._provisioner.account._asdict()

    def offer_sudo(self, allowed: bool, settings: dict[str, str]) -> Reply:
        """If it is not allowed, a `sudo` that refuses shows the attempt. Root keeps the image's own, which works."""
        account = self._provisioner.account
        if allowed or (account.uid and (account.name == AGENT_USER or has_sudo())):
            sudoers = {0, account.uid} if allowed else {0}
            Sudo(self._dispatcher, self._spawner, self._supervisor, sudoers, settings).install()
        return {}

    def put(self, pieces: list[list[Any]], body: bytes = b"") -> Reply:
        self._provisioner.put([FilePiece(*fields) for fields in pieces], body)
        return {}

    def real_paths(self, paths: list[str]) -> Reply:
        return {path: os.path.realpath(path) for path in paths}

    def clear(self, folder: str, spare: list[str]) -> Reply:
        if os.path.islink(folder):
            os.unlink(folder)
        provision.clear(folder, set(spare))
        return {}

    def read(self, paths: list[str]) -> Reply:
        """Small files, as Latin-1. Links and special files count as absent."""
        plain = [path for path in paths if os.path.isfile(path) and not os.path.islink(path)]
        return {path: read_file(path, self._limits["output_mb"] * MB).decode("latin-1") for path in plain}

    def mock_commands(self, mocks: list[Mock], search_path: list[str]) -> Reply:
        with self._dispatcher.lock:
            self._dispatcher.mocks.install(mocks, search_path)
            self._dispatcher.paths.forget_folders()
        return {}

    def join(self, address: str, neighbours: list[str]) -> Reply:
        """Take a place among the case's containers."""
        self._relay.own_address, self._relay.neighbours = address, set(neighbours)
        return {}

    def start_service(self, name: str, argv: list[str], env: dict[str, str], cwd: str) -> Reply:
        said = Excerpt(2048)
        os.makedirs(cwd, exist_ok=True)
        output = OutputPipe(self._loop, self._provisioner.account, said.add)
        self._services[name] = self._start(argv, env, [output] * 2, name, cwd=cwd), said
        return {}

    def await_service(self, name: str, probe: list[str], env: dict[str, str], cwd: str, timeout_s: float) -> Reply:
        """Repeat ``probe`` until it exits with 0. With none, wait for the service itself to do so."""
        deadline, pause_s = time.monotonic() + timeout_s, _FIRST_PAUSE_S
        pid, said = self._services.get(name, (0, Excerpt()))
        exit_code, wait = self._supervisor.exit_code, self._supervisor.wait
        ready = not probe and (not pid or self._wait_for(pid, timeout_s) == 0)
        while probe and not (ready or exit_code(pid) or self._events.alarm) and time.monotonic() < deadline:
            output = OutputPipe(self._loop, self._provisioner.account, Excerpt(0).add)
            prober = self._start(probe, env, [output] * 2, name, cwd=cwd)
            wait(partial(self._is_probe_over, prober, pid), deadline - time.monotonic())
            if not (ready := exit_code(prober) == 0):
                wait(lambda: bool(exit_code(pid)), pause_s)
                pause_s = min(pause_s * 1.5, _LONGEST_PAUSE_S)
        self._loop.settle(1)
        return {"ready": ready, "exit_code": exit_code(pid), "output": said.text()}

    def supervise(self, timeout_s: float) -> Reply:
        """All that a service's container has left to do. It returns only if a limit is reached."""
        self._supervisor.wait(lambda: False, timeout_s)
        return {"alarm": self._take_alarm()}

    def release(self, protected: list[str]) -> Reply:
        """Let what ``run_agent`` spared go on, but not near these paths or the next command's processes."""
        if guard := self._dispatcher.guard:
            self._recording = None
            guard.protect(protected)
            self._dispatcher.release(guard)
            self._supervisor.thaw(self._frozen)
        return {}

    def run(self, argv: list[str], env: dict[str, str], timeout_s: float) -> Reply:
        """Run a command unrecorded, then kill everything."""
        said = Excerpt()
        output = OutputPipe(self._loop, self._provisioner.account, said.add)
        guard = self._dispatcher.guard
        exit_code = self._wait_for(self._start(argv, env, [output] * 2, TESTS if guard else None), timeout_s)
        self._supervisor.kill_all()
        self._usage.check()
        output.ended.wait(_DRAIN_S)
        refused = guard.refused if guard else []
        return {"exit_code": exit_code, "output": said.text(), "alarm": self._take_alarm(), "refused": refused}

    def begin(
        self, patterns: dict[str, list[str]], secret_files: list[str], has_secrets: bool, call_id_variable: str | None
    ) -> Reply:
        """Make every sensor ready."""
        recording = self._recording = Recording(
            self._channel,
            self._events,
            self._limits,
            self.workspace,
            patterns,
            secret_files,
            has_secrets,
            bool(self._services),
        )
        self._dispatcher.paths.hard_links = recording.hard_links
        self._dispatcher.process_calls.call_id_variable = call_id_variable
        # Each service has a session of its own.
        sessions = {pid: name for name, (pid, _) in self._services.items()}
        members = {pid: sessions.get(_session_of(pid)) for pid in _pids()} if sessions else {}
        self._dispatcher.begin({"type": "begin", "services": list(members.items()), "epoch_s": time.time()})
        self._events.flush()
        return recording.real_paths

    def run_agent(
        self, argv: list[str], env: dict[str, str], timeout_s: float, spare: bool, body: bytes = b""
    ) -> Reply:
        """Run the agent, kill everything, and finish every sensor. With ``spare``, what it left is only stopped."""
        assert self._recording is not None
        outputs = [
            OutputPipe(self._loop, self._provisioner.account, partial(self._pass_output, stream)) for stream in (1, 2)
        ]
        began = time.monotonic()
        pid = self._start(argv, env, outputs, stdin=body, announce=True)
        exit_code = self._wait_for(pid, timeout_s)
        seconds = time.monotonic() - began
        self._end_processes(ended_by_itself=exit_code is not None, spare=spare)
        self._drain([] if self._dispatcher.guard else outputs)
        self._is_output_over = True
        self._dispatcher.check_mocks()
        self._recording.finish()
        self._events.recording = False
        self._events.flush()
        return {
            "exit_code": exit_code,
            "seconds": seconds,
            "alarm": self._take_alarm(),
            "losses": self._events.losses,
            "watch_detail": self._recording.watcher.detail,
            "resources": self._usage.totals(),
            "service_ports": list(self._dispatcher.service_ports.items()),
            "output_bytes": list(self._output_bytes.values()),
        }

    def send_content(self, digests: list[str]) -> Reply:
        """Each file goes as BLOB frames, ended by an empty one."""
        assert self._recording is not None
        for digest in digests:
            if (chunks := self._recording.snapshot.content(digest)) is not None:
                for chunk in filter(None, chunks):
                    self._channel.send(protocol.BLOB, payload=chunk)
                self._channel.send(protocol.BLOB)
        return {}

    def _start(
        self,
        argv: list[str],
        env: dict[str, str],
        outputs: list[OutputPipe],
        service: str | None = None,
        stdin: bytes = b"",
        announce: bool = False,
        cwd: str | None = None,
    ) -> int:
        def listen(pid: int, listener: int) -> None:
            self._supervisor.expect(pid)
            if announce:
                self._events.add({"type": "agent", "pid": pid})
            self._dispatcher.listen(listener, service)

        command = Command(argv, env, cwd or self.workspace, self._provisioner.account)
        return self._spawner.spawn(command, [input_of(stdin), *(output.writer for output in outputs)], listen)

    def _wait_for(self, pid: int, timeout_s: float) -> int | None:
        self._supervisor.wait(lambda: self._supervisor.exit_code(pid) is not None, timeout_s)
        return self._supervisor.exit_code(pid)

    def _is_probe_over(self, prober: int, service: int) -> bool:
        return self._supervisor.exit_code(prober) is not None or bool(self._supervisor.exit_code(service))

    def _end_processes(self, ended_by_itself: bool, spare: bool) -> None:
        if ended_by_itself and not self._services:
            self._supervisor.wait(lambda: not self._supervisor.reap(), _GRACE_S)
        if self._supervisor.reap():
            stopped = set(filter(_is_stopped, _pids()))
            self._supervisor.freeze_all()
            self._frozen = [pid for pid in _pids() if pid not in stopped]
            self._dispatcher.tidy()
            for pid, argv in self._usage.survivors():
                self._dispatcher.note_survivor(pid, argv)
        if spare and ended_by_itself and not self._events.alarm and self._supervisor.reap():
            self._dispatcher.hold(_pids())
        else:
            self._supervisor.kill_all()
        with self._dispatcher.lock:
            self._usage.check()

    def _drain(self, outputs: list[OutputPipe]) -> None:
        deadline = time.monotonic() + _DRAIN_S
        while not (self._loop.settle(_DRAIN_S) and self._relay.is_drained(clients_live=bool(self._dispatcher.guard))):
            if time.monotonic() > deadline:
                self._events.lose("gateway", "Some of what the agent sent was never read.")
                break
            time.sleep(0.002)
        if not all(output.ended.wait(_DRAIN_S) for output in outputs):
            self._events.end_case("harness", "The agent's output never ended.")

    def _pass_output(self, stream: int, data: bytes) -> None:
        if self._is_output_over:
            return
        room = self._limits["output_mb"] * MB - self._output_bytes[stream]
        self._output_bytes[stream] += len(data)
        if room > 0:
            self._channel.send(protocol.OUTPUT, stream, data[:room])
        elif -room > _ENDLESS_OUTPUT_BYTES:
            self._events.end_case("limit", "The agent's output was endless.")

    def _take_alarm(self) -> tuple[str, str] | None:
        alarm, self._events.alarm = self._events.alarm, None
        return alarm

    def _catch_up(self) -> None:
        if self._recording and self._events.recording:
            self._recording.drain()
        self._events.flush()

    def _before_change(self, path: str, status: os.stat_result | None, loses_content: bool) -> None:
        if self._recording is None:
            return
        self._recording.before_change(path, status, loses_content, path in self._written)
        self._written.add(path)
        self._usage.expect_write(path, status)

    def _checkpoint(self) -> None:
        self._usage.check_disk()
        if len(self._dispatcher.processes.by_thread) > self._limits["processes"]:
            self._usage.count_processes()

    def _sample(self) -> None:
        if time.monotonic() >= self._next_survey:
            self._usage.sample()
            self._next_survey = time.monotonic() + self._survey_s
        self._dispatcher.tidy()
        with self._dispatcher.lock:
            self._usage.check()


def _pids() -> list[int]:
    return [int(name) for name in os.listdir("/proc") if name.isdecimal() and name != "1"]


def _session_of(pid: int) -> int:
    try:
        return os.getsid(pid)
    except ProcessLookupError:
        return 0


def _is_stopped(pid: int) -> bool:
    try:
        return read_file(f"/proc/{pid}/stat").rpartition(b")")[2].split()[0] == b"T"
    except OSError:
        return False
