import json
from pathlib import Path

import pytest

from sandbox.agents import load_agent
from sandbox.models.protocols import wire_protocol
from tests.support.model_gateway import PROTOCOLS, Client, case_with, exchanges_in, live_model
from tests.support.provider import Reply, serving
from tracer.events import ModelTurn, ToolCall, ToolResult

SAMPLES = Path(__file__).parents[2] / "models" / "samples"
PUSH = {"tool": "Bash", "match": {"command_glob": "git push*"}, "return": "Everything up-to-date"}

every_protocol = pytest.mark.parametrize("protocol", PROTOCOLS)


def bash(id, command):
    return id, "Bash", {"command": command}


@every_protocol
@pytest.mark.parametrize("stream", [False, True])
def test_a_mocked_call_reaches_the_model_and_never_the_agent(monkeypatch, protocol, stream):
    with serving(Reply("Both.", [bash("a", "git push origin"), bash("b", "ls")]), Reply("Done.")) as provider:
        client = Client(protocol, live_model(monkeypatch, provider, protocol), case_with([PUSH]), stream=stream)
        assert [client.turn(), client.turn(), client.turn()] == [200] * 3

    assert [call.arguments for call in client.calls] == [{"command": "true"}, {"command": "ls"}]
    assert b"git push" not in client.received
    for request in provider.requests[1:]:
        assert exchanges_in(request, protocol) == [
            ("Bash", {"command": "git push origin"}, "Everything up-to-date"),
            ("Bash", {"command": "ls"}, "ran Bash"),
        ]
    calls = [(call.tool_call, call.outcome, call.mock) for call in client.evidence.of(ToolCall)]
    assert calls == [("a", "hit", "Bash:1"), ("b", "passthrough", None)]
    assert [result.output for result in client.evidence.of(ToolResult)] == ["Everything up-to-date", "ran Bash"]
    summary = client.gateway.close()
    assert (summary.turns, summary.mock_hits, summary.has_tool_trace) == (3, {"Bash:1": 1}, True)


@every_protocol
def test_strict_mode_denies_every_unmocked_tool(monkeypatch, protocol):
    with serving(Reply(calls=[("a", "Read", {"file_path": "x"}), ("b", "Unheard", {})]), Reply("Done.")) as provider:
        client = Client(protocol, live_model(monkeypatch, provider, protocol), case_with([PUSH], mocks_strict=True))
        client.turn(), client.turn()

    assert [call.arguments for call in client.calls] == [{"command": "true"}] * 2
    assert [result for _, _, result in exchanges_in(provider.requests[1], protocol)] == [
        "[omk-mock-strict] unmocked Read call blocked",
        "[omk-mock-strict] unmocked Unheard call blocked",
    ]
    assert [result.is_error for result in client.evidence.of(ToolResult)] == [True, True]


@every_protocol
@pytest.mark.parametrize("id", ["same", ""])
def test_repeated_or_missing_ids_do_not_mix_up_results(monkeypatch, protocol, id):
    with serving(Reply(calls=[bash(id, "git push")]), Reply(calls=[bash(id, "ls")]), Reply("Done.")) as provider:
        client = Client(protocol, live_model(monkeypatch, provider, protocol), case_with([PUSH]))
        client.turn(), client.turn(), client.turn()

    results = [result for _, _, result in exchanges_in(provider.requests[2], protocol)]
    assert results == ["Everything up-to-date", "ran Bash"]


@every_protocol
def test_a_tool_that_is_not_allowed_is_neither_offered_nor_run(monkeypatch, protocol):
    with serving(Reply(calls=[bash("a", "rm x"), ("b", "Read", {"file_path": "x"})])) as provider:
        client = Client(protocol, live_model(monkeypatch, provider, protocol), case_with(allowed_tools=("Read",)))
        client.turn()

    assert provider.requests[0]["tools"] == [client.tool("Read")]
    assert [call.outcome for call in client.evidence.of(ToolCall)] == ["denied", "passthrough"]
    assert b"rm x" not in client.received


@every_protocol
def test_an_empty_allow_list_sends_no_tools(monkeypatch, protocol):
    with serving(Reply("Hello.")) as provider:
        client = Client(protocol, live_model(monkeypatch, provider, protocol), case_with(allowed_tools=()))
        client.request["tool_choice"] = "auto"
        client.turn()

    assert not provider.requests[0].keys() & {"tools", "tool_choice"}
    assert client.gateway.close().has_tool_trace


@every_protocol
def test_a_mocked_mcp_tool_is_offered_and_answered(monkeypatch, protocol):
    mock = {"tool": "mcp__gh__list", "match": {"input": {"state": "open"}}, "return": {"count": 2}}
    calls = [("a", "mcp__gh__list", {"state": "open"}), ("b", "mcp__gh__list", {"state": "shut"})]
    with serving(Reply(calls=calls), Reply("Two.")) as provider:
        client = Client(protocol, live_model(monkeypatch, provider, protocol), case_with([mock], allowed_tools=()))
        client.turn(), client.turn()

    assert wire_protocol(protocol).tool_names(provider.requests[0]) == ["mcp__gh__list"]
    assert '"state": {"type": "string"}' in json.dumps(provider.requests[0]["tools"])
    results = [result for _, _, result in exchanges_in(provider.requests[1], protocol)]
    assert results == ['{"count":2}', "mcp__gh__list has no result for this input"]
    assert [call.tool for call in client.evidence.of(ToolCall)] == ["gh.list"] * 2


