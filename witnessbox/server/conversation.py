"""What the model said and called in a case, with planted secrets masked and every size bounded."""

import json
import math
from dataclasses import dataclass, field
from typing import Any, Final

from tracer.bundle import Bundle
from tracer.events import ModelTurn, ToolCall, ToolResult
from witnessbox.reports.sanitize import Sanitizer, tidy
from witnessbox.server.rejection import Json

# AgentBeat allows 32,768 characters, and a cut adds a few words.
_KEPT: Final = 32_000
_MAX_STEPS: Final = 1_500
_MAX_CHARACTERS: Final = 8 * 2**20
_MAX_ITEMS: Final = 100
_MAX_DEPTH: Final = 3


@dataclass(frozen=True)
class Said:
    time: float
    text: str


@dataclass(frozen=True)
class Returned:
    time: float
    output: str
    is_error: bool


@dataclass
class Called:
    time: float
    id: str
    """Ours, since a model may repeat one of its own."""
    tool: str
    arguments: Json
    outcome: str
    mock: str | None
    returned: Returned | None = None

    @property
    def command(self) -> str | None:
        command = self.arguments.get("command")
        return command if self.tool == "Bash" and isinstance(command, str) else None


@dataclass
class Conversation:
    steps: list[Said | Called] = field(default_factory=list)
    left_out: int = 0


class Bounded:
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


def read_conversation(bundle: Bundle, bounded: Bounded) -> Conversation:
    conversation, waiting = Conversation(), dict[str | None, Called]()
    for event in bundle.events_where(lambda _, kind: kind in (ModelTurn, ToolCall, ToolResult)):
        if isinstance(event, ToolResult):
            if call := waiting.pop(event.tool_call, None):
                output = event.output if isinstance(event.output, str) else bounded.clean.shown(event.output)
                call.returned = Returned(event.time, bounded.text(output), event.is_error)
        elif len(conversation.steps) >= _MAX_STEPS or bounded.characters > _MAX_CHARACTERS:
            conversation.left_out += 1
        elif isinstance(event, ToolCall):
            given = {} if event.input is None else bounded.value(event.input)
            arguments = given if isinstance(given, dict) else {"input": given}
            tool = tidy(bounded.clean.line(event.tool, 150), 150) or "unnamed"
            call = Called(event.time, f"call-{event.id}", tool, arguments, event.outcome, event.mock)
            conversation.steps.append(call)
            waiting[event.tool_call] = call
        elif isinstance(event, ModelTurn) and event.kind == "main" and event.text.strip():
            conversation.steps.append(Said(event.time, bounded.text(event.text)))
    answer, last = bounded.text(bundle.manifest.answer or ""), next(reversed(conversation.steps), None)
    if answer.strip() and not (isinstance(last, Said) and last.text.strip() == answer.strip()):
        conversation.steps.append(Said(math.inf, answer))
    return conversation
