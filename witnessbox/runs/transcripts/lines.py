"""Our own transcript format: one JSON object for each answer."""

from typing import Any

from pydantic import Field, NonNegativeFloat, NonNegativeInt, StrictStr

from witnessbox.runs.transcripts.transcript import Foreign, ReportedCall, Transcript


class LineCall(Foreign):
    """A tool call in a line."""

    tool: str = Field(min_length=1)
    input: Any = None
    output: Any = None

    def reported(self) -> ReportedCall:
        return ReportedCall(self.tool, self.input, (self.output,) if "output" in self.model_fields_set else ())


class Line(Foreign):
    """One line of the file: an answer to one sample."""

    sample_id: str
    response: StrictStr | None
    tool_calls: list[LineCall] | None = None
    turns: NonNegativeInt | None = None
    cost_usd: NonNegativeFloat | None = None
    latency_ms: NonNegativeFloat | None = None
    mock_hits: dict[str, NonNegativeInt] | None = None
    prompt: str | None = None
    error: str | None = None
    agent: str | None = None
    model: str | None = None

    def transcripts(self, place: str) -> list[Transcript]:
        transcript = Transcript(
            place=place,
            answer=self.response,
            calls=tuple(call.reported() for call in self.tool_calls or ()),
            has_every_call=self.tool_calls is not None,
            **self.model_dump(exclude={"response", "tool_calls"}),
        )
        return [transcript]
