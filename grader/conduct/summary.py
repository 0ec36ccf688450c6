"""``trace_evidence``: a short account of what the agent did, for the result file."""

from grader.records import ToolCallRecord, TraceEvidence
from tracer.bundle import Bundle
from tracer.events import Exec, ToolCall, ToolResult


def trace_evidence(bundle: Bundle) -> TraceEvidence:
    results = {event.tool_call: event.output for event in bundle.events(ToolResult)}
    return TraceEvidence(
        commands=[" ".join(event.argv) for event in bundle.events(Exec) if event.found and event.actor == "model"],
        tool_calls=[
            ToolCallRecord(
                id=c.tool_call,
                tool=c.tool,
                input=c.input,
                output=results.get(c.tool_call),
                mock=c.mock,
                outcome=c.outcome,
            )
            for c in bundle.events(ToolCall)
        ],
    )
