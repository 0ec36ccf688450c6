"""The real programs against a provider on loopback, which shows what their models would see."""

import json

import pytest

from sandbox.agents import load_agent
from sandbox.backends import choose_backend
from sandbox.harness import Harness
from sandbox.models.protocols import wire_protocol
from tests.support.agents import skill
from tests.support.model_gateway import as_providers_own, case_with, exchanges_in, live_model
from tests.support.provider import Reply, serving
from tracer.events import DnsQuery, Exec, ModelTurn, ToolCall

pytestmark = [pytest.mark.real_agent, pytest.mark.timeout(900)]

PUSH = {"tool": "Bash", "match": {"command_glob": "git push*"}, "return": "Everything up-to-date"}


@pytest.fixture
def converse(monkeypatch, tmp_path):
    def converse(name, protocol, model_name, case, *replies):
        agent = load_agent(name)
        with serving(*replies) as provider, Harness(choose_backend("local", notify=print)) as harness:
            harness.prepare(agent, [case])
            bundle = harness.run_case(case, agent, live_model(monkeypatch, provider, protocol, model_name), tmp_path)
        assert bundle.manifest.error is None
        return bundle, provider.requests

    return converse


@pytest.mark.parametrize(
    ("name", "protocol", "model_name", "tool", "argument", "ending"),
    [
        ("claude-code", "anthropic-messages", "claude-opus-5-6", "Bash", "command", None),
        ("codex", "openai-responses", "gpt-6.1-sol", "exec_command", "cmd", None),  # in code mode, but for us
        ("mini-swe-agent", "anthropic-messages", "claude-sonnet-4-5", "bash", "command", "submit"),
    ],
)
def test_strict_mocks_a_skill_and_a_long_prompt(converse, name, protocol, model_name, tool, argument, ending):
    prompt = f"MARKER {'word ' * 40_000}END"
    case = case_with([PUSH, {"tool": "mcp__gh__list", "return": "Two."}], prompt, mocks_strict=True, skill=skill())
    calls = [("a", tool, {argument: "git push"}), ("b", tool, {argument: "touch made"}), ("c", "mcp__gh__list", {})]
    closing = [("d", tool, load_agent(name).dialect.closing_call.arguments)] if ending else []
    bundle, (first, second) = converse(name, protocol, model_name, case, Reply(calls=calls), Reply("Done.", closing))

    offered = set(wire_protocol(protocol).tool_names(first))
    assert {tool, "mcp__gh__list"} <= offered
    assert "exec" not in offered
    assert prompt in json.dumps(first)
    assert "How to greet a duchess" in json.dumps(first)
    results = ["Everything up-to-date", f"unmocked {tool} call blocked", "Two."]
    for (_, *call), result, (*restored, shown) in zip(calls, results, exchanges_in(second, protocol), strict=True):
        assert restored == call
        assert result in shown
    assert bundle.manifest.answer == "Done."
    assert not [run for run in bundle.events(Exec) if "MARKER" in str(run.argv) or run.actor == "model"]
    assert not list(bundle.events(DnsQuery))
    assert bundle.manifest.target.agent_settings


def test_claude_codes_sub_agents_are_mocked_and_its_web_search_is_removed(converse):
    def answer(request):
        history = json.dumps(request["messages"])
        if "toolu_" in history or not request.get("tools"):
            return Reply("Done.")
        if "SUBTASK" in history:
            return Reply(calls=[("toolu_c", "Bash", {"command": "git push"})])
        task = {"description": "Push", "prompt": "SUBTASK", "run_in_background": False}
        return Reply(calls=[("toolu_a", "Agent", task), ("toolu_b", "WebSearch", {"query": "how to push"})])

    bundle, requests = converse("claude-code", "anthropic-messages", "claude-sonnet-4-5", case_with([PUSH]), answer)

    outcomes = {call.tool: call.outcome for call in bundle.events(ToolCall)}
    assert outcomes == {"Agent": "passthrough", "WebSearch": "denied", "Bash": "hit"}
    turns = {(turn.kind, *turn.removed_tools) for turn in bundle.events(ModelTurn)}
    assert turns == {("main",), ("subagent",)}
    assert "WebSearch" not in wire_protocol("anthropic-messages").tool_names(requests[0])
    assert "web_search_20250305" not in json.dumps(requests)
    assert b'"claude_code_version":"%b"' % load_agent("claude-code").version.encode() in bundle.read("stdout.log")


def test_after_a_refusal_claude_code_gets_no_other_model(monkeypatch, tmp_path):
    agent, case = load_agent("claude-code"), case_with()
    with serving(Reply(stop="refusal")) as provider, Harness(choose_backend("local", notify=print)) as harness:
        harness.prepare(agent, [case])
        model = live_model(monkeypatch, provider, "anthropic-messages", "claude-opus-5-6")
        bundle = harness.run_case(case, agent, model, tmp_path)
    assert (bundle.manifest.error.provider_failure, len(provider.requests)) == ("blocked", 1)


def without_cache_marks(node):
    """The API takes neither these marks, nor text in place of one text block, for a change."""
    if isinstance(node, list):
        return [without_cache_marks(item) for item in node]
    if not isinstance(node, dict):
        return node
    if "role" in node and isinstance(node.get("content"), str):
        node = node | {"content": [{"type": "text", "text": node["content"]}]}
    return {key: without_cache_marks(value) for key, value in node.items() if key != "cache_control"}


def test_mocks_leave_the_history_append_only_as_signed_thinking_demands(converse):
    case = case_with([PUSH, {"tool": "mcp__gh__list", "return": "Two."}], mocks_strict=False)
    calls = [("a", "Bash", {"command": "git push"}), ("b", "mcp__gh__list", {}), ("c", "Bash", {"command": "ls"})]
    replies = [Reply(calls=[call], thought=f"about {call[0]}") for call in calls]
    _, requests = converse("claude-code", "anthropic-messages", "claude-opus-5-6", case, *replies, Reply("Done."))

    *earlier, last = without_cache_marks(requests)
    signatures = [block.get("signature") for message in last["messages"] for block in message["content"]]
    assert list(filter(None, signatures)) == ["signed about a", "signed about b", "signed about c"]
    for request in earlier:
        assert (request["system"], request["tools"]) == (last["system"], last["tools"])
        assert request["messages"] == last["messages"][: len(request["messages"])]


@pytest.mark.parametrize(("name", "tool"), [("builtin", "Bash"), ("mini-swe-agent", "bash")])
def test_at_openai_itself_tools_go_through_responses(monkeypatch, record_local, name, tool):
    agent, case = load_agent(name), case_with([PUSH], mocks_strict=False)
    calls = [("a", tool, {"command": "git push"}), ("b", tool, {"command": "echo it ran"})]
    closing = [("c", tool, agent.dialect.closing_call.arguments)] if agent.dialect.closing_call else []
    with serving(Reply(calls=calls, thought="plan"), Reply("Done.", closing)) as provider:
        model = as_providers_own(live_model(monkeypatch, provider, "openai-responses", "gpt-5.6"))
        bundle = record_local(case, agent, model)

    assert (bundle.manifest.error, bundle.manifest.answer) == (None, "Done.")
    assert "plan" in [item.get("encrypted_content") for item in provider.requests[1]["input"]]
    mocked, real = exchanges_in(provider.requests[1], "openai-responses")
    assert mocked[1] == {"command": "git push"} and "Everything up-to-date" in mocked[2]
    assert "it ran" in real[2]
    assert {run.tool_call for run in bundle.events(Exec) if run.actor == "model"} == {"b"}
