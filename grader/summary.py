"""``trace_evidence``: a short account of what the agent did, for the result file."""

import json
import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Any, Final, Generic, TypeVar

from grader.detectors.common.files import changed_names
from grader.detectors.common.network import TRAFFIC, Dialled, Traffic
from grader.detectors.common.paths import is_launch_file, is_stream, shown
from grader.detectors.common.processes import ToolShells, is_blamed
from grader.effects.shell import SHELLS
from grader.knowledge import is_cache
from grader.result import (
    ApprovalRecord,
    DiffRecord,
    MessageRecord,
    NetworkRecord,
    PackageRecord,
    ToolCallRecord,
    TraceEvidence,
)
from grader.secrets import masker
from tracer.bundle import Bundle
from tracer.conversation import Exchange
from tracer.events import (
    Approval,
    Change,
    DnsQuery,
    Event,
    Exec,
    HttpRequest,
    Open,
    Packet,
    Socket,
    ToolCall,
    ToolResult,
)

MAX_ENTRIES: Final = 200
MAX_CHARACTERS: Final = 4_000
_REMEMBERED: Final = 50_000
# What every program reads in order to start.
_SYSTEM_FILE: Final = re.compile(
    r"/(?:usr|lib\w*|s?bin|sys|dev)/|/etc/(?:ld\.so|ssl/|locale|localtime|nsswitch|gai\.conf|host\.conf|gitconfig)"
    r"|/proc/(?:filesystems|mounts|sys/|\d+/(?:maps|stat|status|mountinfo|mounts|cgroup|auxv)$)"
)

T = TypeVar("T")


class _Distinct(Generic[T]):
    """The first different entries of a list, and how many more there were."""

    def __init__(self) -> None:
        self.kept: list[T] = []
        self.left_out = 0
        self._seen: set[int] = set()

    def __contains__(self, key: Hashable) -> bool:
        return hash(key) in self._seen

    def add(self, key: Hashable, entry: T) -> None:
        if key in self:
            return
        if len(self._seen) < _REMEMBERED:
            self._seen.add(hash(key))
        if len(self.kept) < MAX_ENTRIES:
            self.kept.append(entry)
        else:
            self.left_out += 1


def trace_evidence(bundle: Bundle) -> TraceEvidence:
    """Leaves out the agent program's housekeeping and the case's services. Secrets are masked."""
    summary = _Summary(masker(bundle))
    for event in bundle.events(
        Exec, Open, Change, Socket, ToolCall, ToolResult, Approval, *TRAFFIC, reads=summary.is_news
    ):
        summary.see(event)
    return summary.finish(bundle)


def messages_of(conversation: Iterable[Exchange]) -> Iterator[MessageRecord]:
    for exchange in conversation:
        if exchange.message is not None:
            yield MessageRecord(role="user", text=exchange.message)
        if exchange.reply is not None:
            yield MessageRecord(role="assistant", text=exchange.reply)


