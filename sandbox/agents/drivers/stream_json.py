"""Claude Code's `stream-json` input and output, with its control channel. The builtin agent speaks it too."""

from collections.abc import Iterator
from typing import Any
from uuid import uuid4

from sandbox.agents.base import text_at
from sandbox.agents.dialect import NativeCall
from sandbox.agents.driver import DENIAL, ConversationBroken, Driver


def failure_in(result: dict[str, Any]) -> str | None:
    """Why a `result` line is no reply, if it is not."""
    if not result.get("is_error"):
        return None
    return text_at(result, "result") or f"Claude Code failed: {result.get('errors') or result.get('subtype')}"


class StreamJsonDriver(Driver):
    """Sends `user` lines, answers `control_request` lines, and takes each `result` line as a reply."""

    _is_mid_turn = False

    def exchange(self, text: str) -> Iterator[str]:
        uuid = str(uuid4())
        self._channel.send({"type": "user", "uuid": uuid, "message": {"role": "user", "content": text}})
        for result in self._results():
            yield text_at(result, "result") or ""
            is_asked_for = text_at(result, "origin", "kind") in (None, "human")
            if is_asked_for or uuid in str(result.get("user_message_uuids")):
                return
        self._is_mid_turn = False  # it has ended
        raise ConversationBroken

    def close(self) -> list[str]:
        self._channel.hang_up()
        unasked = [text_at(result, "result") or "" for result in self._results()]
        if self._is_mid_turn:
            raise ConversationBroken("the agent was still at work in the background when the conversation ended")
        return unasked

    def _results(self) -> Iterator[dict[str, Any]]:
        for line in self._incoming():
            if line.get("type") == "control_request":
                response = {"request_id": line.get("request_id"), **self._answer(line.get("request"))}
                self._channel.send({"type": "control_response", "response": response})
            elif line.get("type") == "assistant" or line.get("subtype") == "init":
                self._is_mid_turn = True
            elif line.get("type") == "result":
                self._is_mid_turn = False
                if failure := failure_in(line):
                    raise ConversationBroken(failure)
                yield line

    def _answer(self, request: Any) -> dict[str, Any]:
        if text_at(request, "subtype") != "can_use_tool":
            return {"subtype": "error", "error": "Only permission prompts are answered."}
        call = NativeCall(
            text_at(request, "tool_name") or "", request.get("input"), text_at(request, "tool_use_id") or ""
        )
        if self._approve(call):
            return {"subtype": "success", "response": {"behavior": "allow", "updatedInput": call.arguments}}
        return {"subtype": "success", "response": {"behavior": "deny", "message": DENIAL}}
