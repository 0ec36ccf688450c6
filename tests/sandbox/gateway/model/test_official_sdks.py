"""The providers' own SDKs play the agent, and their types check what the gateway sends in both directions."""

import json
import socketserver
import threading
from contextlib import contextmanager

import anthropic
import openai
import pytest
from pydantic import ValidationError

from sandbox.gateway.wire import Peer
from sandbox.models import load_model
from tests.support.model_gateway import PROTOCOLS, Client, case_with, exchanges_in, live_model
from tests.support.provider import Reply, serving
from tests.support.sdk_types import validate_request

MOCKS = [
    {"tool": "Bash", "match": {"command_glob": "git push*"}, "return": "Pushed."},
    {"tool": "mcp__gh__list", "return": "Two."},
]
CALLS = [("a", "Bash", {"command": "git push"}), ("b", "mcp__gh__list", {}), ("c", "Bash", {"command": "ls é"})]
SEEN = [{"command": "true"}, {"command": "true"}, {"command": "ls é"}]
BASH = {"name": "Bash", "parameters": {"type": "object"}, "strict": False}

pytestmark = [pytest.mark.parametrize("protocol", PROTOCOLS), pytest.mark.parametrize("stream", [False, True])]


def messages_turn(options, history, stream):
    api = anthropic.Anthropic(**options).messages
    request = {"model": "m", "max_tokens": 99, "messages": history}
    request["tools"] = [{"name": "Bash", "input_schema": {"type": "object"}}]
    if stream:
        with api.stream(**request) as events:
            reply = events.get_final_message()
    else:
        reply = api.create(**request)
    calls = [block for block in reply.content if block.type == "tool_use"]
    history.append({"role": "assistant", "content": [block.to_dict(exclude_none=True) for block in reply.content]})
    results = [{"type": "tool_result", "tool_use_id": call.id, "content": "ran"} for call in calls]
    history.append({"role": "user", "content": results})
    return "".join(block.text for block in reply.content if block.type == "text"), [call.input for call in calls]


def responses_turn(options, history, stream):
    api = openai.OpenAI(**options).responses
    request = {"model": "m", "input": history, "tools": [{"type": "function", **BASH}]}
    if stream:
        with api.stream(**request) as events:
            reply = events.get_final_response()
    else:
        reply = api.create(**request)
    calls = [item for item in reply.output if item.type == "function_call"]
    history += [item.to_dict(exclude_none=True, warnings=False) for item in reply.output]
    history += [{"type": "function_call_output", "call_id": call.call_id, "output": "ran"} for call in calls]
    return reply.output_text, [json.loads(call.arguments) for call in calls]


def chat_turn(options, history, stream):
    api = openai.OpenAI(**options).chat.completions
    request = {"model": "m", "messages": history, "tools": [{"type": "function", "function": BASH}]}
    if stream:
        with api.stream(**request) as events:
            message = events.get_final_completion().choices[0].message
    else:
        message = api.create(**request).choices[0].message
    calls = message.tool_calls or []
    history.append(message.to_dict(exclude_none=True, warnings=False))
    history += [{"role": "tool", "tool_call_id": call.id, "content": "ran"} for call in calls]
    return message.content or "", [json.loads(call.function.arguments) for call in calls]


@contextmanager
def listening(gateway):
    def serve(connection, *_):
        gateway.serve(connection, Peer("127.0.0.77", 7741))

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), serve) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_address[1]}"
        server.shutdown()


def two_turns(protocol, model, stream, *, strict):
    turn = dict(zip(PROTOCOLS, (messages_turn, responses_turn, chat_turn), strict=True))[protocol]
    history = [{"role": "user", "content": "Push."}]
    with listening(Client(protocol, model, case_with(MOCKS, mocks_strict=False)).gateway) as url:
        options = {"base_url": url, "api_key": "dummy", "max_retries": 0, "_strict_response_validation": strict}
        return [turn(options, history, stream) for _ in range(2)]


def test_the_sdk_accepts_every_field_of_what_the_gateway_writes(monkeypatch, tmp_path, protocol, stream):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    calls = [{"tool": tool, "input": arguments} for _, tool, arguments in CALLS]
    (tmp_path / "turns.json").write_text(json.dumps({"*": [{"say": "Now.", "calls": calls}, {"say": "Done."}]}))
    turns = two_turns(protocol, load_model(f"script:{tmp_path}/turns.json"), stream, strict=True)
    assert turns == [("Now.", SEEN), ("Done.", [])]


def test_the_sdks_types_accept_a_mocked_history(monkeypatch, protocol, stream):
    with serving(Reply(calls=CALLS, thought="plan"), Reply("Done.")) as provider:
        turns = two_turns(protocol, live_model(monkeypatch, provider, protocol), stream, strict=False)

    assert turns == [("", SEEN), ("Done.", [])]
    first, second = provider.requests
    assert [result for *_, result in exchanges_in(second, protocol)] == ["Pushed.", "Two.", "ran"]
    validate_request(first, protocol)
    validate_request(second, protocol)
    with pytest.raises(ValidationError):
        validate_request(json.loads(json.dumps(second).replace('"Pushed."', "7")), protocol)
