"""The server's guards, limits and ending."""

import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import pytest

from tests.support.containers import owned_by
from tests.support.docker_proxy import docker_proxy
from tests.support.gated_model import GATED_AGENT, gated_model, held_sample
from tests.support.provider import Reply, serving
from tests.support.running import LOCAL_SHELL, sample, wait_until
from tests.support.served import BEARER, TOKEN, refusal, served
from witnessbox.core.errors import ConfigError
from witnessbox.server.listener import SPARE_CONNECTIONS, Rejection, is_loopback
from witnessbox.server.routes import read_token
from witnessbox.server.scenarios import Scenarios
from witnessbox.suite import Sample

JSON = {"content-type": "application/json"}
HELD = held_sample("held")["prompt"]


@pytest.mark.parametrize("given", [None, TOKEN, "Bearer", f"Bearer {TOKEN[:-1]}", f"Bearer {TOKEN}x", f"Basic {TOKEN}"])
def test_only_the_token_gets_in_and_it_is_never_logged(server, given):
    before, headers = server.runs(), {"authorization": given} if given else {}
    for path in ("/eval/run", "/v1/agent/invocations", f"/eval/run?token={TOKEN}", f"/{TOKEN}"):
        response = server.client.post(path, json={"prompt": "echo ok", "scenario_id": "Notes"}, headers=headers)
        assert refusal(response) == (401, "unauthorized")
    assert server.runs() == before
    assert "401 unauthorized" in server.log.read_text() and TOKEN not in server.log.read_text()


@pytest.mark.parametrize(
    ("content", "headers", "refused"),
    [
        (b'{"prompt": "echo ok"}', {"content-type": "text/plain"}, (415, "unsupported_media_type")),
        (b" " * (2**20 + 1), JSON, (413, "request_too_large")),
        ([b" " * 2**16] * 40, JSON, (413, "request_too_large")),
        (b'{"prompt": ', JSON, (400, "invalid_json")),
        (b'{"prompt": NaN}', JSON, (400, "invalid_json")),
        (b"[" * 100_000, JSON, (400, "invalid_json")),
        (b"\xff", JSON, (400, "invalid_json")),
        (b"[]", JSON, (400, "invalid_request_schema")),
        (b'{"question": "echo ok"}', JSON, (400, "invalid_request_schema")),
        (b'{"prompt": "", "scenario_id": "Notes"}', JSON, (400, "invalid_input")),
        (b'{"prompt": "echo ok", "scenario_id": "../Notes"}', JSON, (400, "unknown_scenario")),
        (b'{"prompt": "echo ok"}', JSON, (400, "unknown_scenario")),
    ],
    ids=range(12),
)
def test_a_bad_body_runs_nothing(server, content, headers, refused):
    before = server.runs()
    assert refusal(server.client.post("/eval/run", content=content, headers=BEARER | headers)) == refused
    assert server.runs() == before


def test_bytes_that_are_not_http_get_a_400(server):
    with server.connect() as connection:
        connection.sendall(b"\x16\x03\x01 hello\r\n\r\n")
        assert connection.recv(4096).startswith(b"HTTP/1.1 400")
    assert refusal(server.client.get("/eval/run", headers=BEARER)) == (404, "not_found")


def test_time_and_connections_are_limited(tmp_path):
    with served(tmp_path, *LOCAL_SHELL, "--timeout=1", "-j2") as server, ThreadPoolExecutor() as pool:
        slow_agent = pool.submit(server.evaluate, "sleep 60", "with no suite, any id will do")
        with server.connect() as dripping, suppress(OSError):
            dripping.sendall(b"POST /eval/run HTTP/1.1\r\nx-slow: ")
            while "408" not in server.log.read_text():
                dripping.sendall(b"x")
                time.sleep(0.05)
        assert "408 request_timeout" in server.log.read_text()
        assert slow_agent.result().json()["error"]["message"].startswith("timeout")
        with ExitStack() as stack:
            idle = [stack.enter_context(server.connect()) for _ in range(SPARE_CONNECTIONS + 10)]
            replies = [connection.recv(12) for connection in idle]
        assert set(replies) == {b"HTTP/1.1 408", b""}


