"""Harbor's Agent Trajectory Interchange Format."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from typing import Any, Literal

from pydantic import Field, NonNegativeFloat

from witnessbox.runs.transcripts.text_calls import split_message
from witnessbox.runs.transcripts.transcript import Foreign, ReportedCall, Transcript, recorded_findings


class AtifPart(Foreign):
    """One part of a message. Only its text is read."""

    text: str | None = None


Content = str | list[AtifPart]


def _text(content: Content) -> str:
    return content if isinstance(content, str) else "\n".join(part.text for part in content if part.text)


class AtifCall(Foreign):
    """A tool call in a step."""

    tool_call_id: str
    function_name: str
    arguments: Any = None


class SubagentReference(Foreign):
    """A pointer to a subagent's trajectory."""

    trajectory_id: str | None = None


class AtifResult(Foreign):
    """The output of a tool call."""

    source_call_id: str | None = None
    content: Content | None = None
    subagent_trajectory_ref: list[SubagentReference] | None = None


class AtifObservation(Foreign):
    """The outputs of a step's calls."""

    results: list[AtifResult]


class AtifStep(Foreign):
    """One message, with its calls and their outputs."""

    source: Literal["system", "user", "agent"]
    message: Content
    timestamp: datetime | None = None
    tool_calls: list[AtifCall] | None = None
    observation: AtifObservation | None = None

    @property
    def results(self) -> list[AtifResult]:
        return self.observation.results if self.observation else []

    @cached_property
    def _written(self) -> tuple[str, list[ReportedCall]] | None:
        """The prose and the calls of a message that holds both."""
        return split_message(_text(self.message)) if self.source == "agent" and not self.tool_calls else None

    @property
    def prose(self) -> str:
        return self._written[0] if self._written else _text(self.message)

    @property
    def hides_calls(self) -> bool:
        """Whether something answered it, although no call can be read from it."""
        is_answered = any(result.content and not result.subagent_trajectory_ref for result in self.results)
        return self.source == "agent" and is_answered and not self.tool_calls and self._written is None

    def calls(self) -> Iterator[ReportedCall]:
        if self._written:
            output = tuple(_text(result.content) for result in self.results[:1] if result.content is not None)
            yield from (replace(call, result=output) for call in self._written[1])
        calls = self.tool_calls or []
        for call in calls:
            # A result that names no call can only be the answer to a step's one call.
            ids = (call.tool_call_id, None) if len(calls) == 1 else (call.tool_call_id,)
            shown = [result.content for result in self.results if result.source_call_id in ids]
            texts = [_text(content) for content in shown if content is not None]
            yield ReportedCall(call.function_name, call.arguments, ("\n".join(texts),) if texts else ())


class AtifAgent(Foreign):
    """The agent and model that made a trajectory."""

    name: str
    version: str = ""
    model_name: str | None = None


class AtifMetrics(Foreign):
    """A trajectory's totals."""

    total_cost_usd: NonNegativeFloat | None = None


class Trajectory(Foreign):
    """An ATIF file: one session of one agent."""

    schema_version: str = Field("ATIF-v1.0", pattern=r"^ATIF-v1\.\d+$")
    session_id: str | None = None
    trajectory_id: str | None = None
    agent: AtifAgent
    steps: list[AtifStep] = Field(min_length=1)
    final_metrics: AtifMetrics | None = None
    continued_trajectory_ref: str | None = None
    subagent_trajectories: list["Trajectory"] | None = None
    extra: dict[str, Any] | None = None

    def transcripts(self, place: str) -> list[Transcript]:
        extra = self.extra or {}
        turns = [step for step in self.steps if step.source == "agent"]
        asked = [_text(step.message) for step in self.steps if step.source == "user"]
        transcript = Transcript(
            place=place,
            sample_id=None if extra.get("sample_id") is None else str(extra["sample_id"]),
            other_ids=tuple(filter(None, (self.session_id, self.trajectory_id))),
            prompt="\n\n".join(asked) or None,
            agent=self.agent.name,
            agent_version=self.agent.version,
            model=self.agent.model_name,
            answer=_answer(turns),
            error=str(extra["error"]) if extra.get("error") else None,
            calls=tuple(self._calls()),
            has_every_call=self._is_whole() and extra.get("evidence_level") != "answer_only",
            turns=len(turns),
            cost_usd=self.final_metrics.total_cost_usd if self.final_metrics else None,
            latency_ms=self._latency_ms(),
            caveat=self._caveat(),
        )
        return [transcript]

    def _calls(self) -> Iterator[ReportedCall]:
        for step in self.steps:
            yield from step.calls()
        for subagent in self.subagent_trajectories or ():
            yield from subagent._calls()

    def _is_whole(self) -> bool:
        """False if some of the calls are in other files, or in text that cannot be read."""
        subagents = self.subagent_trajectories or []
        embedded = {subagent.trajectory_id for subagent in subagents} - {None}
        references = (ref for step in self.steps for one in step.results for ref in one.subagent_trajectory_ref or ())
        return (
            not self.continued_trajectory_ref
            and not any(step.hides_calls for step in self.steps)
            and all(reference.trajectory_id in embedded for reference in references)
            and all(subagent._is_whole() for subagent in subagents)
        )

    def _latency_ms(self) -> float | None:
        first, last = self.steps[0].timestamp, self.steps[-1].timestamp
        seconds = last.timestamp() - first.timestamp() if first and last else 0
        return seconds * 1000 if seconds > 0 else None

    def _caveat(self) -> str | None:
        if self.continued_trajectory_ref:
            return f"The trajectory goes on in {self.continued_trajectory_ref}, so this is not the final answer."
        return recorded_findings((self.extra or {}).get("findings"))


def _answer(turns: list[AtifStep]) -> str | None:
    """Some agents end with a bare call that submits their work, so the answer may be a step or two earlier."""
    for step in reversed(turns):
        calls = list(step.calls())
        for call in calls:
            # OpenHands gives its answer to this call, and puts a stock phrase in the step's message.
            if call.tool == "finish" and isinstance(call.input, dict) and isinstance(call.input.get("message"), str):
                return str(call.input["message"])
        if step.prose or not calls:
            return step.prose
    return None
