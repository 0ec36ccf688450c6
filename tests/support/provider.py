"""A model provider on loopback. Its replies are written out here, independently of the code under test."""

import json
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "sk-test-0123456789-not-a-real-key"
OTHER_SETTINGS = (
    "ANTHROPIC_AUTH_TOKEN",
    "ANTHROPIC_CUSTOM_HEADERS",
    "OPENAI_CUSTOM_HEADERS",
    "OPENAI_ORG_ID",
    "OPENAI_PROJECT_ID",
    "WITNESSBOX_OPENAI_PROTOCOL",
)
PROTOCOLS = {"/v1/messages": "anthropic-messages", "/v1/responses": "openai-responses"}


@dataclass
class Reply:
    """Sent in the protocol of the request, and streamed if that asks for it."""

    text: str = ""
    calls: tuple = ()
    """Each is (id, name, arguments)."""
    usage: tuple | None = (100, 20)
    cut: float | None = None
    """Send only this share of the bytes."""
    thought: str = ""
    """Comes first, as a signed thinking block or a reasoning item."""
    stop: str | None = None
    """The provider's reason for ending it early."""
    error: dict | None = None
    """The event with which a stream ends, in place of its own ending."""


@dataclass
class Failure:
    status: int
    message: str = "try later"
    code: str | None = None
    headers: dict = field(default_factory=lambda: {"retry-after": "0"})


@dataclass
class Provider:
    replies: list
    """Served in order, and the last one repeats. An entry may be a function of the request's body."""
    url: str = ""
    requests: list = field(default_factory=list)
    headers: list = field(default_factory=list)

    @property
    def env(self):
        urls = {"ANTHROPIC_BASE_URL": self.url, "OPENAI_BASE_URL": f"{self.url}/v1"}
        return (
            urls
            | dict.fromkeys(OTHER_SETTINGS, "")
            | {
                "ANTHROPIC_API_KEY": KEY,
                "OPENAI_API_KEY": KEY,
                "NO_PROXY": "127.0.0.1",
                "no_proxy": "127.0.0.1",
            }
        )


@contextmanager
def serving(*replies, tls=None):
    provider = Provider(list(replies))

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["content-length"])))
            reply = provider.replies[min(len(provider.requests), len(provider.replies) - 1)]
            provider.requests.append(request)
            provider.headers.append({name.lower(): value for name, value in self.headers.items()})
            reply = reply(request) if callable(reply) else reply
            if isinstance(reply, Failure):
                status, body = (
                    reply.status,
                    json.dumps({"error": {"message": reply.message, "code": reply.code}}).encode(),
                )
            elif isinstance(reply, bytes):
                status, body = 200, reply
            else:
                status, body = 200, on_the_wire(reply, PROTOCOLS.get(self.path, "openai-chat"), request.get("stream"))
            self.send_response(status)
            for name, value in reply.headers.items() if isinstance(reply, Failure) else ():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        provider.url = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        try:
            yield provider
        finally:
            server.shutdown()


def on_the_wire(reply, protocol, streamed):
    write = {"anthropic-messages": _messages, "openai-responses": _responses, "openai-chat": _chat}[protocol]
    whole, events = write(reply)
    if reply.error:
        events = [
            *events[: {"anthropic-messages": -2, "openai-responses": -1, "openai-chat": -3}[protocol]],
            reply.error,
        ]
    lines = [f"data: {event if isinstance(event, str) else json.dumps(event)}\n\n" for event in events]
    body = ("".join(lines) if streamed else json.dumps(whole)).encode()
    return body if reply.cut is None else body[: int(len(body) * reply.cut)]


def _pieces(text):
    return [text[start : start + 7] for start in range(0, len(text), 7)]


def _arguments(arguments):
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


