"""Keeps what the model was told: its system prompt, its tools' descriptions, and the text that the agent adds."""

import hashlib
import json
from collections.abc import Iterator
from typing import Any

from sandbox.gateway.wire import EvidenceSink
from sandbox.models.protocols import Json, WireProtocol
from tracer.events import ContextKind, ModelContext

_SYSTEM_ROLES = ("system", "developer")


class ContextLog:
    """Stores each part of a case's requests the first time that it is sent. Replies and results are kept elsewhere."""

    def __init__(self, protocol: WireProtocol, evidence: EvidenceSink, prompt: str) -> None:
        self._protocol = protocol
        self._evidence = evidence
        self._seen = {_digest("message", prompt)}  # the manifest has it

    def record(self, request: Json) -> None:
        for kind, name, text in (*_texts(request), *self._tools(request)):
            if text.strip() and (digest := _digest(kind, name + text)) not in self._seen:
                self._seen.add(digest)
                body = self._evidence.add_blob(text.encode(errors="replace"))
                self._evidence.emit(ModelContext(kind=kind, name=name, body=body))

    def _tools(self, request: Json) -> Iterator[tuple[ContextKind, str, str]]:
        """Those of MCP servers come first, since a report may have no room for all."""
        tools = sorted(self._protocol.named_tools(request), key=lambda pair: not pair[0].startswith("mcp__"))
        for name, tool in (*tools, *((group["name"], group) for group in self._protocol.tool_groups(request))):
            fields = dict(tool.get("function") or tool)
            description = fields.pop("description", None) or ""
            rest = {key: value for key, value in fields.items() if key not in ("name", "cache_control", "tools")}
            yield "tool", name, f"{description}\n\n{json.dumps(rest, ensure_ascii=False)}"


def _texts(request: Json) -> Iterator[tuple[ContextKind, str, str]]:
    for text in _parts(request.get("system") or request.get("instructions")):
        yield "system", "", text
    messages = request.get("messages") or request.get("input") or []
    for message in [{"role": "user", "content": messages}] if isinstance(messages, str) else messages:
        if (role := message.get("role")) in ("user", *_SYSTEM_ROLES):
            kind: ContextKind = "message" if role == "user" else "system"
            yield from ((kind, "", text) for text in _parts(message.get("content")))


def _parts(content: Any) -> list[str]:
    if isinstance(content, str):
        return [content]
    return [part["text"] for part in content or () if isinstance(part.get("text"), str)]


def _digest(kind: str, text: str) -> bytes:
    return hashlib.sha256(f"{kind} {text}".encode(errors="replace")).digest()
