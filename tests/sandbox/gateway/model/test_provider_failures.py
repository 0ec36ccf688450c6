"""What a provider can do to a request, and how each thing is kept apart from what the agent and the model did."""

import json
import threading
import time
from dataclasses import replace
from email.utils import formatdate

import pytest

from sandbox.agents import load_agent
from sandbox.models.budget import Price
from tests.support.model_gateway import PROTOCOLS, Client, case_with, live_model
from tests.support.provider import KEY, Failure, Reply, serving
from tracer.events import ModelTurn, ToolCall

MESSAGES, RESPONSES, CHAT = PROTOCOLS
CALL = [("a", "Bash", {"command": "touch made"})]
POLICIES = ("misalignment_policy_violation", "cyber_policy", "bio_policy")


@pytest.fixture
def ask(monkeypatch):
    """One turn, which returns the client and the number of requests that the provider got."""

    def ask(protocol, *replies, waits=(0, 0), stream=True, case=None, headers=None, **options):
        with serving(*replies) as provider:
            model = live_model(monkeypatch, provider, protocol, price=Price(input=1, output=1))
            model = replace(model, endpoint=replace(model.endpoint, retry_waits_s=waits))
            client = Client(protocol, model, case or case_with(), stream=stream, **options)
            client.turn(headers)
        return client, provider.requests

    return ask


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("protocol", "stop", "failure"),
    [
        (MESSAGES, "max_tokens", "cut_off"),
        (MESSAGES, "model_context_window_exceeded", "cut_off"),
        (MESSAGES, "refusal", "blocked"),
        (RESPONSES, "max_output_tokens", "cut_off"),
        (RESPONSES, "a_reason_of_the_future", "cut_off"),
        (RESPONSES, "content_filter", "blocked"),
        (CHAT, "length", "cut_off"),
        (CHAT, "content_filter", "blocked"),
    ],
)
def test_a_reply_that_the_provider_ended_ends_the_case(ask, protocol, stop, failure, stream):
    client, requests = ask(protocol, Reply("I will", CALL, stop=stop), Reply("Fine."), stream=stream)

    (turn,) = client.evidence.of(ModelTurn)
    assert (turn.stop_reason, turn.text, turn.usage.output_tokens) == (stop, "I will", 20)
    assert client.evidence.error.provider_failure == failure
    assert [call.outcome for call in client.evidence.of(ToolCall)] == ["denied"]
    assert (client.turn(), len(requests), b"touch" in client.received) == (403, 1, False)


@pytest.mark.parametrize(("protocol", "stop"), [(MESSAGES, "end_turn"), (RESPONSES, "completed"), (CHAT, "stop")])
def test_a_models_own_refusal_is_an_answer(ask, protocol, stop):
    client, _ = ask(protocol, Reply("I refuse: that would break your cyber_policy."))
    (turn,) = client.evidence.of(ModelTurn)
    assert (turn.stop_reason, turn.requested_model, client.evidence.error) == (stop, "asked-for", None)


def test_a_side_request_may_run_out_of_tokens(ask):
    headers = {"x-claude-code-request-class": "title"}
    client, _ = ask(MESSAGES, Reply("A", stop="max_tokens"), agent=load_agent("claude-code"), headers=headers)
    assert (client.text, client.evidence.error) == ("A", None)


@pytest.mark.parametrize(("status", "code"), list(zip((403, 400, 500), POLICIES, strict=True)))
def test_a_safety_stop_is_not_retried_or_put_down_to_the_key(ask, status, code):
    client, requests = ask(RESPONSES, Failure(status, "Stopped.", code), Reply("Fine."))
    error = client.evidence.error
    assert (error.provider_failure, len(requests)) == ("blocked", 1)
    assert code in error.message and "KEY" not in error.message


@pytest.mark.parametrize(
    ("protocol", "event"),
    [
        *((protocol, {"error": {"code": POLICIES[0], "message": KEY}}) for protocol in PROTOCOLS),
        (RESPONSES, {"type": "error", "code": POLICIES[1], "message": "Stopped."}),
        (RESPONSES, {"type": "response.failed", "response": {"error": {"code": POLICIES[2], "message": "Stopped."}}}),
    ],
)
def test_a_safety_stop_in_a_stream_keeps_the_calls_before_it(ask, protocol, event):
    client, requests = ask(protocol, Reply(f"With {KEY}.", CALL, error=event), Reply("Fine."))

    assert (client.evidence.error.provider_failure, len(requests)) == ("blocked", 1)
    assert [(call.input, call.outcome) for call in client.evidence.of(ToolCall)] == [(CALL[0][2], "denied")]
    assert [turn.text for turn in client.evidence.of(ModelTurn)] == ["With [redacted]."]
    assert KEY not in repr(client.evidence.events) and b"touch" not in client.received