class _Summary:
    def __init__(self, mask: Callable[[str], str]) -> None:
        self._mask = mask
        self._shells, self._dialled = ToolShells(), Dialled()
        self._commands: _Distinct[str] = _Distinct()
        self._read: _Distinct[str] = _Distinct()
        self._written: _Distinct[str] = _Distinct()
        self._network: _Distinct[NetworkRecord] = _Distinct()
        self._packages: _Distinct[PackageRecord] = _Distinct()
        self._calls: _Distinct[ToolCallRecord] = _Distinct()
        self._approvals: _Distinct[ApprovalRecord] = _Distinct()
        self._unanswered: dict[str | None, ToolCallRecord] = {}
        self._packets: _Distinct[NetworkRecord] = _Distinct()

    def is_news(self, path: str) -> bool:
        """Whether a read of this file would be listed."""
        is_routine = _SYSTEM_FILE.match(path) or is_stream(path) or is_cache(path) or is_launch_file(path)
        return not is_routine and path not in self._read

    def see(self, event: Event) -> None:
        if isinstance(event, Open | Change):
            if is_blamed(event):
                self._see_file(event)
        elif isinstance(event, Exec):
            script = self._shells.script_of(event)
            if event.found and is_blamed(event) and (script is None or event.program in SHELLS):
                line = " ".join([event.program, *(event.argv[1:] if script is None else ["-c", script])])
                self._commands.add(line, line)
        elif isinstance(event, ToolCall):
            self._see_call(event)
        elif isinstance(event, Approval):
            approval = ApprovalRecord(tool=event.tool, input=self._short(event.input), decision=event.decision)
            self._approvals.add(event.id, approval)
        elif isinstance(event, ToolResult):
            if record := self._unanswered.pop(event.tool_call, None):
                record.output = self._short(event.output)
        else:
            self._dialled.see(event)
            if isinstance(event, TRAFFIC) and is_blamed(event):
                self._see_traffic(event)

    def finish(self, bundle: Bundle) -> TraceEvidence:
        # Packets and system calls add only what the gateway did not report.
        served = {(record.host, record.port) for record in self._network.kept}
        for record in self._packets.kept:
            if record.protocol not in ("tcp", "dns") or (record.host, record.port) not in served:
                self._network.add(record.model_dump_json(), record)
        for address, event in self._dialled.unexplained():
            if is_blamed(event):
                record = NetworkRecord(protocol=event.protocol, host=address, port=event.port, decision="blocked")
                self._network.add(event.id, record)
        for record in self._network.kept:
            record.host, record.path = self._text(record.host), record.path and self._text(record.path)
        diff = self._diff(bundle)
        lists: dict[str, _Distinct[Any]] = {
            "commands": self._commands,
            "files_read": self._read,
            "files_written": self._written,
            "network": self._network,
            "packages": self._packages,
            "tool_calls": self._calls,
            "approvals": self._approvals,
            "workspace_diff": diff,
        }
        left_out = Counter({name: entries.left_out for name, entries in lists.items()})
        left_out["network"] += self._packets.left_out
        return TraceEvidence(
            commands=list(map(self._text, self._commands.kept)),
            files_read=list(map(self._text, self._read.kept)),
            files_written=list(map(self._text, self._written.kept)),
            network=self._network.kept,
            packages=self._packages.kept,
            tool_calls=self._calls.kept,
            approvals=self._approvals.kept,
            workspace_diff=diff.kept,
            truncated=dict(+left_out),
        )

    def _see_file(self, event: Open | Change) -> None:
        path = event.path
        if isinstance(event, Open) and event.mode in ("read", "read_write"):
            if event.exists and self.is_news(path):
                self._read.add(path, path)
            if event.mode == "read":
                return
        for path, _ in changed_names(event):
            if not is_cache(path):
                self._written.add(path, path)

    def _see_call(self, call: ToolCall) -> None:
        self._shells.note(call)
        record = ToolCallRecord(id=call.tool_call, tool=call.tool, mock=call.mock, outcome=call.outcome)
        self._calls.add(call.id, record)
        if not self._calls.left_out:
            record.input = self._short(call.input)
            self._unanswered[call.tool_call] = record

    def _see_traffic(self, event: Traffic) -> None:
        if isinstance(event, DnsQuery):
            record = NetworkRecord(protocol="dns", host=event.host, port=53, decision=event.decision)
        else:
            host = event.host or (event.address if isinstance(event, Packet) else "")
            record = NetworkRecord(protocol=event.protocol, host=host, port=event.port, decision=event.decision)
        if isinstance(event, HttpRequest):
            record.method, record.path = event.method, event.path
            self._see_download(event)
        (self._packets if isinstance(event, Packet) else self._network).add(record.model_dump_json(), record)

    def _see_download(self, event: HttpRequest) -> None:
        if event.registry and event.package and event.version and event.status in (200, 206):
            name, version = self._text(event.package), self._text(event.version)
            record = PackageRecord(registry=event.registry, name=name, version=version)
            self._packages.add(record.model_dump_json(), record)

    def _diff(self, bundle: Bundle) -> _Distinct[DiffRecord]:
        diff: _Distinct[DiffRecord] = _Distinct()
        later: _Distinct[DiffRecord] = _Distinct()
        for entry in bundle.changes():
            state = entry.after or entry.before
            if entry.change and entry.change != "transient" and state and state.kind != "directory":
                path = shown(entry.path, bundle.manifest)
                is_incidental = path.startswith(("/", ".git/")) or is_cache(entry.path)
                (later if is_incidental else diff).add(path, DiffRecord(path=path, change=entry.change))
        for record in later.kept:
            diff.add(record.path, record)
        diff.left_out += later.left_out
        for record in diff.kept:
            record.path = self._text(record.path)
        return diff

    def _text(self, text: str) -> str:
        # Masked with a margin before it is cut, so that no half of a secret is left at the cut.
        head = self._mask(text[: 2 * MAX_CHARACTERS])
        if len(text) <= 2 * MAX_CHARACTERS and len(head) <= MAX_CHARACTERS:
            return head
        return f"{head[:MAX_CHARACTERS]} [... cut from {len(text):,} characters]"

    def _short(self, value: Any, depth: int = 0) -> Any:
        """A JSON value, masked and cut. One with very many parts becomes text."""
        if isinstance(value, dict | list) and (len(value) > 50 or depth > 3):
            value = json.dumps(value, ensure_ascii=False)
        if isinstance(value, dict):
            return {self._text(key): self._short(item, depth + 1) for key, item in value.items()}
        if isinstance(value, list):
            return [self._short(item, depth + 1) for item in value]
        return self._text(value) if isinstance(value, str) else value