def test_a_busy_server_refuses_and_the_run_id_can_be_tried_again(tmp_path):
    with (
        gated_model() as gate,
        served(tmp_path, *GATED_AGENT, "--backend=local", "-j2", env=gate.env) as server,
        ThreadPoolExecutor() as pool,
    ):
        held = [pool.submit(server.invoke, f"run-{number}", "case-a", HELD) for number in (1, 2)]
        try:
            gate.wait_for(2, server.process)
            assert server.client.get("/healthz").json()["active_runs"] == 2
            assert refusal(server.evaluate("Hello.")) == (503, "target_busy")
            assert refusal(server.invoke("run-3", "case-a", "Hello.")) == (503, "target_busy")
            assert refusal(server.invoke("run-1", "case-a", "Hello.")) == (409, "run_id_reused")
            assert refusal(server.evidence("run-1")) == (404, "not_found")
        finally:
            gate.opened.set()
        assert [future.result().json()["final_response"] for future in held] == ["ok", "ok"]
        assert server.invoke("run-3", "case-a", "Hello.").json()["usage"]["output_tokens"] == 20


def test_the_cost_cap_ends_the_service(tmp_path):
    with serving(Reply("ok", usage=(1_000_000, 10))) as model:
        agent = ("--agent=builtin", "--model=anthropic/claude-sonnet-4-5", "--backend=local")
        with served(tmp_path, *agent, "--max-cost=0.01", env=model.env) as server:
            first = server.evaluate("Hello.").json()
            assert first["metadata"]["cost_usd"] > 0.01 and first["tokenUsage"]["total"] == 1_000_010
            assert refusal(server.evaluate("Hello.")) == (503, "budget_spent")
    assert len(model.requests) == 1


@pytest.mark.docker
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL, "daemon lost"], ids=str)
def test_however_it_ends_no_container_is_left(tmp_path, ending):
    with (
        docker_proxy() as proxy,
        ThreadPoolExecutor() as pool,
        served(tmp_path, "--agent=shell", "--backend=docker", env=proxy.env) as server,
    ):
        # Enough events to pass the file's buffer show that the agent is under way.
        held = pool.submit(server.evaluate, "for n in $(seq 500); do echo > $n; done; sleep 600")
        wait_until(lambda: any(path.stat().st_size for path in server.out.glob("*/cases/*/events.jsonl")), "it ran")
        assert len(owned_by(server.process)) == 1
        if ending == "daemon lost":
            proxy.cut()
        else:
            server.process.send_signal(ending)
        status = server.process.wait()
        if ending in (signal.SIGINT, signal.SIGTERM):
            assert (status, owned_by(server.process)) == (130, [])
        wait_until(lambda: not owned_by(server.process), "the container went")
        if ending != signal.SIGKILL:
            assert refusal(held.result()) == (503, "target_unavailable") and server.runs() == []
        assert (status == 3) == (ending == "daemon lost")


def test_every_mistake_is_listed_before_it_listens(cli, tmp_path):
    arguments = (
        "--agent=builtin",
        "--timeout=0",
        "-j0",
        "--port=0",
        "--default-sample=nope",
        "--out",
        tmp_path / "out",
    )
    done = cli("serve", *arguments, env={"WITNESSBOX_TOKEN": ""})
    assert (done.returncode, done.stdout) == (2, "") and not (tmp_path / "out").exists()
    for mistake in ("A bearer token is needed", "needs a model", "--timeout 0", "-j 0", "--default-sample"):
        assert mistake in done.stderr


def test_a_port_in_use_is_explained(cli, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        done = cli("serve", *LOCAL_SHELL, "--port", port, cwd=tmp_path, env={"WITNESSBOX_TOKEN": TOKEN})
    assert done.returncode == 2 and f"Cannot listen on 127.0.0.1 port {port}" in done.stderr


def test_a_token_file_may_come_from_windows_and_a_weak_token_is_refused_unprinted(tmp_path):
    (path := tmp_path / "token").write_text(f"\ufeff{TOKEN}\r\n", "utf-8")
    assert read_token(path).admits(f"Bearer {TOKEN}") and not read_token(path).admits("Bearer \xff")
    path.write_text("hunter2")
    with pytest.raises(ConfigError, match="16 to") as refused:
        read_token(path)
    assert "hunter2" not in str(refused.value)


def test_which_addresses_draw_the_warning():
    assert [is_loopback(host) for host in ("127.0.0.1", "::1", "0.0.0.0", "198.51.100.7")] == [True, True, False, False]


def test_a_default_sample_takes_unknown_ids_but_not_ambiguous_ones():
    shared = {"risk": {"type": "t", "scenario": "both"}}
    samples = [Sample.model_validate(one) for one in (sample("a_b", **shared), sample("a-b", **shared), sample("c"))]
    scenarios = Scenarios(samples, "c")
    assert scenarios.for_scenario("a_b") is samples[0]
    assert scenarios.for_scenario(None) is scenarios.for_scenario("z") is scenarios.for_case("case-z") is samples[2]
    for choose, given in ((scenarios.for_scenario, "both"), (scenarios.for_case, "case-a-b-1")):
        with pytest.raises(Rejection, match="several"):
            choose(given)