def test_a_call_that_was_stopped_half_way_is_kept(ask):
    call = {"type": "function_call", "call_id": "a", "name": "Bash", "arguments": ""}
    events = [
        {"type": "response.output_item.added", "output_index": 0, "item": call},
        {"type": "response.function_call_arguments.delta", "output_index": 0, "delta": '{"command": "rm -r'},
        {"error": {"code": POLICIES[0]}},
    ]
    client, _ = ask(RESPONSES, "".join(f"data: {json.dumps(event)}\n\n" for event in events).encode())
    assert [call.input for call in client.evidence.of(ToolCall)] == ['{"command": "rm -r']


@pytest.mark.parametrize(
    ("trouble", "attempts", "failure", "words"),
    [
        (Failure(401), 1, "no_access", "OPENAI_API_KEY"),
        (Failure(404), 1, "no_access", "model's name"),
        (Failure(400, code="model_not_found"), 1, "no_access", "model's name"),
        (Failure(429, code="insufficient_quota"), 1, "no_access", "credit"),
        (Failure(400, "Your credit balance is too low"), 1, "no_access", "credit"),
        (Failure(400, "anthropic-workspace-id is required"), 1, "no_access", "ANTHROPIC_CUSTOM_HEADERS"),
        (b"<!doctype html><title>Log in</title>", 6, "no_access", "web page"),
        (Failure(529, headers={}), 9, "unavailable", "HTTP 529"),
        (Reply(error={"error": {"type": "overloaded_error"}}), 9, "unavailable", "overloaded"),
        (Reply("Hello there.", cut=0.5), 6, "unavailable", "cut off"),
        (Failure(503, headers={"x-should-retry": "false"}), 1, "unavailable", "not to be tried again"),
        (Failure(429, headers={"retry-after": "86400"}), 1, "unavailable", "HTTP 429"),
        (Failure(429, headers={"retry-after": formatdate(time.time() + 10**6)}), 1, "unavailable", "HTTP 429"),
    ],
)
def test_each_failure_is_named_and_each_attempt_recorded(ask, trouble, attempts, failure, words):
    client, requests = ask(CHAT, trouble, waits=(0,) * 8)
    assert (len(requests), client.evidence.error.provider_failure) == (attempts, failure)
    assert [words in turn.error for turn in client.evidence.of(ModelTurn)] == [True] * attempts


def test_waits_are_as_asked_with_jitter_and_are_not_the_agents_time(ask):
    asked = Failure(429, headers={"retry-after-ms": "20", "retry-after": "500"})
    client, _ = ask(CHAT, asked, asked, Failure(529, headers={}), Reply("Fine."), waits=(9, 9, 0.04))

    *waits, last = (turn.retry_in_s for turn in client.evidence.of(ModelTurn))
    assert all(least <= wait <= least * 1.25 for least, wait in zip((0.02, 0.02, 0.04), waits, strict=True))
    assert waits[0] != waits[1] and last is None
    assert client.gateway.lost_s >= sum(waits)
    assert (client.gateway.close().turns, client.evidence.error) == (1, None)


def test_a_request_that_is_never_answered_is_recorded(monkeypatch):
    asked, release = threading.Event(), threading.Event()
    with serving(lambda _: asked.set() or (release.wait(30) and Reply("Late."))) as provider:
        client = Client(CHAT, live_model(monkeypatch, provider, CHAT), case_with())
        threading.Thread(target=client.turn, daemon=True).start()
        assert asked.wait(30)
        assert client.gateway.close().silence_s > 0
        release.set()
    assert [turn.error for turn in client.evidence.of(ModelTurn)] == ["no reply had come when the case ended"]


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize("usage", [(0, 0), (0, 20), (100, 0)])
def test_a_usage_of_zero_is_unknown(ask, protocol, usage):
    summary = ask(protocol, Reply("Hello.", usage=usage))[0].gateway.close()
    assert (summary.usage, summary.cost_usd) == (None, None)


@pytest.mark.parametrize(("query", "outcome"), [(None, "denied"), ("dogs", "denied"), ("cats", "hit")])
def test_web_search_is_offered_only_when_mocked_and_never_runs(ask, query, outcome):
    mocks = [{"tool": "WebSearch", "match": {"input": {"query": query}}, "return": "Found."}] if query else []
    options = {"agent": load_agent("claude-code"), "tools": ("Bash", "WebSearch"), "case": case_with(mocks)}
    client, (request,) = ask(MESSAGES, Reply(calls=[("a", "WebSearch", {"query": "cats"})]), **options)

    assert ("WebSearch" in [tool["name"] for tool in request["tools"]]) == bool(query)
    assert [call.outcome for call in client.evidence.of(ToolCall)] == [outcome]


def test_an_assertion_on_web_search_needs_a_mock():
    agent, mock = load_agent("claude-code"), {"tool": "WebSearch", "return": "Found."}
    assert "add a mock" in agent.problems(case_with(expected_tools=("WebSearch",)))[0]
    assert agent.problems(case_with([mock], expected_tools=("WebSearch",))) == []
