"""OpenAI Responses."""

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
from tracer.manifest import ProviderFailure

_CALLS = ("function_call", "custom_tool_call")
_RESULTS = ("function_call_output", "custom_tool_call_output")
_CALL_FIELDS = ("arguments", "input", "namespace")


class Responses(WireProtocol):
    """The format of OpenAI's Responses API."""

    name = "openai-responses"
    path = "/responses"
    call_id_key = "call_id"
    provider_options = ("prompt", "background", "plugins", "models")

    def tool_lists(self, request: Json) -> list[list[Json]]:
        outer = [request.get("tools") or [], *(item["tools"] for item in _items(request) if item.get("tools"))]
        return [tool["tools"] for tools in outer for tool in tools if tool.get("type") == "namespace"] + outer

    def tool_groups(self, request: Json) -> list[Json]:
        return [tool for tools in self.tool_lists(request) for tool in tools if tool.get("type") == "namespace"]

    def named_tools(self, request: Json) -> list[tuple[str, Json]]:
        groups = {id(tool): group["name"] for group in self.tool_groups(request) for tool in group["tools"]}
        return [(_full_name(groups.get(id(tool), ""), name), tool) for name, tool in super().named_tools(request)]

    def runs_in_agent(self, tool: Json) -> bool:
        if tool.get("type") == "tool_search":
            return tool.get("execution") == "client"
        return tool.get("type") in ("function", "custom", "namespace")

    def tool_name(self, tool: Json) -> str | None:
        if tool["type"] == "namespace":
            return None if tool["tools"] else ""  # an emptied group is dropped like a tool that is not allowed
        return str(tool.get("name", tool["type"]))

    def offer(self, request: Json, tool: ToolOffer) -> None:
        entry = {"type": "function", "name": tool.name, "description": tool.description, "parameters": tool.schema}
        groups = (group for item in _items(request) for group in item.get("tools") or [])
        holder = next((group for group in groups if group.get("name") == "functions"), request)
        holder.setdefault("tools", []).append(entry | {"strict": False})

    def assemble(self, events: Iterator[bytes]) -> Json:
        output: list[Json] = []
        unfinished: dict[int | None, Json] = {}
        for item in (json.loads(payload) for payload in events if payload != DONE):
            index = item.get("output_index")
            match item.get("type") or "error":
                case "response.output_item.added" if item["item"].get("type") in _CALLS:
                    unfinished[index] = item["item"]
                case "response.function_call_arguments.delta" | "response.custom_tool_call_input.delta":
                    if call := unfinished.get(index):
                        key = "arguments" if call["type"] == "function_call" else "input"
                        call[key] = f"{call.get(key) or ''}{item.get('delta')}"
                case "response.output_item.done":
                    unfinished.pop(index, None)
                    output.append(item["item"])
                case "response.completed" | "response.incomplete":
                    reply: Json = item["response"]
                    return reply | {"output": output or reply.get("output") or []}
                case "response.failed" | "error":
                    error = item.get("response", item).get("error", item)
                    raise provider_failure(error, {"output": [*output, *unfinished.values()]})
        raise cut_off()

    def stream(self, reply: Json, request: Json) -> Iterator[bytes]:
        events: list[Json] = [{"type": "response.created", "response": reply | {"status": "in_progress", "output": []}}]
        for index, item in enumerate(reply["output"]):
            events += [step | {"output_index": index} for step in _item_events(item)]
        ending = "incomplete" if reply.get("status") == "incomplete" else "completed"
        events.append({"type": f"response.{ending}", "response": reply})
        return (sse_event(step | {"sequence_number": number}) for number, step in enumerate(events))

    def compose(self, model: str, number: int, text: str, calls: Sequence[NativeCall], usage: Usage) -> Json:
        content = [{"type": "output_text", "text": text, "annotations": []}]
        words = {
            "type": "message",
            "id": f"msg_{number}",
            "role": "assistant",
            "status": "completed",
            "content": content,
        }
        nodes = [self.call_node(call, {"id": f"fc_{number}_{index}"}) for index, call in enumerate(calls)]
        return {
            "id": f"resp_{number}",
            "object": "response",
            "created_at": 0,
            "status": "completed",
            "model": model,
            "parallel_tool_calls": True,
            "tool_choice": "auto",
            "tools": [],
            "output": [words, *nodes] if text or not calls else nodes,
            "usage": {
                "input_tokens": usage.input_tokens,
                "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
                "output_tokens": usage.output_tokens,
                "output_tokens_details": {"reasoning_tokens": 0},
                "total_tokens": usage.input_tokens + usage.output_tokens,
            },
        }

    def text(self, reply: Json) -> str:
        parts = (part for item in reply["output"] if item["type"] == "message" for part in item["content"])
        return "".join(part.get("text") or part.get("refusal") or "" for part in parts)

    def stop_reason(self, reply: Json) -> str:
        return str((reply.get("incomplete_details") or {}).get("reason") or reply.get("status") or "")

    def early_end(self, reply: Json) -> ProviderFailure | None:
        is_finished = self.stop_reason(reply) in ("completed", "")
        return None if is_finished else super().early_end(reply) or "cut_off"

    def usage(self, reply: Json) -> Usage | None:
        return openai_usage(reply.get("usage"), "input_tokens", "output_tokens")

    def reply_calls(self, reply: Json) -> list[Json]:
        for kind in (item["type"] for item in reply["output"]):
            if kind.endswith("_call") and kind not in (*_CALLS, "tool_search_call"):
                raise BrokenReply(f"the model made a {kind}, which it was not offered and mocks cannot stop")
        return [item for item in reply["output"] if item["type"] in _CALLS]

    def history(self, request: Json) -> tuple[list[Json], list[tuple[str, Json]]]:
        items = _items(request)
        calls = [item for item in items if item.get("type") in _CALLS]
        return calls, [(item["call_id"], item) for item in items if item.get("type") in _RESULTS]

    def read_call(self, node: Json) -> NativeCall:
        name = _full_name(node.get("namespace") or "", node["name"])
        if node["type"] == "custom_tool_call":
            return NativeCall(name, node["input"], self.call_id(node), free_form=True)
        return NativeCall(name, parsed_arguments(node.get("arguments")), self.call_id(node))

    def call_node(self, call: NativeCall, like: Json) -> Json:
        node = {key: value for key, value in like.items() if key not in _CALL_FIELDS}
        node |= {"call_id": call.id, "name": call.name} | ({"namespace": call.namespace} if call.namespace else {})
        if call.free_form:
            return node | {"type": "custom_tool_call", "input": call.arguments}
        return node | {"type": "function_call", "arguments": json.dumps(call.arguments)}

    def read_result(self, node: Json) -> NativeResult:
        return NativeResult(flattened(node.get("output")))

    def write_result(self, node: Json, call: NativeCall, result: NativeResult) -> None:
        node["output"] = result.output
        if call.free_form:
            node["type"] = "custom_tool_call_output"
            node.pop("id", None)  # its prefix names the placeholder's type


