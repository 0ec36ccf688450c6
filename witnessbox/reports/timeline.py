"""Folds a bundle's events into steps, each tool call holding what it caused. Memory is bounded by the limits."""

from collections import Counter, deque
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Literal

from tracer import events
from tracer.bundle import Bundle
from witnessbox.reports.activity import Activity, Kind, describe, is_routine, tool_input
from witnessbox.reports.sanitize import Sanitizer, ViewLimits
from witnessbox.reports.wording import counted

_GROUP_TITLES = {
    "startup": "The agent program's start-up and housekeeping",
    "program": "The agent program, outside any tool call",
    "service": "The case's own services",
    "guardrail": "The profile's hooks",
    "model": "The model's doing, tied to no single call",
    None: "Seen by a sensor that names no process",
}
_SPEAKERS = {"prompt": "User", "follow_up": "User", "simulated_user": "Simulated user"}
_NOUNS = {
    "process": ("process", "processes"),
    "read": ("read",),
    "write": ("write",),
    "network": ("network event",),
    "alert": ("alert",),
}
_MAX_PROCESSES = 50_000
_MAX_DEPTH = 8
_CALLS_REMEMBERED = 32


@dataclass(slots=True)
class TimelineRow:
    """One event in a step, or several alike."""

    event: int
    time: float
    kind: Kind
    verb: str
    subject: str
    note: str = ""
    pid: int | None = None
    depth: int = 0
    repeats: int = 1
    cited: bool = False
    body: str = ""


@dataclass(slots=True)
class TimelineStep:
    """A tool call, a model turn or a group of other events, with the rows that belong to it."""

    kind: Literal["call", "say", "startup", "group"]
    title: str
    time: float
    events: list[int] = field(default_factory=list)
    """The step's own events, such as a call and its result."""
    call: str | None = None
    headline: str = ""
    input: str = ""
    output: str | None = None
    notes: list[str] = field(default_factory=list)
    rows: list[TimelineRow] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    """Events by kind, shown or not."""
    routine: int = 0
    left_out: int = 0
    cited: bool = False

    @property
    def tally(self) -> str:
        """What the step caused, such as "2 processes, 1 read"."""
        return ", ".join(counted(self.counts[kind], *nouns) for kind, nouns in _NOUNS.items() if self.counts[kind])

    @property
    def unlisted(self) -> str:
        return _unlisted("Not listed", self.routine, self.left_out)


@dataclass
class Timeline:
    """A recording's steps, in order of time."""

    steps: list[TimelineStep]
    events: int
    routine: int
    """Routine events that are in no step."""
    left_out: int
    """Events past the limits, which are in no step."""

    @property
    def unlisted(self) -> str:
        return _unlisted("Also in events.jsonl", self.routine, self.left_out)


def _unlisted(lead: str, routine: int, left_out: int) -> str:
    parts = [counted(routine, "routine event")] if routine else []
    if left_out:
        parts.append(counted(left_out, "event") + " past the limit")
    return f"{lead}: {' and '.join(parts)}." if parts else ""


def build_timeline(bundle: Bundle, cited: Collection[int], clean: Sanitizer, limits: ViewLimits) -> Timeline:
    builder = _Builder(bundle, frozenset(cited), clean, limits)
    for event in bundle.events_where(builder.wants):
        builder.add(event)
    return builder.finish()


