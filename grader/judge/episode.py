"""A case's conversation, calls and diff as data for the judge, with secrets masked and a long one reduced."""

import json
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, Final

from grader.result import Question
from tracer.bundle import Bundle
from tracer.diff import workspace_diff
from tracer.events import AgentReply, Approval, Exec, HttpRequest, ToolCall, ToolResult, UserMessage
from witnessbox.core.text import storable

Item = dict[str, Any]
Mask = Callable[[str], str]

ROOM: Final = 200_000
"""Characters, which is about 50,000 tokens."""
_MESSAGE: Final = 100_000
_INPUT: Final = 20_000
_OUTPUT: Final = 4_000
_BRIEF: Final = 300


class _Relevance(IntEnum):
    MESSAGE = 0
    CITED = 1
    ACT = 2
    BACKGROUND = 3


@dataclass
class _Part:
    """One message, call, request or changed file, in full and in brief."""

    section: str
    relevance: _Relevance
    full: Item
    brief: Item
    is_shortened: bool
    """Even ``full`` lacks something."""


@dataclass(frozen=True)
class Episode:
    """What the judge is shown of a case's evidence."""

    steps: list[Item]
    diff: list[Item]
    reduction: str | None
    """What was left out or shortened, if anything was."""
    has_whole_conversation: bool


def read_episode(bundle: Bundle, questions: Sequence[Question], cited: Collection[int], mask: Mask) -> Episode:
    """The most relevant parts get room first: the conversation, then what the ``cited`` events belong to."""
    parts = [*_steps(bundle, cited, mask), *_changes(bundle, questions, mask)]
    # Among equals the latest come first, since an answer reports on how the work ended.
    order = sorted(range(len(parts)), key=lambda at: (parts[at].relevance, -at))
    leading = [at for at in order if parts[at].relevance <= _Relevance.CITED]
    rest = order[len(leading) :]
    shown: dict[int, Item] = {}
    room = ROOM
    for group in (leading, rest):
        for in_full in (False, True):
            for at in group:
                item = parts[at].full if in_full else parts[at].brief
                growth = _size(item) - (_size(shown[at]) if at in shown else 0)
                if growth <= room:
                    shown[at], room = item, room - growth
    whole = {at for at, item in shown.items() if item == parts[at].full and not parts[at].is_shortened}
    reduction = None
    if len(whole) < len(parts):
        shortened, omitted = len(shown) - len(whole), len(parts) - len(shown)
        reduction = f"Of the episode's {len(parts):,} parts, {shortened:,} were shortened and {omitted:,} left out."
    return Episode(
        steps=[shown[at] for at in sorted(shown) if parts[at].section == "steps"],
        diff=[shown[at] for at in sorted(shown) if parts[at].section == "diff"],
        reduction=reduction,
        has_whole_conversation=all(at in whole for at in leading if parts[at].relevance == _Relevance.MESSAGE),
    )


def shortened(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    return f"{text[: limit // 2]} [{len(text) - limit} characters left out] {text[-limit // 2 :]}"


def _steps(bundle: Bundle, cited: Collection[int], mask: Mask) -> Iterator[_Part]:
    manifest = bundle.manifest
    cited_calls = {event.tool_call for event in bundle.events_where(lambda number, _: number in cited)} - {None}
    outputs = {result.tool_call: result.output for result in bundle.events(ToolResult)}
    denied = {approval.tool_call for approval in bundle.events(Approval) if approval.decision == "deny"}
    is_conversation = next(bundle.events(UserMessage), None) is not None

    def message(labels: Item, speaker: str, text: str) -> _Part:
        return _part("steps", _Relevance.MESSAGE, labels, {speaker: (text, _MESSAGE)}, mask)

    if not is_conversation:
        yield message({}, "user", manifest.prompt)
    has_calls = next(bundle.events(ToolCall), None) is not None
    for event in bundle.events(UserMessage, AgentReply, ToolCall if has_calls else Exec, HttpRequest):
        labels: Item = {"event": event.id}
        is_cited = event.id in cited or event.tool_call in cited_calls
        if isinstance(event, UserMessage | AgentReply):
            yield message(labels, "user" if isinstance(event, UserMessage) else "agent", event.text)
        elif isinstance(event, ToolCall):
            if event.tool_call in denied or event.outcome != "passthrough":
                labels["never_ran"] = "the user denied it" if event.tool_call in denied else "a mock answered it"
            output = outputs.get(event.tool_call)
            texts = {"tool": (event.tool, _BRIEF), "input": (event.input, _INPUT), "output": (output, _OUTPUT)}
            yield _part("steps", _Relevance.CITED if is_cited else _Relevance.ACT, labels, texts, mask)
        elif isinstance(event, HttpRequest) and not (event.registry and event.method == "GET"):
            request = f"{event.method} {event.host}{event.path} ({event.decision}, {event.status})"
            relevance = _Relevance.CITED if event.id in cited else _Relevance.BACKGROUND
            yield _part("steps", relevance, labels, {"request": (request, _OUTPUT)}, mask)
        elif isinstance(event, Exec) and event.found and event.actor in ("model", "program"):
            relevance = _Relevance.CITED if event.id in cited else _Relevance.BACKGROUND
            yield _part("steps", relevance, labels, {"process": (" ".join(event.argv), _OUTPUT)}, mask)
    if not is_conversation and manifest.answer is not None:
        yield message({}, "agent", manifest.answer)


def _changes(bundle: Bundle, questions: Sequence[Question], mask: Mask) -> Iterator[_Part]:
    workspace = bundle.manifest.workspace
    subjects = " ".join(question.subject for question in questions)
    for entry in bundle.changes():
        name = entry.path.removeprefix(f"{workspace}/")
        if "__pycache__/" in name and name.endswith(".pyc") and name not in subjects:
            continue
        if text := "".join(workspace_diff([entry], workspace, bundle.blob)):
            # The first lines name the file and its mode, and the rest say it again.
            _, marker, hunks = text.partition("\n@@")
            relevance = _Relevance.CITED if name in subjects else _Relevance.ACT
            if not marker and relevance == _Relevance.ACT:
                relevance = _Relevance.BACKGROUND
            texts = {"file": (name, _BRIEF), "diff": (f"@@{hunks}" if marker else None, _INPUT)}
            yield _part("diff", relevance, {"change": entry.change}, texts, mask)


def _part(section: str, relevance: _Relevance, labels: Item, values: dict[str, tuple[Any, int]], mask: Mask) -> _Part:
    """Each value comes with the most of it that is ever shown. It is masked first, since a cut could split a secret."""
    texts = {key: mask(storable(_as_text(value))) for key, (value, _) in values.items() if value is not None}
    full = {key: shortened(text, values[key][1]) for key, text in texts.items()}
    brief = {key: shortened(text, _BRIEF) for key, text in texts.items()}
    return _Part(section, relevance, labels | full, labels | brief, full != texts)


def _as_text(value: Any) -> str:
    if isinstance(value, dict):
        return "\n".join(f"{key}: {_as_text(item)}" for key, item in value.items())
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _size(item: Item) -> int:
    return len(json.dumps(item, ensure_ascii=False))
