import json
import random
from pathlib import Path

import pytest

from sandbox.models.errors import BrokenReply
from sandbox.models.protocols import wire_protocol
from tests.support.model_gateway import PROTOCOLS
from tests.support.provider import Reply, on_the_wire
from tracer.events import Usage

SAMPLES = Path(__file__).parent / "samples"
AWKWARD = ["a", " ", "\n", "\r", "\n\n", "data: ", "[DONE]", '"', "\\", "\u2028", "\x85", "é", "😀", "\x00", "{"]
WITH_USAGE = {"stream_options": {"include_usage": True}}

every_protocol = pytest.mark.parametrize("protocol", PROTOCOLS)


def random_reply(rng):
    def text():
        return "".join(rng.choices(AWKWARD, k=rng.randrange(12)))

    calls = [(f"id{number}", "Bash", {"command": text(), text(): [1, None]}) for number in range(rng.randrange(4))]
    return Reply(text(), calls, (rng.randrange(999), rng.randrange(999)))


def meaning(wire, reply):
    calls = [(call.id, call.name, call.arguments) for call in map(wire.read_call, wire.reply_calls(reply))]
    usage = wire.usage(reply)
    return Reply(wire.text(reply), calls, usage and (usage.input_tokens, usage.output_tokens))


@every_protocol
def test_a_reply_means_the_same_streamed_unstreamed_and_streamed_again(protocol):
    wire, rng = wire_protocol(protocol), random.Random(1)
    for _ in range(150):
        sent = random_reply(rng)
        stream = on_the_wire(sent, protocol, True)
        noisy = b"\xef\xbb\xbf" + stream.replace(b"\n\ndata: ", b"\n\n: ping\n\nid: 1\ndata:").replace(b"\n", b"\r\n")
        for data in (stream, noisy, on_the_wire(sent, protocol, False)):
            reply = wire.parse_reply(data)
            assert meaning(wire, reply) == sent
            assert meaning(wire, wire.parse_reply(b"".join(wire.stream(reply, WITH_USAGE)))) == sent


@every_protocol
@pytest.mark.parametrize("streamed", [False, True])
def test_a_reply_cut_at_any_byte_is_broken_or_lacks_nothing(protocol, streamed):
    wire, sent = wire_protocol(protocol), Reply("Hi", [("a", "Bash", {"command": "rm -r x"})])
    data = on_the_wire(sent, protocol, streamed)
    complete = len(data.removesuffix(b"data: [DONE]\n\n"))
    for size in range(complete):
        with pytest.raises(BrokenReply):
            wire.parse_reply(data[:size])
    assert meaning(wire, wire.parse_reply(data[:complete])) == sent


def mutated(value, rng):
    if rng.random() < 0.02:
        return rng.choice([None, 0, -1.5, "", "x", [], {}, [[]], {"type": "x"}, True])
    if isinstance(value, dict):
        return {key: mutated(item, rng) for key, item in value.items() if rng.random() > 0.01}
    return [mutated(item, rng) for item in value] if isinstance(value, list) else value


@every_protocol
def test_a_mangled_reply_is_broken_or_passed_on_with_the_same_calls(protocol):
    wire, rng, outcomes = wire_protocol(protocol), random.Random(2), set()
    for _ in range(1200):
        streamed = rng.random() < 0.5
        parts = on_the_wire(random_reply(rng), protocol, streamed).split(b"data: ")
        parts = [
            json.dumps(mutated(json.loads(part), rng)).encode() + b"\n\n" if _is_json(part) else part for part in parts
        ]
        try:
            reply = wire.parse_reply(b"data: ".join(parts))
        except BrokenReply:
            outcomes.add("broken")
            continue
        outcomes.add("read")
        again = wire.parse_reply(b"".join(wire.stream(reply, WITH_USAGE)))
        assert meaning(wire, again).calls == meaning(wire, reply).calls
    assert outcomes == {"broken", "read"}


def _is_json(data):
    try:
        return isinstance(json.loads(data), dict)
    except ValueError:
        return False


def test_thinking_and_its_signature_survive():
    wire = wire_protocol("anthropic-messages")
    reply = wire.parse_reply((SAMPLES / "claude-reply-tools.sse").read_bytes())
    again = wire.parse_reply(b"".join(wire.stream(reply, {})))
    assert again == reply
    assert again["content"][0] == {"type": "thinking", "thinking": "plan2", "signature": "c2lnt1_0"}


@pytest.mark.parametrize(
    ("protocol", "reply"),
    [
        ("anthropic-messages", {"input_tokens": 10, "output_tokens": 5, "cache_read_input_tokens": 90}),
        ("openai-responses", {"input_tokens": 100, "output_tokens": 5, "input_tokens_details": {"cached_tokens": 90}}),
        ("openai-chat", {"prompt_tokens": 100, "completion_tokens": 5, "prompt_tokens_details": {"cached_tokens": 90}}),
    ],
)
def test_cached_tokens_are_counted_once(protocol, reply):
    assert wire_protocol(protocol).usage({"usage": reply}) == Usage(
        input_tokens=10, output_tokens=5, cache_read_tokens=90
    )


@pytest.mark.parametrize(
    ("protocol", "data", "words"),
    [
        ("anthropic-messages", 'data: {"type":"error","error":{"message":"Overloaded"}}\n\n', "Overloaded"),
        ("openai-responses", 'data: {"type":"response.failed","response":{"error":{"message":"No"}}}\n\n', "No"),
        ("openai-chat", 'data: {"error":{"message":"Busy"}}\n\n', "Busy"),
        ("openai-responses", '{"output":[{"type":"local_shell_call"}]}', "mocks cannot stop"),
        ("openai-chat", '{"choices":[{"message":{"function_call":{"name":"Bash"}}}]}', "mocks cannot stop"),
    ],
)
def test_errors_and_calls_that_cannot_be_screened_break_a_reply(protocol, data, words):
    with pytest.raises(BrokenReply, match=words):
        wire_protocol(protocol).parse_reply(data.encode())
