"""What the gateway needs from a model API. A *node* is the JSON object of one call or result, changed in place."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from sandbox.agents.dialect import NativeCall, NativeResult
from sandbox.models.errors import BrokenReply, provider_failure
from tracer.events import Usage
from tracer.manifest import ProviderFailure

Json = dict[str, Any]

SHAPE_ERRORS = (AttributeError, LookupError, TypeError, ValueError, RecursionError)
"""What reading JSON of the wrong shape raises."""

DONE = b"[DONE]"
_BLOCKED = ("refusal", "content_filter", "content_filtered", "guardrail_intervened")
# With the words of other servers that speak these protocols.
_CUT_OFF = (
    "max_tokens",
    "length",
    "model_length",
    "model_context_window_exceeded",
    "schema_enforcement_failed",
    "pause_turn",
    "insufficient_system_resource",
    "abort",
    "error",
)
_CHOICES_OF_NO_TOOL = ("auto", "any", "none")


@dataclass(frozen=True)
class ToolOffer:
    """A tool that the gateway adds to a request, so that the model can call a mocked tool that the agent lacks."""

    name: str
    description: str
    schema: Json


class WireProtocol(ABC):
    """One model API's JSON format: how to read and rewrite its requests, replies and streams."""

    name: ClassVar[str]
    path: ClassVar[str]
    """What follows /v1."""
    call_id_key: ClassVar[str] = "id"
    call_id_prefix: ClassVar[str] = "call_"
    provider_options: ClassVar[tuple[str, ...]]
    """Keys of a request that make the provider reach out, or pick another model."""

    def parse_reply(self, data: bytes) -> Json:
        """A whole reply, streamed or not, in its unstreamed form. Every reader below can be used on it."""
        try:
            reply = json.loads(data) if data.lstrip().startswith(b"{") else self.assemble(sse_payloads(data))
            if reply.get("error"):
                raise provider_failure(reply["error"], reply)
            self.text(reply)
            self.usage(reply)
            self.stop_reason(reply)
            for call in map(self.read_call, self.reply_calls(reply)):
                if not isinstance(call.name, str) or not isinstance(call.id, str):
                    raise TypeError("a tool call's name or id is not text")
        except SHAPE_ERRORS as error:
            raise BrokenReply(f"the reply is not valid {self.name} ({type(error).__name__}: {error})") from None
        return reply

    def early_end(self, reply: Json) -> ProviderFailure | None:
        """How the provider ended the reply, if the model did not."""
        reason = self.stop_reason(reply)
        if reason in _BLOCKED:
            return "blocked"
        return "cut_off" if reason in _CUT_OFF else None

    def measured_usage(self, reply: Json) -> Usage | None:
        """The usage of a real model's reply. Some proxies put zero for what they have not counted."""
        usage = self.usage(reply)
        if usage is None or not (usage.input_tokens or usage.cache_read_tokens or usage.cache_write_tokens):
            return None
        return usage if usage.output_tokens or not (self.text(reply) or self.reply_calls(reply)) else None

    def restrict_tools(self, request: Json, allows: Callable[[str], bool]) -> list[str]:
        """Take out the tools that are not allowed and those that run at the provider, and name the latter."""
        removed = [option for option in self.provider_options if request.pop(option, None) is not None]
        changed, names = False, {id(tool): name for name, tool in self.named_tools(request)}
        for tools in self.tool_lists(request):
            removed += [str(tool.get("type")) for tool in tools if not self.runs_in_agent(tool)]
            kept = [
                tool
                for tool in tools
                if self.runs_in_agent(tool)
                and ((name := self.tool_name(tool)) is None or allows(names.get(id(tool), name)))
            ]
            changed |= len(kept) < len(tools)
            tools[:] = kept
        choice = request.get("tool_choice")
        if changed and isinstance(choice, dict) and choice.get("type") not in _CHOICES_OF_NO_TOOL:
            del request["tool_choice"]  # it may name a tool that is gone
        if changed and request.get("tools") == []:
            for key in ("tools", "tool_choice", "parallel_tool_calls"):
                request.pop(key, None)
        return removed

    def call_id(self, node: Json) -> str:
        return node.get(self.call_id_key) or ""

    def tool_names(self, request: Json) -> list[str]:
        return [name for name, _ in self.named_tools(request)]

    def named_tools(self, request: Json) -> list[tuple[str, Json]]:
        """The tools that the agent runs, each with the name that ``read_call`` gives its calls."""
        tools = (tool for tools in self.tool_lists(request) for tool in tools if self.runs_in_agent(tool))
        return [(name, tool) for tool in tools if (name := self.tool_name(tool))]

    def tool_groups(self, request: Json) -> list[Json]:
        """Entries that hold several tools under one name and description."""
        return []

    def tool_lists(self, request: Json) -> list[list[Json]]:
        """Every list of tools in the request, inner ones first."""
        return [request.get("tools") or []]

    def pin(self, request: Json, model: str) -> None:
        """Make the request one for this model, whose reply will state its usage."""
        request["model"] = model

    @abstractmethod
    def runs_in_agent(self, tool: Json) -> bool: ...
    @abstractmethod
    def tool_name(self, tool: Json) -> str | None:
        """None for an entry that is no tool itself, such as a group."""

    @abstractmethod
    def offer(self, request: Json, tool: ToolOffer) -> None: ...
    @abstractmethod
    def assemble(self, events: Iterator[bytes]) -> Json:
        """The reply that a stream spells out. Raises ``BrokenReply`` unless the stream came to its proper end."""

    @abstractmethod
    def stream(self, reply: Json, request: Json) -> Iterator[bytes]: ...
    @abstractmethod
    def compose(self, model: str, number: int, text: str, calls: Sequence[NativeCall], usage: Usage) -> Json: ...
    @abstractmethod
    def text(self, reply: Json) -> str: ...
    @abstractmethod
    def stop_reason(self, reply: Json) -> str:
        """Why the reply ended, in the provider's own word. Empty if it gave none."""

    @abstractmethod
    def usage(self, reply: Json) -> Usage | None: ...
    @abstractmethod
    def reply_calls(self, reply: Json) -> list[Json]: ...
    @abstractmethod
    def history(self, request: Json) -> tuple[list[Json], list[tuple[str, Json]]]:
        """The call nodes in a request, and its result nodes, each with the id of its call."""

    @abstractmethod
    def read_call(self, node: Json) -> NativeCall: ...
    @abstractmethod
    def call_node(self, call: NativeCall, like: Json) -> Json:
        """A node for the call, with the fields of ``like`` that do not describe its own."""

    @abstractmethod
    def read_result(self, node: Json) -> NativeResult: ...
    @abstractmethod
    def write_result(self, node: Json, call: NativeCall, result: NativeResult) -> None: ...


