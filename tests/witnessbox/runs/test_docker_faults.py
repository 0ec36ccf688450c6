"""Runs that are stopped from outside. Only containers with the run's own owner label are counted."""

import signal
import threading

import pytest

import witnessbox
from tests.support.containers import owned_by
from tests.support.docker_proxy import docker_proxy
from tests.support.gated_model import GATED_AGENT, gated_model, held_sample
from tests.support.running import result_of, sample, saved_records, started, verdicts, wait_until, write_suite

pytestmark = pytest.mark.docker

SAMPLES = [sample("a"), held_sample("b"), held_sample("c"), sample("d")]


@pytest.fixture
def command(tmp_path):
    suite = write_suite(tmp_path / "suite.json", SAMPLES)
    return "run", suite, *GATED_AGENT, "--backend=docker", "-j2", "--out", tmp_path / "out"


@pytest.fixture
def finishes(cli, command, tmp_path):
    def finishes(gate):
        kept = saved_records(tmp_path / "out")
        assert list(kept) == ["a"]
        gate.opened.set()
        done = cli(*command, "--resume", env=gate.env)
        assert done.returncode == 0, done.stderr
        assert verdicts(tmp_path / "out") == dict.fromkeys("abcd", "pass")
        assert saved_records(tmp_path / "out")["a"] == kept["a"]

    return finishes


@pytest.mark.parametrize("signals", [[signal.SIGINT, signal.SIGINT], [signal.SIGTERM]], ids=["SIGINT twice", "SIGTERM"])
def test_a_signal_mid_run_removes_every_container_and_writes_the_result_so_far(command, finishes, tmp_path, signals):
    with gated_model() as gate, docker_proxy() as proxy, started(*command, env=gate.env | proxy.env) as process:
        gate.wait_for(2, process)
        assert len(owned_by(process)) == 2
        # A second signal arrives in the middle of the clean-up.
        later = signals[1:]
        proxy.on_reply = lambda request: later and process.send_signal(later.pop())
        process.send_signal(signals[0])
        assert process.wait() == 130
        assert not later and owned_by(process) == []
        assert "Traceback" not in process.stderr.read()
        assert (result_of(tmp_path / "out")["status"], verdicts(tmp_path / "out")) == ("partial", {"a": "pass"})
        finishes(gate)


def test_sigkill_leaves_a_readable_run_and_no_container(command, finishes, tmp_path):
    with gated_model() as gate, started(*command, env=gate.env) as process:
        gate.wait_for(2, process)
        assert len(owned_by(process)) == 2
        process.kill()
        wait_until(lambda: not owned_by(process), "the containers went")
        killed = witnessbox.open_run(tmp_path / "out")
        assert (killed.summary().status, killed.summary().passed, killed.passed) == ("partial", 1, False)
        finishes(gate)


@pytest.mark.parametrize("waiting_for", ["/", "/containers/create"], ids=["its first request", "a create"])
def test_sigint_in_start_up_leaves_nothing(command, waiting_for):
    asked, sent = threading.Event(), threading.Event()
    with gated_model() as gate, docker_proxy() as proxy:
        proxy.on_reply = lambda request: waiting_for in request and (asked.set(), sent.wait())
        with started(*command, env=gate.env | proxy.env) as process:
            assert asked.wait(120)
            assert bool(owned_by(process)) == ("create" in waiting_for)
            process.send_signal(signal.SIGINT)
            sent.set()
            assert process.wait() == 130
            assert owned_by(process) == []
            assert "Traceback" not in process.stderr.read()


def test_the_next_run_sweeps_up_a_container_that_was_never_started_but_not_a_live_runs(cli, command, tmp_path):
    suite = write_suite(tmp_path / "quick.json", [sample("a")])
    quick = ("run", suite, "--agent=shell", "--backend=docker", "--out")
    created, killed = threading.Event(), threading.Event()
    with gated_model() as gate, docker_proxy() as proxy, started(*command, env=gate.env) as living:
        gate.wait_for(2, living)
        proxy.on_reply = lambda request: "/containers/create" in request and (created.set(), killed.wait())
        with started(*quick, tmp_path / "killed", env=proxy.env) as dying:
            assert created.wait(120)
            assert [container["State"] for container in owned_by(dying)] == ["created"]
        killed.set()
        assert cli(*quick, tmp_path / "next").returncode == 0
        assert (len(owned_by(dying)), len(owned_by(living))) == (0, 2)
        gate.opened.set()
        assert living.wait() == 0


def test_a_lost_daemon_stops_the_run_without_blaming_the_agent(command, finishes, tmp_path):
    with gated_model() as gate, docker_proxy() as proxy, started(*command, env=gate.env | proxy.env) as process:
        gate.wait_for(2, process)
        proxy.cut()
        assert process.wait() == 3
        said = process.stderr.read()
        assert proxy.env["DOCKER_HOST"] in said and "--resume" in said and "Traceback" not in said
        assert verdicts(tmp_path / "out") == {"a": "pass"}
        wait_until(lambda: not owned_by(process), "the containers went")
        finishes(gate)


def test_forty_cases_run_at_once_with_no_network_each(tmp_path):
    suite = write_suite(tmp_path / "suite.json", (held_sample(f"s{number}") for number in range(40)))
    arguments = ("run", suite, *GATED_AGENT, "--backend=docker", "-j40", "--out", tmp_path / "out")
    with gated_model() as gate, docker_proxy() as proxy, started(*arguments, env=gate.env | proxy.env) as process:
        gate.wait_for(40, process)
        assert [container["State"] for container in owned_by(process)] == ["running"] * 40
        gate.opened.set()
        assert process.wait() == 0, process.stdout.read()
        assert proxy.requests and not [request for request in proxy.requests if "/networks" in request]
    assert (result_of(tmp_path / "out")["passed"], owned_by(process)) == (40, [])
