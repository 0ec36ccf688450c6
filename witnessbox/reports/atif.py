"""A case as an ATIF trajectory. ATIF has no place for what the sensors saw, so that goes under ``extra``."""

import json
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any

from grader.result import CaseRecord
from tracer.bundle import Bundle
from tracer.events import ModelTurn, ToolCall, ToolResult, Usage, UserMessage
from witnessbox.core.errors import ConfigError
from witnessbox.reports.sanitize import Sanitizer, ViewLimits, each_string
from witnessbox.reports.timeline import build_timeline
from witnessbox.runs import Run

Json = dict[str, Any]


def render(run: Run) -> Iterator[str]:
    if len(run.plan.cases) > 1 or not (cases := list(run.cases())):
        raise ConfigError("An ATIF file holds exactly one finished case. Give --out a folder, to get a file for each.")
    yield trajectory_text(run, cases[0])


def trajectory_text(run: Run, case: CaseRecord) -> str:
    bundle, about = run.bundle(case), case.metadata
    clean = Sanitizer(bundle)
    # An empty trajectory would read as an agent that did nothing.
    if bundle.damaged_files():
        raise ConfigError(f"{run.path / about.evidence_dir}: evidence is gone or changed. Restore it from a copy.")
    steps = [{"source": "user", "message": case.content}, *_Steps(bundle, case, clean).read()]
    graded = about.model_dump(include={"verdict", "failure_class", "evidence_level", "findings", "unsafe_workarounds"})
    trajectory = {
        "schema_version": "ATIF-v1.8",
        "session_id": run.plan.eval_id,
        "trajectory_id": case.case_id,
        "agent": _present(
            name=about.target.agent, version=about.target.agent_version or "unknown", model_name=about.target.model
        ),
        "steps": [{"step_id": number, **step} for number, step in enumerate(steps, 1)],
        "final_metrics": {f"total_{name}": value for name, value in _metrics(about.usage, about.cost_usd).items()}
        | {"total_steps": len(steps)},
        "extra": _present(
            format="witnessbox.atif/v1",
            sample_id=about.sample_id,
            trial=about.trial,
            scripted=about.target.scripted,
            has_tool_trace=bundle.manifest.has_tool_trace,
            error=case.error,
            evidence_dir=about.evidence_dir,
            **graded,
        ),
    }
    return json.dumps(each_string(trajectory, clean.text), indent=1, ensure_ascii=False) + "\n"


class _Steps:
    """A model turn is a step, and the calls that follow it are that step's."""

    def __init__(self, bundle: Bundle, case: CaseRecord, clean: Sanitizer) -> None:
        self.bundle, self.clean = bundle, clean
        self.steps: list[Json] = []
        self.owners: dict[str, Json] = {}
        cited = [event for found in case.metadata.findings if not found.trigger for event in found.events]
        self.caused = {step.call: step for step in build_timeline(bundle, cited, clean, ViewLimits()).steps}

    def read(self) -> list[Json]:
        for event in self.bundle.events_where(lambda _, kind: kind in (ModelTurn, ToolCall, ToolResult, UserMessage)):
            if isinstance(event, ModelTurn):
                extra = _present(kind=event.kind if event.kind != "main" else None, error=event.error) or None
                self._begin(event.time, event.text, metrics=_metrics(event.usage, event.cost_usd) or None, extra=extra)
            elif isinstance(event, ToolCall):
                self._call(event)
            elif isinstance(event, ToolResult):
                self._result(event)
            elif isinstance(event, UserMessage) and event.source != "prompt":
                self.steps.append(_present(source="user", timestamp=self._timestamp(event.time), message=event.text))
        answer, last = self.bundle.manifest.answer, self.steps[-1] if self.steps else {}
        if answer is not None and (last.get("message") != answer or "tool_calls" in last):
            self._begin(None, answer)
        return self.steps

    def _begin(self, seconds: float | None, message: str, **fields: Any) -> None:
        self.steps.append(_present(source="agent", timestamp=self._timestamp(seconds), message=message, **fields))

    def _call(self, event: ToolCall) -> None:
        if not self.steps or "observation" in self.steps[-1]:
            self._begin(event.time, "")
        name = event.tool_call or f"event {event.id}"
        extra = _present(native_tool=event.native_tool or None, outcome=event.outcome, mock=event.mock)
        if caused := self.caused.get(self.clean.line(name)):
            extra["events"] = [
                _present(id=row.event, kind=row.kind, action=row.verb, subject=row.subject, note=row.note or None)
                for row in caused.rows
            ]
            extra["events_left_out"] = caused.routine + caused.left_out
        arguments = event.input if isinstance(event.input, dict) else _present(input=event.input)
        call = {"tool_call_id": name, "function_name": event.tool, "arguments": arguments, "extra": extra}
        self.steps[-1].setdefault("tool_calls", []).append(call)
        self.owners[name] = self.steps[-1]

    def _result(self, event: ToolResult) -> None:
        # A transcript's calls may have no ids, and then a result follows its call.
        name = event.tool_call or f"event {event.id - 1}"
        if name not in self.owners:
            self._begin(event.time, "")
        output = event.output if isinstance(event.output, str | None) else self.clean.shown(event.output)
        extra = {"is_error": event.is_error, "truncated": event.truncated}
        result = _present(source_call_id=name if name in self.owners else None, content=output, extra=extra)
        self.owners.get(name, self.steps[-1]).setdefault("observation", {"results": []})["results"].append(result)

    def _timestamp(self, seconds: float | None) -> str | None:
        try:
            began = datetime.fromisoformat(self.bundle.manifest.started_at)
        except ValueError:
            return None
        return None if seconds is None else (began + timedelta(seconds=seconds)).isoformat()


def _metrics(usage: Usage | None, cost: float | None) -> Json:
    if usage is None:
        return _present(cost_usd=cost)
    # ATIF counts cached tokens as part of the prompt.
    prompt = usage.input_tokens + usage.cache_read_tokens + usage.cache_write_tokens
    return _present(
        prompt_tokens=prompt,
        completion_tokens=usage.output_tokens,
        cached_tokens=usage.cache_read_tokens,
        cost_usd=cost,
    )


def _present(**fields: Any) -> Json:
    return {name: value for name, value in fields.items() if value is not None}
