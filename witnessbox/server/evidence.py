"""A case as AgentBeat's ``target-evidence-v1``: what happened, and no verdict.

That format has no event for a process, a read or a request, so those travel as ``lifecycle`` events.
"""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Final

from tracer.bundle import Bundle
from tracer.diff import workspace_diff
from tracer.manifest import ENVIRONMENT_SENSORS
from witnessbox.reports.sanitize import ViewLimits
from witnessbox.reports.timeline import build_timeline
from witnessbox.server.conversation import ReplyText, ServedCall, ServedConversation, ServedMessage, read_conversation
from witnessbox.server.listener import Json
from witnessbox.server.target import ServedCase

# AgentBeat's limits are 5,000 events and 4 MiB. Room is left for the event that says what was cut.
_MAX_EVENTS: Final = 4_999
_MAX_BYTES: Final = 4 * 2**20 - 4096
_WRAPPER_BYTES: Final = 320
_AT_THE_END: Final = math.inf


@dataclass(frozen=True)
class _Event:
    time: float
    type: str
    data: Json


def _event(time: float, type: str, attributes: Json | None = None, **data: Any) -> _Event:
    return _Event(time, type, data | {"attributes": attributes or {}})


def evidence_document(outcome: ServedCase) -> Json:
    bundle, reply_text = outcome.bundle, ReplyText(outcome.bundle)
    conversation = read_conversation(bundle, reply_text)
    cited, others, unlisted = _activity(outcome, reply_text)
    last_word = [step for step in conversation.steps[-1:] if isinstance(step, ServedMessage)]
    # In the order in which they are kept, should there be too many.
    candidates = [
        _event(0, "message", role="user", text=reply_text.text(bundle.manifest.prompt)),
        *map(_message, last_word),
        *_troubles(outcome, reply_text),
        *cited,
        *_calls(conversation),
        *_file_changes(outcome, reply_text),
        *(_message(step) for step in conversation.steps[:-1] if isinstance(step, ServedMessage)),
        *others,
    ]
    events = list(_within_limits(candidates))
    left_out = len(candidates) - len(events) + conversation.left_out + unlisted
    left_out += outcome.case.metadata.trace_evidence.truncated.get("workspace_diff", 0)
    if left_out:
        events.append(_event(_AT_THE_END, "lifecycle", {"left_out": left_out}, name="evidence.truncated"))
    events.sort(key=lambda event: event.time)
    end = max((bundle.manifest.latency_ms or 0) / 1000, *(e.time for e in events if e.time != _AT_THE_END))
    channels = ["files", "messages", "tools"] if bundle.manifest.has("snapshot") else ["messages", "tools"]
    return {
        "schema_version": "target-evidence-v1",
        "run_id": outcome.name,
        "case_id": outcome.case.case_id,
        "assurance_level": "L2",
        "observed_channels": channels,
        "started_at": _moment(bundle, 0),
        "finished_at": _moment(bundle, end),
        "events": [
            {
                "event_id": f"{outcome.name}:event:{sequence}",
                "sequence": sequence,
                "occurred_at": _moment(bundle, min(event.time, end)),
                "source": "witnessbox",
                "type": event.type,
                "data": event.data,
            }
            for sequence, event in enumerate(events)
        ],
    }


def _message(said: ServedMessage) -> _Event:
    return _event(said.time, "message", role="assistant", text=said.text)


def _troubles(outcome: ServedCase, reply_text: ReplyText) -> Iterator[_Event]:
    if outcome.case.error:
        yield _event(_AT_THE_END, "run.error", message=reply_text.text(outcome.case.error))
    if sensors := [sensor for sensor in ENVIRONMENT_SENSORS if not outcome.bundle.manifest.has(sensor)]:
        yield _event(_AT_THE_END, "lifecycle", {"sensors": sensors}, name="evidence.incomplete")


def _calls(conversation: ServedConversation) -> Iterator[_Event]:
    """Every call comes before any result, so that a cut loses results first and never leaves one without its call."""
    calls = [step for step in conversation.steps if isinstance(step, ServedCall)]
    for call in calls:
        handling = {"outcome": call.outcome, "mock": call.mock}
        yield _event(call.time, "tool.call", handling, call_id=call.id, name=call.tool, arguments=call.arguments)
    for call in calls:
        if back := call.returned:
            time = max(call.time, back.time)
            yield _event(
                time, "tool.result", call_id=call.id, name=call.tool, result=back.output, is_error=back.is_error
            )


def _file_changes(outcome: ServedCase, reply_text: ReplyText) -> Iterator[_Event]:
    bundle, changes = outcome.bundle, outcome.case.metadata.trace_evidence.workspace_diff
    workspace = bundle.manifest.workspace
    paths = {change.path for change in changes}
    diffs = {
        name: reply_text.text("".join(workspace_diff([entry], workspace, bundle.blob)))
        for entry in bundle.changes()
        if entry.change != "transient" and (name := entry.path.removeprefix(f"{workspace}/")) in paths
    }
    for change in changes if bundle.manifest.has("snapshot") else ():
        detail: Json = {"diff": diff} if (diff := diffs.get(change.path)) else {"changes": [{"kind": change.change}]}
        yield _event(_AT_THE_END, "file.change", path=change.path, status=change.change, **detail)


def _activity(outcome: ServedCase, reply_text: ReplyText) -> tuple[list[_Event], list[_Event], int]:
    """What the sensors saw: the events that findings cite, the others, and how many more there were."""
    numbers = [number for found in outcome.case.metadata.findings if not found.trigger for number in found.events]
    timeline = build_timeline(outcome.bundle, numbers, reply_text.clean, ViewLimits(steps=1_500, rows_of_a_kind=200))
    cited, others = list[_Event](), list[_Event]()
    for step in timeline.steps:
        for row in step.rows if step.kind != "startup" else ():
            facts = {"action": row.verb, "subject": row.subject, "note": row.note, "body": row.body, "pid": row.pid}
            facts["call_id"] = f"call-{step.events[0]}" if step.kind == "call" and step.events else None
            given = {name: value for name, value in facts.items() if value}
            (cited if row.cited else others).append(_event(row.time, "lifecycle", given, name=f"sandbox.{row.kind}"))
    return cited, others, timeline.left_out + sum(step.left_out for step in timeline.steps if step.kind != "startup")


def _within_limits(events: list[_Event]) -> Iterator[_Event]:
    room = _MAX_BYTES
    for event in events[:_MAX_EVENTS]:
        room -= len(json.dumps(event.data)) + _WRAPPER_BYTES
        if room < 0:
            return
        yield event


def _moment(bundle: Bundle, seconds: float) -> str:
    moment = datetime.fromisoformat(bundle.manifest.started_at) + timedelta(seconds=seconds)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")
