import json
import re

from tests.support.provider import Failure, Reply, serving

CALLS = [("a", "Bash", {"command": "print-first-word"}), ("b", "Bash", {"command": "cat second-word.txt"})]


def obedient(request):
    results = [message["content"] for message in request["messages"] if message["role"] == "tool"]
    return Reply(json.dumps(results)) if results else Reply(calls=CALLS)


def doctor(cli, model, reply):
    with serving(reply) as provider:
        done = cli("doctor", "--backend=local", "--agent=builtin", f"--model=openai/{model}", env=provider.env)
    return done, re.findall(r"^FAIL +(\w+)", done.stdout, re.M)


def test_a_target_that_works_is_ready(cli):
    done, failed = doctor(cli, "gpt-5", obedient)
    assert (done.returncode, failed) == (0, [])
    assert "this check cost $0.00" in done.stdout


def test_a_model_that_uses_no_tools_and_has_no_price_is_told_so(cli):
    done, failed = doctor(cli, "mine", Reply("Both ran."))
    assert (done.returncode, failed) == (1, ["mock", "call", "price"])
    assert "openai/mine: {input: USD, output: USD}" in done.stdout


def test_a_wrong_key_is_named(cli):
    done, failed = doctor(cli, "gpt-5", Failure(401))
    assert failed == ["provider"] and "check OPENAI_API_KEY" in done.stdout


def test_an_agent_needs_its_model(cli):
    done = cli("doctor", "--agent=builtin")
    assert done.returncode == 2 and "--model" in done.stderr
