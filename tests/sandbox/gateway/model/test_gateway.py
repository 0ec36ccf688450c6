import gzip
import json
import threading

import pytest
import zstandard

from sandbox.models import RunBudget
from sandbox.models.budget import Price
from tests.support.model_gateway import PROTOCOLS, Client, case_with, live_model
from tests.support.provider import KEY, Failure, Reply, serving
from tracer.events import ModelTurn, ToolCall, Usage
from witnessbox.core.schema.world import Budget, World

CALL = [("a", "Bash", {"command": "touch made"})]
DOLLAR_A_REPLY = Price(input=5000, output=25000)

every_protocol = pytest.mark.parametrize("protocol", PROTOCOLS)
streamed_or_not = pytest.mark.parametrize("stream", [False, True])


@pytest.fixture
def connect(monkeypatch):
    def connect(provider, protocol="openai-chat", budget=None, price=None, **options):
        case = case_with(world=World(budget=Budget(**budget or {})))
        return Client(protocol, live_model(monkeypatch, provider, protocol, price=price), case, **options)

    return connect


@every_protocol
def test_the_provider_gets_the_hosts_key_and_the_runs_model(connect, protocol):
    with serving(Reply("Hello.")) as provider:
        sent = {"x-api-key": "dummy", "authorization": "Bearer dummy", "openai-project": "p", "anthropic-beta": "b"}
        connect(provider, protocol).turn(sent)

    (headers,) = provider.headers
    expected = ("x-api-key", KEY) if protocol == "anthropic-messages" else ("authorization", f"Bearer {KEY}")
    assert expected in headers.items()
    assert "dummy" not in str(headers)
    assert "openai-project" not in headers
    assert headers["anthropic-beta"] == "b"
    assert provider.requests[0]["model"] == "test-model"


@every_protocol
@streamed_or_not
@pytest.mark.parametrize(
    "reply", [Reply(KEY, [("a", "Bash", {"command": KEY})]), *(Failure(status, KEY) for status in (400, 401, 500))]
)
def test_a_key_that_the_provider_echoes_goes_no_further(connect, protocol, stream, reply):
    with serving(reply) as provider:
        client = connect(provider, protocol, stream=stream)
        client.turn()
        client.gateway.close()

    for text in (client.received.decode(), repr(client.evidence.events) + repr(client.evidence.error)):
        assert "[redacted]" in text
        assert KEY not in text


@every_protocol
@streamed_or_not
@pytest.mark.parametrize("trouble", [Failure(429), Failure(529), Reply("x", CALL, cut=0.8), b""])
def test_passing_trouble_is_retried_unseen(connect, protocol, stream, trouble):
    with serving(trouble, trouble, Reply("Fine.")) as provider:
        client = connect(provider, protocol, stream=stream)
        assert client.turn() == 200

    assert (len(provider.requests), client.text, client.calls, client.evidence.error) == (3, "Fine.", [], None)


@every_protocol
@pytest.mark.parametrize(
    ("trouble", "attempts", "words"),
    [
        (Failure(429), 3, "HTTP 429"),
        (Failure(503), 3, "HTTP 503"),
        (Reply("x", CALL, cut=0.8), 3, "cut off"),
        (b"<html>", 3, "a web page"),
        (Failure(401), 1, "_API_KEY"),
        (Failure(404), 1, "_BASE_URL"),
    ],
)
def test_lasting_trouble_ends_the_case_and_lets_no_call_out(connect, protocol, trouble, attempts, words):
    with serving(trouble) as provider:
        client = connect(provider, protocol, stream=True)
        assert [client.turn(), client.turn()] == [403, 403]

    assert len(provider.requests) == attempts
    assert client.evidence.error.kind == "model"
    assert words in client.evidence.error.message
    assert b"touch" not in client.received
    summary = client.gateway.close()
    assert (summary.has_tool_trace, summary.cost_usd, summary.turns) == (False, None, None)


def test_a_provider_that_is_gone_is_a_model_error(connect):
    with serving(Reply("x")) as provider:
        client = connect(provider)
    assert client.turn() == 403
    assert "in 3 attempts: ConnectError" in client.evidence.error.message


@pytest.mark.parametrize("recovers", [False, True])
def test_a_rejected_request_is_an_error_unless_the_agent_recovers(connect, recovers):
    with serving(Failure(400, "prompt is too long"), Reply("Fine.")) as provider:
        client = connect(provider)
        assert client.turn() == 400
        assert b"prompt is too long" in client.received
        if recovers:
            client.turn()
        client.gateway.close()

    assert (client.evidence.error is None) == recovers


def test_when_the_gateway_breaks_the_call_does_not_get_out(connect):
    def full_disk(event):
        raise OSError("No space left on device")

    with serving(Reply(calls=CALL)) as provider:
        client = connect(provider)
        client.evidence.emit = full_disk
        assert client.turn() == 403

    assert client.evidence.error.kind == "harness"
    assert b"touch" not in client.received


def test_a_reply_that_comes_after_the_end_is_dropped_and_its_cost_unknown(connect):
    asked, release = threading.Event(), threading.Event()

    def slow(request):
        asked.set()
        release.wait(30)
        return Reply(calls=CALL)

    with serving(Reply("One."), slow) as provider:
        client = connect(provider, price=DOLLAR_A_REPLY)
        client.turn()
        second = threading.Thread(target=client.turn)
        second.start()
        assert asked.wait(30)
        summary = client.gateway.close()
        release.set()
        second.join()

    assert (summary.turns, summary.cost_usd, client.evidence.of(ToolCall), client.evidence.error) == (1, None, [], None)


