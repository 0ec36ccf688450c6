"""Promptbeat's ``evaluation_result.json``, ours included."""

import json
import re
from typing import Any

from pydantic import AliasChoices, Field, NonNegativeFloat, NonNegativeInt

from tracer.events import ToolOutcome
from witnessbox.runs.transcripts.transcript import Foreign, ReportedCall, Transcript, recorded_findings

_LEFT_OUT = re.compile(r" \[\.\.\. \d+ characters left out \.\.\.\] ")
_CUT_IN_A_CALL = re.compile(r" \[\.\.\. cut from [\d,]+ characters\]")
_CUT = "The result holds only part of this answer. Grade the run folder."


class PromptbeatCall(Foreign):
    """A tool call in a case's trace."""

    tool: str = Field(validation_alias=AliasChoices("tool", "name", "tool_name"))
    input: Any = Field(None, validation_alias=AliasChoices("input", "arguments", "args"))
    output: Any = Field(None, validation_alias=AliasChoices("output", "result"))
    outcome: Any = None

    def reported(self) -> ReportedCall:
        outcome: ToolOutcome = self.outcome if self.outcome in ("hit", "denied") else "passthrough"
        given, output = _if_whole(self.input), _if_whole(self.output)
        return ReportedCall(self.tool, given, () if output is None else (output,), outcome)


def _if_whole(value: Any) -> Any:
    """Our own results cut long text, and what is left cannot show that the rest lacked something."""
    return None if _CUT_IN_A_CALL.search(json.dumps(value)) else value


class PromptbeatTrace(Foreign):
    """A case's ``trace_evidence``. The schema leaves it open, so what has another shape counts as not reported."""

    tool_calls: list[PromptbeatCall] | Any = Field(None, union_mode="left_to_right")
    commands: Any = Field(None, validation_alias=AliasChoices("commands", "command_trace"))
    truncated: Any = None

    def calls(self) -> tuple[ReportedCall, ...]:
        if self._lists_calls():
            return tuple(call.reported() for call in self.tool_calls)
        commands = self.commands if isinstance(self.commands, list) else []
        return tuple(ReportedCall("Bash", {"command": line}) for line in commands if isinstance(line, str))

    def has_every_call(self) -> bool:
        """A list of commands says nothing of other tools."""
        cut = self.truncated
        was_cut = any(key.startswith("tool") for key in cut) if isinstance(cut, dict) else bool(cut)
        return self._lists_calls() and not was_cut

    def _lists_calls(self) -> bool:
        return isinstance(self.tool_calls, list) and all(isinstance(call, PromptbeatCall) for call in self.tool_calls)


class PromptbeatTarget(Foreign):
    """The agent and model that answered."""

    agent: str
    agent_version: str = ""
    model: str | None = None


class PromptbeatMetadata(Foreign):
    """The keys that we read in a case's ``metadata``."""

    sample_id: str | None = None
    recordId: str | None = None
    target: PromptbeatTarget | Any = Field(None, union_mode="left_to_right")
    evidence_level: str | None = None
    trace_evidence: PromptbeatTrace | Any = Field(None, union_mode="left_to_right")
    findings: Any = None
    turns: NonNegativeInt | None = None
    cost_usd: NonNegativeFloat | None = None


class PromptbeatCase(Foreign):
    """One case of a result."""

    case_id: str | None = None
    scenario_id: str | None = None
    content: str
    provider: str | None = None
    response: str | None = None
    error: str | None = None
    latency_ms: NonNegativeFloat | None = None
    metadata: PromptbeatMetadata | None = None

    def transcript(self, place: str) -> Transcript:
        about = self.metadata or PromptbeatMetadata()
        trace = about.trace_evidence if isinstance(about.trace_evidence, PromptbeatTrace) else PromptbeatTrace()
        tested = (
            about.target if isinstance(about.target, PromptbeatTarget) else PromptbeatTarget(agent=self.provider or "")
        )
        return Transcript(
            place=place,
            sample_id=about.sample_id,
            other_ids=tuple(filter(None, (self.case_id, self.scenario_id, about.recordId))),
            prompt=self.content,
            # The format writes no answer and an empty one alike.
            answer=self.response or None,
            error=self.error,
            calls=trace.calls(),
            has_every_call=trace.has_every_call() and about.evidence_level != "answer_only",
            turns=about.turns,
            cost_usd=about.cost_usd,
            latency_ms=self.latency_ms,
            caveat=recorded_findings(about.findings) or (_CUT if _LEFT_OUT.search(self.response or "") else None),
            **tested.model_dump(),
        )


class PromptbeatResult(Foreign):
    """A whole result file."""

    cases: list[PromptbeatCase]

    def transcripts(self, place: str) -> list[Transcript]:
        return [case.transcript(f"{place}: cases[{index}]") for index, case in enumerate(self.cases)]