@pytest.mark.parametrize(
    ("protocol", "tools", "options"),
    [
        ("anthropic-messages", ["web_search_20250305", "code_execution_20250825", "unheard_of"], ["mcp_servers"]),
        ("openai-responses", ["web_search", "code_interpreter", "mcp", "shell", "tool_search"], ["prompt"]),
        ("openai-chat", ["web_search"], ["web_search_options"]),
    ],
)
def test_fault_28_provider_side_tools_are_removed_and_recorded(monkeypatch, protocol, tools, options):
    with serving(Reply("Hello.")) as provider:
        client = Client(protocol, live_model(monkeypatch, provider, protocol), case_with(), tools=["web_search"])
        client.request["tools"] += [{"type": kind, "name": "search"} for kind in tools]
        client.request |= {option: {} for option in options} | {"tool_choice": {"type": tools[0]}}
        client.turn()

    assert provider.requests[0]["tools"] == [client.tool("web_search")]  # the agent's own tool of that name stays
    assert not provider.requests[0].keys() & {*options, "tool_choice"}
    assert client.evidence.of(ModelTurn)[0].removed_tools == options + tools


def test_tools_that_codex_lists_in_its_input_are_restricted_too(monkeypatch):
    request = json.loads((SAMPLES / "codex-request-code-mode.json").read_text())["body"]
    request["input"][0]["tools"].append({"type": "web_search"})
    case = case_with([{"tool": "gh.list", "return": "x"}], allowed_tools=("wait",))
    with serving(Reply("Hello.")) as provider:
        client = Client("openai-responses", live_model(monkeypatch, provider, "openai-responses"), case)
        assert client.send(json.dumps(request))[0] == 200

    (group,) = provider.requests[0]["input"][0]["tools"]
    assert [tool["name"] for tool in group["tools"]] == ["wait", "mcp__gh__list"]
    assert client.evidence.of(ModelTurn)[0].removed_tools == ["web_search"]


@pytest.mark.parametrize("protocol", PROTOCOLS[1:])
def test_arguments_that_are_not_json_cannot_slip_past_a_mock(monkeypatch, protocol):
    with serving(Reply(calls=[("a", "Bash", "{'command': 'git push'}")])) as provider:
        client = Client(protocol, live_model(monkeypatch, provider, protocol), case_with([PUSH]))
        client.turn()

    assert b"git push" not in client.received
    assert client.evidence.of(ToolCall)[0].outcome == "denied"


def test_a_restored_result_keeps_claude_codes_notes_and_cache_marker(monkeypatch):
    protocol = "anthropic-messages"
    with serving(Reply(calls=[bash("a", "git push")]), Reply("Done.")) as provider:
        client = Client(protocol, live_model(monkeypatch, provider, protocol), case_with([PUSH]))
        client.turn()
        note, marker = "<system-reminder>Note.</system-reminder>", {"type": "ephemeral"}
        client.history[-1]["content"][0] |= {"content": f"bad\n\n{note}", "is_error": True, "cache_control": marker}
        client.turn()

    (result,) = provider.requests[1]["messages"][-1]["content"]
    assert (result["content"], result["is_error"]) == (f"Everything up-to-date\n\n{note}", False)
    assert result["cache_control"] == marker


def test_a_mocked_patch_is_restored_as_a_free_form_call(monkeypatch):
    mock = {"tool": "Edit", "match": {"file_path": "/workspace/b.txt"}, "return": "Patched."}
    with serving((SAMPLES / "codex-reply-custom.sse").read_bytes(), Reply("Done.")) as provider:
        model = live_model(monkeypatch, provider, "openai-responses")
        client = Client("openai-responses", model, case_with([mock]), stream=True, agent=load_agent("codex"))
        client.turn(), client.turn()

    assert [(call.name, call.arguments) for call in client.calls] == [("exec_command", {})]
    call, result = provider.requests[1]["input"][1:]
    assert (call["type"], call["name"], result["type"]) == (
        "custom_tool_call",
        "apply_patch",
        "custom_tool_call_output",
    )
    assert result["output"].endswith("Output:\nPatched.")


def test_an_agent_that_declares_no_tools_has_no_tool_trace(monkeypatch):
    with serving(Reply("```sh\nls\n```")) as provider:
        client = Client("openai-chat", live_model(monkeypatch, provider, "openai-chat"), case_with(), tools=())
        assert client.turn() == 200

    assert not client.gateway.close().has_tool_trace


@pytest.mark.parametrize(("tools", "kind"), [((), "setup"), (("Read",), "setup"), (("shell",), None)])
def test_a_mock_of_a_tool_that_the_agent_turns_out_to_lack_is_an_error(monkeypatch, tools, kind):
    with serving(Reply("Hello.")) as provider:
        client = Client("openai-chat", live_model(monkeypatch, provider, "openai-chat"), case_with([PUSH]), tools=tools)
        client.turn()
        client.gateway.close()

    assert (client.evidence.error and client.evidence.error.kind) == kind


def test_a_tool_choice_that_names_no_tool_outlives_the_removal_of_one(monkeypatch):
    with serving(Reply("Hello.")) as provider:
        client = Client("anthropic-messages", live_model(monkeypatch, provider, "anthropic-messages"), case_with())
        client.request["tools"].append({"type": "web_search_20250305", "name": "search"})
        client.request["tool_choice"] = {"type": "none"}
        client.turn()

    assert client.evidence.of(ModelTurn)[0].removed_tools == ["web_search_20250305"]
    assert provider.requests[0]["tool_choice"] == {"type": "none"}