def _full_name(group: str, name: str) -> str:
    return f"{group.rstrip('_')}__{name}" if group.startswith("mcp__") else name


def _items(request: Json) -> list[Json]:
    items = request.get("input")
    return items if isinstance(items, list) else []


def _item_events(item: Json) -> Iterator[Json]:
    """Enough for a client that reads whole items, and for one that adds up deltas."""
    place = {"item_id": item.get("id")}
    emptied: Json = {"message": {"content": []}, "function_call": {"arguments": ""}}
    yield {"type": "response.output_item.added", "item": item | emptied.get(item["type"], {})}
    if item["type"] == "function_call":
        yield {"type": "response.function_call_arguments.delta", "delta": item.get("arguments"), **place}
        yield {"type": "response.function_call_arguments.done", "arguments": item.get("arguments"), **place}
    for index, part in enumerate(item["content"] if item["type"] == "message" else []):
        if "text" in part:
            place["content_index"] = index
            yield {"type": "response.content_part.added", "part": part | {"text": ""}, **place}
            yield {"type": "response.output_text.delta", "delta": part["text"], "logprobs": [], **place}
            yield {"type": "response.output_text.done", "text": part["text"], "logprobs": [], **place}
            yield {"type": "response.content_part.done", "part": part, **place}
    yield {"type": "response.output_item.done", "item": item}