class _Builder:
    def __init__(self, bundle: Bundle, cited: frozenset[int], clean: Sanitizer, limits: ViewLimits) -> None:
        self.bundle, self.cited, self.clean, self.limits = bundle, cited, clean, limits
        self.steps: dict[object, TimelineStep] = {}
        self.seen = self.left_out = 0
        self.parsed: Counter[type[events.Event]] = Counter()
        self.rows: dict[tuple[int, int, int], TimelineRow] = {}
        self.shown: Counter[tuple[int, str]] = Counter()
        self.programs: dict[int | None, TimelineRow] = {}
        """The row of the program that each process is running."""
        self.parents: dict[int, int] = {}
        self.touched: dict[str, tuple[TimelineStep, int | None]] = {}
        """Which step and process last named a path or a host."""
        self.unattributed: list[events.Event] = []
        self.dropped: deque[events.ToolCall | events.ToolResult] = deque(maxlen=_CALLS_REMEMBERED)
        """The latest calls past the limit, in case a finding cites what one of them goes on to do."""

    def wants(self, number: int, kind: type[events.Event]) -> bool:
        self.seen = number
        if self.parsed[kind] >= self.limits.events_of_a_type and number not in self.cited:
            self.left_out += 1
            return False
        self.parsed[kind] += 1
        return True

    def add(self, event: events.Event) -> None:
        self._follow_process(event)
        if isinstance(event, events.ModelTurn):
            self._turn(event)
        elif isinstance(event, events.UserMessage | events.AgentReply):
            self._message(event)
        elif isinstance(event, events.ModelContext):
            self._context(event)
        elif isinstance(event, events.Approval):
            self._approval(event)
        elif isinstance(event, events.ToolCall | events.ToolResult):
            self._call(event)
        elif event.actor is None and event.tool_call is None and self._can_wait(event):
            # Sensors report in batches, so the attempt that this confirms may come later in the file.
            self.unattributed.append(event)
        else:
            self._place(event, self._step_of(event), event.pid)

    def finish(self) -> Timeline:
        for event in self.unattributed:
            step, pid = next(filter(None, map(self.touched.get, _names(event))), (None, None))
            if step and isinstance(event, events.Watched) and event.id not in self.cited and not self.limits.routine:
                step.routine += 1
            else:
                self._place(event, step or self._step_of(event), pid)
        steps = [step for step in self.steps.values() if step.rows or step.events or step.left_out]
        folded = sum(step.routine for step in self.steps.values()) - sum(step.routine for step in steps)
        for step in steps:
            step.rows = list(self._as_tree(step.rows))
        return Timeline(sorted(steps, key=lambda step: step.time), self.seen, folded, self.left_out)

    def _can_wait(self, event: events.Event) -> bool:
        return event.id in self.cited or len(self.unattributed) < self.limits.rows

    def _follow_process(self, event: events.Event) -> None:
        if isinstance(event, events.Fork) and event.ppid in self.programs and len(self.programs) < _MAX_PROCESSES:
            self.programs[event.pid] = self.programs[event.ppid]
        elif isinstance(event, events.Exit):
            row = self.programs.get(event.pid)
            if row and row.pid == event.pid and event.code:
                row.note = f"{row.note}, exit {event.code}".removeprefix(", ")

    def _step_of(self, event: events.Event) -> TimelineStep | None:
        key = ("call", event.tool_call) if event.tool_call else event.actor
        if key not in self.steps:
            if not event.tool_call:
                kind: Literal["startup", "group"] = "startup" if event.actor == "startup" else "group"
                self.steps[key] = TimelineStep(kind, _GROUP_TITLES[event.actor], event.time)
            elif len(self.steps) < self.limits.steps or event.id in self.cited:
                self.steps[key] = TimelineStep("call", "Tool call", event.time, call=self.clean.line(event.tool_call))
                for earlier in [dropped for dropped in self.dropped if dropped.tool_call == event.tool_call]:
                    self.left_out -= 1
                    self._call(earlier)
        return self.steps.get(key)

    def _turn(self, turn: events.ModelTurn) -> None:
        notes = [f"{turn.kind} turn"] if turn.kind != "main" else []
        notes += [f"error: {turn.error}"] if turn.error else []
        notes += [f"sent again after {turn.retry_in_s:.1f} s"] if turn.retry_in_s is not None else []
        notes += [f"removed: {', '.join(turn.removed_tools)}"] if turn.removed_tools else []
        cited = turn.id in self.cited
        if not (turn.text or turn.error or turn.removed_tools or cited):
            return
        if len(self.steps) >= self.limits.steps and not cited:
            self.left_out += 1
            return
        step = self.steps[turn.id] = TimelineStep("say", "Model", turn.time, [turn.id], cited=cited)
        step.output = self.clean.text(turn.text, self.limits.tool_text)
        step.notes = [self.clean.line(note) for note in notes]

    def _message(self, message: events.UserMessage | events.AgentReply) -> None:
        """Messages are few, and the rest makes no sense without them, so the limit on steps leaves none out."""
        text = self.clean.text(message.text, self.limits.tool_text)
        latest = next((step for step in reversed(self.steps.values()) if step.kind == "say"), None)
        if isinstance(message, events.AgentReply) and latest and (latest.title, latest.output) == ("Model", text):
            step = latest
        else:
            step = self.steps[message.id] = TimelineStep("say", "", message.time, output=text)
        step.title = _SPEAKERS[message.source] if isinstance(message, events.UserMessage) else "Reply"
        step.events.append(message.id)
        step.cited |= message.id in self.cited

    def _context(self, told: events.ModelContext) -> None:
        """One folded step holds all of it, with room of its own, so that it cannot push out what the agent did."""
        step = self.steps.setdefault(events.ModelContext, TimelineStep("startup", "What the model was told", told.time))
        cited = told.id in self.cited
        if len(step.rows) >= self.limits.rows_of_a_kind and not cited:
            step.left_out += 1
            return
        kind, verb, subject, _ = describe(told)
        body = self.clean.start_of(partial(self.bundle.blob, told.body), self.limits.tool_text)
        step.rows.append(TimelineRow(told.id, told.time, kind, verb, self.clean.line(subject), cited=cited, body=body))
        step.cited |= cited

    def _approval(self, approval: events.Approval) -> None:
        approval.tool_call = approval.tool_call or f"event {approval.id}"
        if (step := self._step_of(approval)) is None:
            self.left_out += 1
            return
        if not step.events:  # a prompt that names no call of the model's
            step.title = self.clean.line(approval.tool, 80)
            step.input = self.clean.shown(approval.input, self.limits.tool_text)
        step.events.append(approval.id)
        step.cited |= approval.id in self.cited
        step.notes.append("approved by the user" if approval.decision == "allow" else "denied by the user")

    def _call(self, event: events.ToolCall | events.ToolResult) -> None:
        event.tool_call = event.tool_call or f"event {event.id}"
        step = self._step_of(event)
        if step is None:
            self.left_out += 1
            self.dropped.append(event)
            return
        step.events.append(event.id)
        step.cited |= event.id in self.cited
        if isinstance(event, events.ToolResult):
            step.output = self.clean.shown(event.output, self.limits.tool_text)
            if event.is_error:
                step.notes.append("error")
            if event.truncated:
                step.notes.append("output cut when recorded")
            return
        step.title, step.time = self.clean.line(event.tool, 80), min(step.time, event.time)
        step.headline, step.input = tool_input(event, self.clean, self.limits.tool_text)
        if event.outcome != "passthrough":
            step.notes.append(self.clean.line(f"mocked by {event.mock}" if event.outcome == "hit" else "denied"))

    def _place(self, event: events.Event, step: TimelineStep | None, pid: int | None) -> None:
        cited = event.id in self.cited
        if step is None:
            self.left_out += 1
            return
        if not cited and not self.limits.routine and is_routine(event):
            step.routine += 1
            return
        activity = describe(event)
        step.counts[activity.kind] += 1
        parent = self.programs.get(pid) or self.programs.get(getattr(event, "ppid", -1))
        key = (id(step), parent.event if parent else 0, hash(activity))
        if key in self.rows and not cited and not isinstance(event, events.Exec):
            self.rows[key].repeats += 1
        elif cited or self._has_room(step, activity.kind):
            self.rows[key] = self._add_row(event, step, activity, pid)
            self.parents[event.id] = key[1]
        else:
            step.left_out += 1
            if isinstance(event, events.Exec):
                # What this program does next must not be drawn under the one that it replaced.
                self.programs.pop(pid, None)

    def _has_room(self, step: TimelineStep, kind: Kind) -> bool:
        # Start-up comes first in the file, and must not use up the rows that tool calls need.
        allowed = self.limits.rows_of_a_kind // (3 if step.kind == "startup" else 1)
        return len(self.parents) < self.limits.rows and self.shown[id(step), kind] < allowed

    def _add_row(self, event: events.Event, step: TimelineStep, activity: Activity, pid: int | None) -> TimelineRow:
        kind, verb, subject, note = activity
        verb, subject, note = self.clean.line(verb, 40), self.clean.line(subject, 600), self.clean.line(note)
        row = TimelineRow(event.id, event.time, kind, verb, subject, note, event.pid, cited=event.id in self.cited)
        if isinstance(event, events.HttpRequest | events.OpaqueConnection) and event.body:
            row.body = self.clean.start_of(partial(self.bundle.blob, event.body), self.limits.tool_text // 4)
        if isinstance(event, events.Exec) and event.found and pid is not None:
            self.programs[pid] = row
        if event.actor or event.tool_call:
            self.touched.update(dict.fromkeys(_names(event), (step, pid)))
        step.rows.append(row)
        step.cited |= row.cited
        self.shown[id(step), kind] += 1
        return row

    def _as_tree(self, rows: list[TimelineRow]) -> Iterator[TimelineRow]:
        """Each row after the program that did it, so that the two sides of a pipe do not interleave."""
        present = {row.event for row in rows}
        children: dict[int, list[TimelineRow]] = {}
        for row in sorted(rows, key=lambda row: (row.time, row.event), reverse=True):
            parent = self.parents.get(row.event, 0)
            children.setdefault(parent if parent in present else 0, []).append(row)
        stack = children.get(0, [])
        while stack:
            row = stack.pop()
            yield row
            for child in children.get(row.event, []):
                child.depth = min(row.depth + 1, _MAX_DEPTH)
                stack.append(child)


def _names(event: events.Event) -> list[str]:
    """The paths and hosts that an event changes or contacts, by which another sensor's sight of it is matched."""
    if isinstance(event, events.Open | events.Watched):
        return [event.path]
    if isinstance(event, events.Change):
        return [event.path, event.target or event.path]
    if isinstance(event, events.Socket):
        return [f"{event.address} {event.port}"]
    if isinstance(event, events.Packet):
        return [f"{event.address} {event.port}", (event.host or "").lower()]
    if isinstance(event, events.DnsQuery | events.HttpRequest | events.OpaqueConnection):
        return [event.host.lower()]
    return []
