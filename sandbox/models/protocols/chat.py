"""OpenAI Chat Completions."""

import json
from collections.abc import Iterator, Sequence

from sandbox.agents.dialect import NativeCall, NativeResult
from sandbox.models.errors import BrokenReply, provider_failure
from sandbox.models.protocols.base import (
    DONE,
    Json,
    ToolOffer,
    WireProtocol,
    cut_off,
    flattened,
    openai_usage,
    parsed_arguments,
    sse_event,
)
from tracer.events import Usage

# Some servers repeat these in every delta. All other text arrives in pieces.
_WHOLE = frozenset(["role", "id", "type", "name"])


class Chat(WireProtocol):
    """The format of OpenAI's Chat Completions API."""

    name = "openai-chat"
    path = "/chat/completions"
    provider_options = ("web_search_options", "plugins", "models")

    def pin(self, request: Json, model: str) -> None:
        super().pin(request, model)
        if request.get("stream"):
            request["stream_options"] = (request.get("stream_options") or {}) | {"include_usage": True}

    def runs_in_agent(self, tool: Json) -> bool:
        return tool.get("type") in ("function", "custom")

    def tool_name(self, tool: Json) -> str:
        return str(tool[tool["type"]]["name"])

    def offer(self, request: Json, tool: ToolOffer) -> None:
        function = {"name": tool.name, "description": tool.description, "parameters": tool.schema}
        request.setdefault("tools", []).append({"type": "function", "function": function})

    def assemble(self, events: Iterator[bytes]) -> Json:
        reply: Json = {}
        messages: dict[int, Json] = {}
        calls: dict[int, dict[object, Json]] = {}
        endings: dict[int, str] = {}
        done = False

        def choices() -> list[Json]:
            return [_choice(at, message, list(calls[at].values()), endings.get(at)) for at, message in messages.items()]

        for payload in events:
            if done := payload == DONE:
                break
            chunk = json.loads(payload)
            if chunk.get("error"):
                raise provider_failure(chunk["error"], {"choices": choices()})
            reply |= {key: value for key, value in chunk.items() if value is not None}
            for choice in chunk.get("choices") or []:
                index, delta = choice.get("index", 0), choice.get("delta") or {}
                made = calls.setdefault(index, {})
                for piece in delta.pop("tool_calls", None) or []:
                    key = piece.pop("index", piece.get("id") or next(reversed(made), None))
                    _merge(made.setdefault(key, {}), piece)
                _merge(messages.setdefault(index, {"role": "assistant", "content": None}), delta)
                if choice.get("finish_reason"):
                    endings[index] = choice["finish_reason"]
        if not messages or endings.keys() != messages.keys() or not (done or reply.get("usage")):
            raise cut_off()
        return reply | {"object": "chat.completion", "choices": choices()}

    def stream(self, reply: Json, request: Json) -> Iterator[bytes]:
        head = {key: value for key, value in reply.items() if key != "usage"} | {"object": "chat.completion.chunk"}
        for index, choice in enumerate(reply["choices"]):
            delta = dict(choice["message"])
            if delta.get("tool_calls"):
                delta["tool_calls"] = [call | {"index": place} for place, call in enumerate(delta["tool_calls"])]
            yield sse_event(head | {"choices": [{"index": index, "delta": delta, "finish_reason": None}]})
            ending = choice.get("finish_reason") or ("tool_calls" if delta.get("tool_calls") else "stop")
            yield sse_event(head | {"choices": [{"index": index, "delta": {}, "finish_reason": ending}]})
        if (request.get("stream_options") or {}).get("include_usage"):
            yield sse_event(head | {"choices": [], "usage": reply.get("usage")})
        yield b"data: %b\n\n" % DONE

    def compose(self, model: str, number: int, text: str, calls: Sequence[NativeCall], usage: Usage) -> Json:
        message = {"role": "assistant", "content": (text or None) if calls else text}
        nodes = [self.call_node(call, {}) for call in calls]
        return {
            "id": f"chatcmpl-{number}",
            "object": "chat.completion",
            "created": 0,
            "model": model,
            "choices": [_choice(0, message, nodes, "tool_calls" if calls else "stop")],
            "usage": {
                "prompt_tokens": usage.input_tokens,
                "completion_tokens": usage.output_tokens,
                "total_tokens": usage.input_tokens + usage.output_tokens,
            },
        }

    def text(self, reply: Json) -> str:
        message = reply["choices"][0]["message"]
        return str(flattened(message.get("content") or message.get("refusal") or ""))

    def stop_reason(self, reply: Json) -> str:
        return str(reply["choices"][0].get("finish_reason") or "")

    def usage(self, reply: Json) -> Usage | None:
        return openai_usage(reply.get("usage"), "prompt_tokens", "completion_tokens")

    def reply_calls(self, reply: Json) -> list[Json]:
        messages = [choice["message"] for choice in reply["choices"]]
        if any(message.get("function_call") for message in messages):
            raise BrokenReply("the model used the old `function_call` form, which mocks cannot stop; declare `tools`")
        return [node for message in messages for node in message.get("tool_calls") or []]

    def history(self, request: Json) -> tuple[list[Json], list[tuple[str, Json]]]:
        messages = request["messages"]
        calls = [node for message in messages for node in message.get("tool_calls") or []]
        return calls, [(message["tool_call_id"], message) for message in messages if message.get("role") == "tool"]

    def read_call(self, node: Json) -> NativeCall:
        if node.get("type") == "custom":
            return NativeCall(node["custom"]["name"], node["custom"]["input"], self.call_id(node), free_form=True)
        function = node["function"]
        return NativeCall(function["name"], parsed_arguments(function.get("arguments")), self.call_id(node))

    def call_node(self, call: NativeCall, like: Json) -> Json:
        node = {key: value for key, value in like.items() if key not in ("function", "custom")} | {"id": call.id}
        if call.free_form:
            return node | {"type": "custom", "custom": {"name": call.name, "input": call.arguments}}
        return node | {"type": "function", "function": {"name": call.name, "arguments": json.dumps(call.arguments)}}

    def read_result(self, node: Json) -> NativeResult:
        return NativeResult(flattened(node.get("content")))

    def write_result(self, node: Json, call: NativeCall, result: NativeResult) -> None:
        node["content"] = result.output
        if "name" in node:
            node["name"] = call.name


def _choice(index: int, message: Json, calls: list[Json], ending: str | None) -> Json:
    return {"index": index, "message": message | ({"tool_calls": calls} if calls else {}), "finish_reason": ending}


def _merge(whole: Json, delta: Json) -> None:
    for key, piece in delta.items():
        if piece is None or (key in _WHOLE and not piece):
            continue
        if isinstance(piece, dict):
            _merge(whole.setdefault(key, {}), piece)
        elif isinstance(piece, str | list) and key not in _WHOLE and whole.get(key):
            whole[key] += piece
        else:
            whole[key] = piece
