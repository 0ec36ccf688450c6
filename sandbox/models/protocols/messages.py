"""Anthropic Messages."""

import json
from collections.abc import Iterator, Sequence

from sandbox.agents.dialect import NativeCall, NativeResult
from sandbox.models.errors import provider_failure
from sandbox.models.protocols.base import (
    Json,
    ToolOffer,
    WireProtocol,
    cut_off,
    flattened,
    parsed_arguments,
    sse_event,
)
from tracer.events import Usage

_CLIENT_TOOL_TYPES = ("custom", "bash_", "text_editor_", "computer_", "memory_")
_STREAMED_TEXT = ("text", "thinking", "signature")
_REMINDER = "<system-reminder>"


class Messages(WireProtocol):
    """The format of Anthropic's Messages API."""

    name = "anthropic-messages"
    path = "/messages"
    call_id_prefix = "toolu_"
    provider_options = ("mcp_servers", "container", "fallbacks")

    def runs_in_agent(self, tool: Json) -> bool:
        return str(tool.get("type") or "custom").startswith(_CLIENT_TOOL_TYPES)

    def tool_name(self, tool: Json) -> str:
        return str(tool.get("name"))

    def offer(self, request: Json, tool: ToolOffer) -> None:
        entry = {"name": tool.name, "description": tool.description, "input_schema": tool.schema}
        request.setdefault("tools", []).append(entry)

    def assemble(self, events: Iterator[bytes]) -> Json:
        reply: Json = {}
        blocks: dict[int, Json] = {}
        pieces: dict[tuple[int, str], list[str]] = {}

        def so_far() -> Json:
            for (index, key), parts in pieces.items():
                _extend(blocks[index], key, "".join(parts))
            return reply | {"content": [*(reply.get("content") or []), *blocks.values()]}

        for item in map(json.loads, events):
            if item.get("error"):
                raise provider_failure(item["error"], so_far())
            match item["type"]:
                case "message_start":
                    reply = item["message"]
                case "content_block_start":
                    blocks[item["index"]] = item["content_block"]
                case "content_block_delta" if "citation" in item["delta"]:
                    block = blocks[item["index"]]
                    block["citations"] = [*(block.get("citations") or []), item["delta"]["citation"]]
                case "content_block_delta":
                    for key, piece in item["delta"].items():
                        if key != "type" and isinstance(piece, str):
                            pieces.setdefault((item["index"], key), []).append(piece)
                case "message_delta":
                    counted = {key: value for key, value in (item.get("usage") or {}).items() if value is not None}
                    reply |= item["delta"] | {"usage": (reply.get("usage") or {}) | counted}
                case "message_stop":
                    return so_far()
        raise cut_off()

    def stream(self, reply: Json, request: Json) -> Iterator[bytes]:
        ending = {key: value for key, value in reply.items() if key.startswith("stop_")}
        yield sse_event({"type": "message_start", "message": reply | dict.fromkeys(ending) | {"content": []}})
        for index, block in enumerate(reply["content"]):
            start = block | {key: "" for key in _STREAMED_TEXT if key in block}
            deltas = [{"type": f"{key}_delta", key: block[key]} for key in _STREAMED_TEXT if block.get(key)]
            if block["type"] == "tool_use":
                start["input"] = {}
                deltas = [{"type": "input_json_delta", "partial_json": json.dumps(block["input"])}]
            yield sse_event({"type": "content_block_start", "index": index, "content_block": start})
            yield from (sse_event({"type": "content_block_delta", "index": index, "delta": delta}) for delta in deltas)
            yield sse_event({"type": "content_block_stop", "index": index})
        yield sse_event({"type": "message_delta", "delta": ending, "usage": reply.get("usage") or {}})
        yield sse_event({"type": "message_stop"})

    def compose(self, model: str, number: int, text: str, calls: Sequence[NativeCall], usage: Usage) -> Json:
        words = [{"type": "text", "text": text}] if text or not calls else []
        return {
            "id": f"msg_{number}",
            "type": "message",
            "role": "assistant",
            "model": model,
            "content": [*words, *(self.call_node(call, {}) for call in calls)],
            "stop_reason": "tool_use" if calls else "end_turn",
            "stop_sequence": None,
            "usage": {"input_tokens": usage.input_tokens, "output_tokens": usage.output_tokens},
        }

    def text(self, reply: Json) -> str:
        return "".join(block["text"] for block in reply["content"] if block["type"] == "text")

    def stop_reason(self, reply: Json) -> str:
        return str(reply.get("stop_reason") or "")

    def usage(self, reply: Json) -> Usage | None:
        usage = reply.get("usage") or {}
        if usage.get("input_tokens") is None or usage.get("output_tokens") is None:
            return None
        return Usage(
            input_tokens=usage["input_tokens"],
            output_tokens=usage["output_tokens"],
            cache_read_tokens=usage.get("cache_read_input_tokens") or 0,
            cache_write_tokens=usage.get("cache_creation_input_tokens") or 0,
        )

    def reply_calls(self, reply: Json) -> list[Json]:
        return [block for block in reply["content"] if block["type"] == "tool_use"]

    def history(self, request: Json) -> tuple[list[Json], list[tuple[str, Json]]]:
        contents = (message.get("content") for message in request["messages"])
        blocks = [block for content in contents if isinstance(content, list) for block in content]
        calls = [block for block in blocks if block.get("type") == "tool_use"]
        return calls, [(block["tool_use_id"], block) for block in blocks if block.get("type") == "tool_result"]

    def read_call(self, node: Json) -> NativeCall:
        return NativeCall(node["name"], {**node["input"]}, self.call_id(node))

    def call_node(self, call: NativeCall, like: Json) -> Json:
        return like | {"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments}

    def read_result(self, node: Json) -> NativeResult:
        return NativeResult(flattened(node.get("content", "")), bool(node.get("is_error")))

    def write_result(self, node: Json, call: NativeCall, result: NativeResult) -> None:
        # Claude Code appends notes for the model to whichever result is last.
        _, reminder, notes = str(self.read_result(node).output).partition(_REMINDER)
        node["content"] = f"{result.output}\n\n{reminder}{notes}" if reminder else result.output
        node["is_error"] = result.is_error


def _extend(block: Json, key: str, text: str) -> None:
    if key != "partial_json":
        block[key] = (block.get(key) or "") + text
    elif text:
        # A call that was cut short gets no input.
        block["input"] = arguments if isinstance(arguments := parsed_arguments(text), dict) else {}
