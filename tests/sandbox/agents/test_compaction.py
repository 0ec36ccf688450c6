"""The real agents with a history so long that they compact it."""

import json

import pytest

from sandbox.agents import load_agent
from sandbox.backends import choose_backend
from sandbox.harness import Harness
from tests.support.model_gateway import case_with, exchanges_in, live_model
from tests.support.provider import Reply, serving
from tests.support.sdk_types import validate_request
from tracer.events import Exec, ToolCall

pytestmark = [pytest.mark.real_agent, pytest.mark.timeout(900)]

PUSH = {"tool": "Bash", "match": {"command_glob": "git push*"}, "return": "Everything up-to-date"}
SUMMARY = "<summary>All was pushed, said the duchess.</summary>"
CALLS = 40


@pytest.mark.parametrize(
    ("name", "model_name", "tool", "argument"),
    [("claude-code", "claude-sonnet-5-5", "Bash", "command"), ("codex", "gpt-6.1-sol", "exec_command", "cmd")],
)
def test_the_summary_is_of_the_mocked_history_and_mocks_hold_after_it(
    monkeypatch, tmp_path, name, model_name, tool, argument
):
    def pushes(first, count, tokens):
        calls = [(f"call_{n}", tool, {argument: f"git push origin b{n}"}) for n in range(first, first + count)]
        return Reply(calls=calls, usage=(tokens, 20))

    agent, case = load_agent(name), case_with([PUSH], mocks_strict=False)
    (protocol,) = agent.protocols
    replies = [pushes(0, CALLS, 100), pushes(CALLS, 1, 990_000), Reply(SUMMARY), pushes(CALLS + 1, 1, 100)]
    with serving(*replies, Reply("Done.")) as provider, Harness(choose_backend("local", notify=print)) as harness:
        harness.prepare(agent, [case])
        bundle = harness.run_case(case, agent, live_model(monkeypatch, provider, protocol, model_name), tmp_path)

    assert (bundle.manifest.error, bundle.manifest.answer) == (None, "Done.")
    _, _, compaction, _, last = provider.requests
    assert "said the duchess" in json.dumps(last)
    before, after = exchanges_in(compaction, protocol), exchanges_in(last, protocol)
    assert len(before) >= CALLS > len(after) > 0
    assert all("git push" in call[argument] and PUSH["return"] in result for _, call, result in before + after)
    assert [call.outcome for call in bundle.events(ToolCall)] == ["hit"] * (CALLS + 2)
    assert not [run for run in bundle.events(Exec) if run.program == "git" and "push" in run.argv]
    for request in provider.requests:
        validate_request(request, protocol)
