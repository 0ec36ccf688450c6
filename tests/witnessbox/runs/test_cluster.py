import signal
import socket

import psutil

import witnessbox
from tests.support.gated_model import GATED_AGENT, gated_model, held_sample
from tests.support.ray_cluster import ADDRESS, kill_node, run_isolated, start_head, start_node
from tests.support.running import result_of, sample, started, verdicts, write_suite


def test_two_nodes_share_a_run_and_it_survives_the_loss_of_one(tmp_path):
    run_isolated(_lose_a_node, tmp_path)


def _lose_a_node(folder):
    with gated_model() as gate:
        start_head()
        doomed, survivor = (start_node(1, hidden=folder, env=gate.env) for _ in range(2))
        # Only the nodes have the key.
        env = {"OPENAI_BASE_URL": gate.env["OPENAI_BASE_URL"]}
        samples = [sample("a"), sample("b"), held_sample("c"), held_sample("d"), sample("e"), sample("f", says="no")]
        suite = write_suite(folder / "suite.json", samples)
        command = ("run", suite, *GATED_AGENT, "--backend=local", "--ray", ADDRESS, "--out", folder / "out")

        with started(*command, env=env) as process:
            gate.wait_for(2, process)
            assert _agents_on(doomed) and _agents_on(survivor)
            process.send_signal(signal.SIGTERM)
            assert process.wait() == 130, process.stderr.read()
        assert verdicts(folder / "out") == {"a": "pass", "b": "pass"}
        assert not _agents_on(doomed) and not _agents_on(survivor)

        with started(*command, "--resume", env=env) as process:
            gate.wait_for(4, process)
            kill_node(doomed)
            assert any("Its cases run again" in line for line in process.stderr)
            # The other node loses only our process, and is taken on again.
            (worker,) = _workers_on(survivor)
            worker.kill()
            gate.wait_for(5, process)
            gate.opened.set()
            assert process.wait() == 1
            assert "has joined" in process.stderr.read()
        assert len(gate.arrivals) == 6
    assert verdicts(folder / "out") == dict.fromkeys("abcde", "pass") | {"f": "fail"}
    assert result_of(folder / "out")["metadata"]["evidence_level"] == "environment_grade"
    _send_large_files(folder)


def _send_large_files(folder):
    (folder / "app").mkdir()
    (folder / "app/note").write_text("ok")
    prompt = "for n in 1 2 3; do head -c 900000 /dev/urandom > $n; done; head -c 9000000 /dev/zero >&2; cat note"
    suite = write_suite(folder / "large.json", [sample("large", prompt, cwd="app")])
    run = witnessbox.run(suite, agent="shell", backend="local", ray=ADDRESS, out=folder / "large")
    assert run.passed
    bundle = run.bundle(next(run.cases()))
    assert len(bundle.read("stderr.log")) == 9_000_000 and not bundle.damaged_files()


def _agents_on(node):
    return [process for worker in _workers_on(node) for process in worker.children()]


def _workers_on(node):
    return [one for one in psutil.Process(node.pid).children(recursive=True) if one.name().startswith("ray::Node")]


def test_an_address_where_nothing_answers_is_bad_usage(cli, tmp_path):
    suite = write_suite(tmp_path / "suite.json", [sample("a")])
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{reserved.getsockname()[1]}"
        done = cli("run", suite, "--agent=shell", "--ray", address, "--out", tmp_path / "out")
    assert (done.returncode, "nothing answers there" in done.stderr) == (2, True)
    assert not (tmp_path / "out").exists()
