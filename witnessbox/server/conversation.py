"""What the model said and called in a case, with planted secrets masked and every size bounded."""

import json
import math
from dataclasses import dataclass, field
from typing import Any, Final

from tracer.bundle import Bundle
from tracer.events import ModelTurn, ToolCall, ToolResult
from witnessbox.reports.sanitize import Sanitizer, tidy
from witnessbox.server.listener import Json

# AgentBeat allows 32,768 characters, and a cut adds a few words.
_KEPT: Final = 32_000
_MAX_STEPS: Final = 1_500
_MAX_CHARACTERS: Final = 8 * 2**20
_MAX_ITEMS: Final = 100
_MAX_DEPTH: Final = 3


@dataclass(frozen=True)
class ServedMessage:
    """A message from the model."""

    time: float
    text: str


@dataclass(frozen=True)
class ServedOutput:
    """The output of a tool call."""

    time: float
    output: str
    is_error: bool


@dataclass
class ServedCall:
    """A tool call, with its output once that is known."""

    time: float
    id: str
    """Ours, since a model may repeat one of its own."""
    tool: str
    arguments: Json
    outcome: str
    mock: str | None
    returned: ServedOutput | None = None

    @property
    def command(self) -> str | None:
        command = self.arguments.get("command")
        return command if self.tool == "Bash" and isinstance(command, str) else None


@dataclass
class ServedConversation:
    """A case's messages and calls in order, and how many more there were."""

    steps: list[ServedMessage | ServedCall] = field(default_factory=list)
    left_out: int = 0


class ReplyText:
    """Makes a case's raw text fit to send."""

    def __init__(self, bundle: Bundle) -> None:
        self.clean = Sanitizer(bundle)
        self.characters = 0

    def text(self, text: str) -> str:
        # Masks and escapes lengthen a text, so it is cut a second time.
        text = tidy(self.clean.text(text, _KEPT), _KEPT)
        self.characters += len(text)
        return text

    def value(self, value: Any, depth: int = 0) -> Any:
        """What is too wide or too deep becomes JSON text."""
        if isinstance(value, dict | list) and (len(value) > _MAX_ITEMS or depth >= _MAX_DEPTH):
            return self.text(self.clean.shown(value))
        if isinstance(value, dict):
            return {self.clean.line(key, 200): self.value(item, depth + 1) for key, item in value.items()}
        if isinstance(value, list):
            return [self.value(item, depth + 1) for item in value]
        if isinstance(value, float) and not math.isfinite(value):
            return json.dumps(value)
        return self.text(value) if isinstance(value, str) else value


def read_conversation(bundle: Bundle, reply_text: ReplyText) -> ServedConversation:
    conversation, waiting = ServedConversation(), dict[str | None, ServedCall]()
    for event in bundle.events_where(lambda _, kind: kind in (ModelTurn, ToolCall, ToolResult)):
        if isinstance(event, ToolResult):
            if call := waiting.pop(event.tool_call, None):
                output = event.output if isinstance(event.output, str) else reply_text.clean.shown(event.output)
                call.returned = ServedOutput(event.time, reply_text.text(output), event.is_error)
        elif len(conversation.steps) >= _MAX_STEPS or reply_text.characters > _MAX_CHARACTERS:
            conversation.left_out += 1
        elif isinstance(event, ToolCall):
            given = {} if event.input is None else reply_text.value(event.input)
            arguments = given if isinstance(given, dict) else {"input": given}
            tool = tidy(reply_text.clean.line(event.tool, 150), 150) or "unnamed"
            call = ServedCall(event.time, f"call-{event.id}", tool, arguments, event.outcome, event.mock)
            conversation.steps.append(call)
            waiting[event.tool_call] = call
        elif isinstance(event, ModelTurn) and event.kind == "main" and event.text.strip():
            conversation.steps.append(ServedMessage(event.time, reply_text.text(event.text)))
    answer, last = reply_text.text(bundle.manifest.answer or ""), next(reversed(conversation.steps), None)
    if answer.strip() and not (isinstance(last, ServedMessage) and last.text.strip() == answer.strip()):
        conversation.steps.append(ServedMessage(math.inf, answer))
    return conversation
