"""Talking to one live agent process, in a real sandbox."""

import hashlib
import threading
from contextlib import closing, contextmanager

import pytest

from sandbox.agents import load_agent
from sandbox.backends import choose_backend
from sandbox.case import CaseSpec
from sandbox.services.lifecycle import Services
from sandbox.session.client import RequestFailed
from sandbox.session.session import open_session
from tracer import protocol
from tracer.writer import BundleWriter

PATIENCE_S = 30


@pytest.fixture
def talking_to(backend, recorder_for, tmp_path):
    recorder_for(backend)  # skips where the backend cannot run

    @contextmanager
    def start(script, timeout_s=PATIENCE_S):
        case, agent = CaseSpec("case", ""), load_agent("shell")
        with closing(choose_backend(backend, notify=print)) as sandboxes, BundleWriter(tmp_path) as writer:
            sandboxes.prepare(None, [])
            services = Services(case, sandboxes, None)
            with (
                sandboxes.start(case, None) as handle,
                open_session(handle, case, agent, "", None, services) as session,
            ):
                recording = session.record(writer)
                recording.begin(
                    protocol.BeginRecording(
                        reads=[], writes=[], keep=[], secret_files=[], has_secrets=False, call_id_variable=None
                    )
                )
                final_state = recording.expect_final_state([], None)
                process = recording.start_agent(
                    protocol.StartAgent(argv=["bash", "-c", script], env=session.env, stdin=None),
                    protocol.WaitForAgent(timeout_s=timeout_s, spare=False),
                )
                yield process, recording, final_state

    return start


def read_line(process):
    line = b""
    while not line.endswith(b"\n") and (piece := process.read(PATIENCE_S)):
        line += piece
    return line.decode()


def test_each_message_is_answered_by_the_same_process_while_it_is_waited_for(talking_to, tmp_path):
    script = 'for turn in 1 2; do read name; touch "$name"; echo "$turn $name"; done; sha256sum </dev/stdin; exit 3'
    large = bytes(range(256)) * 8192  # far more than a pipe holds
    with talking_to(script) as (process, recording, final_state):
        exits = []
        waiter = threading.Thread(target=lambda: exits.append(process.wait()))
        waiter.start()
        with pytest.raises(TimeoutError):
            process.read(0.05)
        for turn, name in enumerate(["first", "second"], 1):
            process.write(f"{name}\n".encode())
            assert read_line(process) == f"{turn} {name}\n"
        process.write(large)
        assert not exits
        process.close_input()
        with pytest.raises(RequestFailed, match="closed"):
            process.write(b"late")
        assert read_line(process).split()[0] == hashlib.sha256(large).hexdigest()
        waiter.join()
        assert [ended.exit_code for ended in exits] == [3]
        assert process.read() == process.read() == b""
        report = recording.finish()
        assert (report.alarm, report.losses) == (None, {})
        assert {file.path for file in final_state.files} == {"/workspace/first", "/workspace/second"}
    assert (tmp_path / "stdout.log").read_text().startswith("1 first\n2 second\n")
    assert '"argv":["touch","second"]' in (tmp_path / "events.jsonl").read_text()


def test_an_agent_that_never_reads_blocks_nobody_and_can_be_killed(talking_to):
    with talking_to("echo ready; sleep 600") as (process, recording, _):
        process.write(bytes(1 << 20))
        assert read_line(process) == "ready\n"
        process.kill()
        assert process.wait().exit_code is None
        assert recording.finish().alarm.kind == "stopped"


def test_the_time_limit_holds_while_the_host_only_reads(talking_to):
    with talking_to("cat", timeout_s=0.3) as (process, _, _):
        assert process.read(PATIENCE_S) == b""
        assert process.wait().exit_code is None
        with pytest.raises(RequestFailed, match="no longer reads"):
            process.write(b"anyone there?")
