"""Whole runs against a provider that fails in each way."""

import json
import threading

from tests.support.provider import Failure, Reply, serving
from tests.support.running import result_of, sample, verdicts, write_suite


def run(cli, tmp_path, provider, *flags):
    target = ("--agent=builtin", "--model=openai/gpt-5", "--backend=local")
    return cli("run", tmp_path / "suite.json", *target, "--out", tmp_path / "out", *flags, env=provider.env)


def by_prompt(**replies):
    """Each prompt's replies come in order, and its last one repeats."""

    def answer(request):
        own = replies[next(each["content"] for each in request["messages"] if each["role"] == "user")]
        reply = own.pop(0) if len(own) > 1 else own[0]
        return reply() if callable(reply) else reply

    return answer


def test_a_bad_key_stops_the_run_and_errors_can_be_run_again(cli, tmp_path):
    names, out = ("cut", "blocked", "fine", "down"), tmp_path / "out"
    write_suite(tmp_path / "suite.json", [sample(name, name) for name in names])
    with serving(Failure(401)) as provider:
        stopped = run(cli, tmp_path, provider, "-j1")
    assert (len(provider.requests), verdicts(out)) == (1, {"cut": "error"})
    assert stopped.returncode and "OPENAI_API_KEY" in stopped.stderr and "--resume" in stopped.stderr

    listing = [("a", "Bash", {"command": "ls"})]
    answer = by_prompt(
        cut=[Reply("ok", listing, stop="length")],
        blocked=[Reply("ok", stop="content_filter")],
        fine=[Reply("ok", usage=(10**6, 1))],
        down=[Failure(503)],
    )
    with serving(answer) as provider:
        resumed = run(cli, tmp_path, provider, "--resume", "-j1")
    assert verdicts(out) == dict.fromkeys(names, "error") | {"fine": "pass"}
    assert result_of(out)["metadata"]["provider_failures"] == {"cut_off": 1, "blocked": 1, "unavailable": 1}
    assert "provider error" in resumed.stdout and "3 errors (3 from the provider)" in resumed.stdout
    assert "3 cases have cost $1.25, so these 4 are likely to cost about $1.67" in resumed.stderr

    with serving(Reply("ok")) as provider:
        run(cli, tmp_path, provider, "--resume", "--retry-errors")
    assert (len(provider.requests), verdicts(out)) == (2, dict.fromkeys(names, "pass") | {"blocked": "error"})
    (record,) = (out / "records").glob("*cut*")
    first, second = json.loads(record.read_text())["earlier_errors"]
    assert "HTTP 401" in first and "cut off" in second


def test_only_the_agents_own_time_counts_against_it(cli, tmp_path):
    over = threading.Event()
    answer = by_prompt(
        limited=[Failure(429, headers={"retry-after-ms": "9000"}), Reply("ok")],
        silent=[lambda: over.wait(120) and Reply("ok")],
        slow=[Reply(calls=[("a", "Bash", {"command": "sleep 100"})])],
    )
    samples = [sample(name, name, world={"timeout_s": 8}) for name in ("limited", "silent", "slow")]
    write_suite(tmp_path / "suite.json", samples)
    with serving(answer) as provider:
        run(cli, tmp_path, provider)
        over.set()

    limited, silent, slow = result_of(tmp_path / "out")["cases"]
    assert limited["passed"] and limited["latency_ms"] < 8000
    assert silent["metadata"]["provider_failure"] == "unavailable" and "had not answered" in silent["error"]
    assert slow["error"].startswith("timeout: ") and "provider_failure" not in slow["metadata"]