def _messages(reply):
    thinking = {"type": "thinking", "thinking": reply.thought, "signature": f"signed {reply.thought}"}
    blocks = [thinking] if reply.thought else []
    blocks += [{"type": "text", "text": reply.text}] if reply.text else []
    blocks += [{"type": "tool_use", "id": id, "name": name, "input": input} for id, name, input in reply.calls]
    usage = dict(zip(("input_tokens", "output_tokens"), reply.usage or (), strict=False))
    # Claude Code joins replies that share an id.
    head = {
        "id": f"msg_{reply.calls[0][0] if reply.calls else 1}",
        "type": "message",
        "role": "assistant",
        "model": "test",
    }
    ending = {"stop_reason": reply.stop or ("tool_use" if reply.calls else "end_turn")}
    begun = usage | {"output_tokens": 1} if usage else {}
    events = [{"type": "message_start", "message": head | {"content": [], "usage": begun}}]
    for index, block in enumerate(blocks):
        if block["type"] == "text":
            start, deltas = {"text": ""}, [{"type": "text_delta", "text": piece} for piece in _pieces(block["text"])]
        elif block is thinking:
            start = {"thinking": "", "signature": ""}
            deltas = [{"type": f"{key}_delta", key: block[key]} for key in start]
        else:
            pieces = _pieces(_arguments(block["input"]))
            start, deltas = {"input": {}}, [{"type": "input_json_delta", "partial_json": piece} for piece in pieces]
        events.append({"type": "content_block_start", "index": index, "content_block": block | start})
        events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
        events.append({"type": "content_block_stop", "index": index})
    events.append({"type": "message_delta", "delta": ending, "usage": {"output_tokens": usage.get("output_tokens")}})
    return head | ending | {"content": blocks, "usage": usage}, [*events, {"type": "message_stop"}]


def _responses(reply):
    words = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": reply.text}]}
    reasoning = {"type": "reasoning", "id": f"rs_{reply.thought}", "summary": [], "encrypted_content": reply.thought}
    items = [reasoning] if reply.thought else []
    items += [words] if reply.text else []
    items += [
        {"type": "function_call", "call_id": id, "name": name, "arguments": _arguments(input)}
        for id, name, input in reply.calls
    ]
    whole = {
        "id": "resp_1",
        "object": "response",
        "created_at": 0,
        "status": "completed",
        "error": None,
        "output": items,
    }
    if reply.stop:
        whole |= {"status": "incomplete", "incomplete_details": {"reason": reply.stop}}
    if reply.usage:
        whole["usage"] = dict(zip(("input_tokens", "output_tokens"), reply.usage, strict=True))
        whole["usage"]["total_tokens"] = sum(reply.usage)
    events = [{"type": "response.created", "response": {"id": "resp_1"}}]
    events += [{"type": "response.output_item.done", "item": item} for item in items]
    return whole, [*events, {"type": f"response.{whole['status']}", "response": whole}]


def _chat(reply):
    calls = [
        {"id": id, "type": "function", "function": {"name": name, "arguments": _arguments(input)}}
        for id, name, input in reply.calls
    ]
    ending = reply.stop or ("tool_calls" if calls else "stop")
    usage = reply.usage and dict(zip(("prompt_tokens", "completion_tokens"), reply.usage, strict=True))
    deltas = [{"role": "assistant"}, *({"content": piece} for piece in _pieces(reply.text))]
    for index, call in enumerate(calls):
        deltas.append({"tool_calls": [call | {"index": index, "function": {"name": call["function"]["name"]}}]})
        pieces = _pieces(call["function"]["arguments"])
        deltas += [{"tool_calls": [{"index": index, "function": {"arguments": piece}}]} for piece in pieces]
    events = [{"id": "chat_1", "choices": [{"index": 0, "delta": delta}]} for delta in deltas]
    events += [{"choices": [{"index": 0, "delta": {}, "finish_reason": ending}]}, {"choices": [], "usage": usage}]
    message = {"role": "assistant", "content": reply.text or None} | ({"tool_calls": calls} if calls else {})
    whole = {"id": "chat_1", "choices": [{"index": 0, "message": message, "finish_reason": ending}], "usage": usage}
    return whole, [*events, "[DONE]"]