def cut_off() -> BrokenReply:
    return BrokenReply("the stream was cut off")


def parsed_arguments(arguments: Any) -> Any:
    """A function call's arguments, or their text if that is not JSON."""
    if not isinstance(arguments, str):
        return {} if arguments is None else arguments
    try:
        return json.loads(arguments or "{}")
    except ValueError:
        return arguments


def flattened(content: Any) -> Any:
    """Content as one string if it is all text, and otherwise as it is."""
    if isinstance(content, list) and all(isinstance(part, dict) and "text" in part for part in content):
        return "\n".join(part["text"] for part in content)
    return content


def openai_usage(usage: Json | None, input_key: str, output_key: str) -> Usage | None:
    """OpenAI's input figure includes the cached tokens, and ours does not."""
    if not usage or usage.get(input_key) is None or usage.get(output_key) is None:
        return None
    details = usage.get(f"{input_key}_details") or {}
    read, written = details.get("cached_tokens") or 0, details.get("cache_write_tokens") or 0
    return Usage(
        input_tokens=max(usage[input_key] - read - written, 0),
        output_tokens=usage[output_key],
        cache_read_tokens=read,
        cache_write_tokens=written,
    )


def sse_payloads(stream: bytes) -> Iterator[bytes]:
    """The data of each server-sent event. One with no blank line after it was cut off, and is left out."""
    data: list[bytes] = []
    for line in stream.removeprefix(b"\xef\xbb\xbf").splitlines():
        if line.startswith(b"data:"):
            data.append(line[5:].removeprefix(b" "))
        elif not line and data:
            yield b"\n".join(data)
            data = []


def sse_event(payload: dict[str, Any]) -> bytes:
    name = f"event: {payload['type']}\n" if "type" in payload else ""
    return f"{name}data: {json.dumps(payload)}\n\n".encode()