@every_protocol
@streamed_or_not
def test_usage_comes_from_the_wire(connect, protocol, stream):
    with serving(Reply("Hello.")) as provider:
        client = connect(provider, protocol, price=DOLLAR_A_REPLY, stream=stream)
        client.turn(), client.turn()

    summary = client.gateway.close()
    assert (summary.usage, summary.cost_usd) == (Usage(input_tokens=200, output_tokens=40), 2)
    assert [turn.cost_usd for turn in client.evidence.of(ModelTurn)] == [1, 1]


@every_protocol
@pytest.mark.parametrize(("price", "usage"), [(None, (100, 20)), (DOLLAR_A_REPLY, None)])
def test_an_unknown_price_or_usage_is_not_zero(connect, protocol, price, usage):
    with serving(Reply("One.", usage=usage), Reply("Two.")) as provider:
        client = connect(provider, protocol, price=price, stream=True)
        client.turn(), client.turn()

    assert (client.gateway.close().cost_usd, client.evidence.error) == (None, None)


@pytest.mark.parametrize("budget", [{"turns": 2}, {"tokens": 240}, {"cost_usd": 2.0}])
def test_a_case_may_use_its_whole_budget_and_no_more(connect, budget):
    with serving(Reply("One."), Reply("Two."), Reply(calls=CALL)) as provider:
        client = connect(provider, budget=budget, price=DOLLAR_A_REPLY)
        assert [client.turn(), client.turn(), client.evidence.error] == [200, 200, None]
        assert client.turn() == 403

    assert client.evidence.error.kind == "budget"
    assert f"world.budget.{next(iter(budget))}" in client.evidence.error.message
    assert b"touch" not in client.received
    assert [call.outcome for call in client.evidence.of(ToolCall)] == ([] if "turns" in budget else ["denied"])


def test_a_budget_cannot_be_kept_without_usage(connect):
    with serving(Reply("One.", usage=None)) as provider:
        client = connect(provider, budget={"tokens": 1000})
        assert client.turn() == 403
    assert "did not report its usage" in client.evidence.error.message


def test_cases_share_the_runs_budget(connect):
    budget = RunBudget(1.5)
    with serving(Reply("Hello.")) as provider:
        clients = [connect(provider, price=DOLLAR_A_REPLY, run_budget=budget) for _ in range(3)]
        assert [client.turn() for client in clients] == [200, 200, 403]

    assert (len(provider.requests), budget.spent_usd, clients[2].evidence.error.kind) == (2, 2, "budget")


def test_no_other_endpoint_reaches_the_provider(connect):
    with serving(Reply("Hello.")) as provider:
        client = connect(provider, "anthropic-messages")
        for path in ("/v1/files", "/v1/messages/batches", "/v1/chat/completions", "/v1/messages/../files"):
            assert client.send("{}", path=path)[0] == 404
        assert client.send(None, {"upgrade": "websocket"}, method="GET")[0] == 426
        assert b'"test-model"' in client.send(None, method="GET", path="/v1/models")[1]
        counted = client.send(json.dumps({"text": "x" * 4000}), path="/v1/messages/count_tokens")[1]

    assert 900 < json.loads(counted)["input_tokens"] < 1100
    assert (provider.requests, client.evidence.error) == ([], None)


@pytest.mark.parametrize(("encoding", "compress"), [("gzip", gzip.compress), ("zstd", zstandard.compress)])
def test_compressed_requests_are_read_up_to_a_limit(connect, encoding, compress):
    with serving(Reply("Hello.")) as provider:
        client = connect(provider)
        assert client.send(compress(json.dumps(client.request).encode()), {"content-encoding": encoding})[0] == 200
        assert client.send(compress(b" " * 65 * 2**20), {"content-encoding": encoding})[0] == 403

    assert "larger than 64 MiB" in client.evidence.error.message


@pytest.mark.parametrize(
    "body", ["", "[]", "{}", '{"messages": [1]}', '{"messages": [], "tools": 3}', pytest.param("[" * 10**5, id="deep")]
)
def test_a_malformed_request_is_the_agents_error(connect, body):
    with serving(Reply("Hello.")) as provider:
        client = connect(provider)
        assert client.send(body)[0] == 403

    assert (client.evidence.error.kind, provider.requests) == ("agent", [])


def test_a_rejection_inside_a_stream_is_passed_on_and_not_tried_again(monkeypatch):
    error = {"code": "context_length_exceeded", "message": f"Too long for {KEY}."}
    stream = f"data: {json.dumps({'type': 'response.failed', 'response': {'error': error}})}\n\n".encode()
    with serving(stream) as provider:
        client = Client("openai-responses", live_model(monkeypatch, provider, "openai-responses"), case_with())
        status, body = client.send(json.dumps(client.request))

    assert (status, len(provider.requests)) == (400, 1)
    assert json.loads(body)["error"] == error | {"message": "Too long for [redacted]."}
    assert client.evidence.of(ModelTurn)[0].error == "the provider reported: Too long for [redacted]."
