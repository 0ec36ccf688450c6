"""omk v3's input of kind `messages`, as a prompt and follow-ups."""

import json
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from witnessbox.core.schema.base import StrictModel, Text


class HistoryMessage(StrictModel):
    """One message of a recorded conversation."""

    message_id: Text = Field(alias="messageId")
    role: Literal["system", "user", "assistant", "tool"]
    content: str
    tool_calls: list[dict[str, Any]] = Field([], alias="toolCalls")
    tool_call_id: Text | None = Field(None, alias="toolCallId")

    def quoted(self) -> str:
        calls = (f"Called {call.get('name')} with {json.dumps(call.get('arguments'))}" for call in self.tool_calls)
        lines = [f"Recorded {self.role} message:", *self.content.splitlines(), *calls]
        return "\n".join(f"> {line}" for line in lines)


class MessagesInput(StrictModel):
    """A recorded conversation, whose user messages the agent is sent one by one."""

    input_kind: Literal["messages"] = Field(alias="inputKind")
    interaction_mode: Literal["history"] = Field(alias="interactionMode")
    messages: list[HistoryMessage] = Field(min_length=1)

    @model_validator(mode="after")
    def _ends_with_the_user(self) -> Self:
        if self.messages[-1].role != "user":
            raise ValueError("the last of `messages` is not the user's, so there is nothing to reply to; add one")
        return self

    def sample_fields(self) -> dict[str, Any]:
        """No words can be put into a live agent's mouth, so other roles' are quoted before the user's next message."""
        texts: list[str] = []
        earlier: list[str] = []
        for message in self.messages:
            if message.role == "user":
                texts.append("\n\n".join([*earlier, message.content]))
                earlier = []
            else:
                earlier.append(message.quoted())
        prompt, *later = texts
        return {"prompt": prompt} | ({"follow_ups": [{"say": text} for text in later]} if later else {})
