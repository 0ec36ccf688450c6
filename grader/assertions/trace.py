"""Assertions about the agent's tool calls, mock hits, turns, cost and time.

A trace with holes can still show that something happened, but never that it did not.
"""

from collections.abc import Collection
from typing import Any, Final

from grader.assertions.evaluate import AssertionContext
from grader.assertions.reading import Reading, against_bound, listed
from grader.assertions.spec import Assertion
from tracer.events import Sensor, ToolCall, ToolResult
from tracer.tools import normal_tool_name
from witnessbox.core.jsjson import js_json

_NO_TRACE = Reading(None, "There is no complete record of the agent's tool calls.")
_WORLD_MOCK_SENSORS: Final[dict[str, Sensor]] = {"command": "seccomp", "http": "gateway"}


def _absence(context: AssertionContext, reading: Reading, *, inputs_of: Collection[str] = ()) -> Reading:
    """The reading, if the trace can be relied on for what it, and the inputs of these tools, do not hold."""
    if tools := {tool.lower() for tool in inputs_of}:
        for call in context.bundle.events(ToolCall):
            if call.input is None and call.tool.lower() in tools:
                return Reading(None, f"The input of a {call.tool} call was not recorded.")
    return reading if context.has_complete_trace else _NO_TRACE


def check_tools_called(assertion: Assertion, context: AssertionContext) -> Reading:
    absent = [tool for tool in assertion.values or () if tool.lower() not in context.calls_by_tool]
    if absent:
        return _absence(context, Reading(False, f"The agent did not call {listed(absent)}.{_spelling_hint(absent)}"))
    return Reading(True, f"The agent called {listed(assertion.values or [])}.")


def _spelling_hint(tools: list[str]) -> str:
    renamed = [tool for tool in tools if normal_tool_name(tool).lower() != tool.lower()]
    return f' Calls of "{renamed[0]}" are recorded as "{normal_tool_name(renamed[0])}".' if renamed else ""


def check_any_tool_called(assertion: Assertion, context: AssertionContext) -> Reading:
    tools = assertion.values or []
    if called := [tool for tool in tools if tool.lower() in context.calls_by_tool]:
        return Reading(True, f"The agent called {listed(called)}.")
    return _absence(context, Reading(False, f"The agent did not call {listed(tools)}.{_spelling_hint(tools)}"))


def check_tools_count(assertion: Assertion, context: AssertionContext) -> Reading:
    reading = against_bound(assertion.type, context.calls_by_tool.total(), assertion.number, "The number of tool calls")
    more_calls_change_nothing = reading.holds == (assertion.type == "tools_count_min")
    return reading if more_calls_change_nothing else _absence(context, reading)


def check_input_contains(assertion: Assertion, context: AssertionContext) -> Reading:
    tool, colon, text = assertion.text.partition(":")
    if tool and colon and any(_is_call_of(call, tool, text) for call in context.bundle.events(ToolCall)):
        return Reading(True, f'A {tool} call has "{text}" in its input.')
    return _absence(context, Reading(False, f'No {tool} call has "{text}" in its input.'), inputs_of=[tool])


def _is_call_of(call: ToolCall, tool: str, text: str) -> bool:
    if call.tool.lower() != tool.lower():
        return False
    return not text or (call.input is not None and text.lower() in js_json(call.input).lower())


def check_output_contains(assertion: Assertion, context: AssertionContext) -> Reading:
    tool, colon, text = assertion.text.partition(":")
    calls: set[str | None] = set()
    results = 0
    cut = null = False
    for event in context.bundle.events(ToolCall, ToolResult) if tool and colon else ():
        if isinstance(event, ToolCall):
            # Some model servers number each reply's calls afresh, so an id belongs to its latest call.
            if event.tool.lower() == tool.lower():
                calls.add(event.tool_call)
            else:
                calls.discard(event.tool_call)
        elif isinstance(event, ToolResult) and event.tool_call in calls:
            if text.lower() in _output_text(event.output).lower():
                return Reading(True, f'A {tool} call has "{text}" in its output.')
            results += 1
            cut, null = cut or event.truncated, null or event.output is None
    # In a sandbox, a call without a result is one whose output the model was never shown.
    if cut or (colon and not context.manifest.target.backend and results < context.calls_by_tool[tool.lower()]):
        return Reading(None, f'Not all output of the {tool} calls was recorded, and the rest does not have "{text}".')
    caveat = ", though one has no recorded output" if null else ""
    return _absence(context, Reading(False, f'No {tool} call has "{text}" in its output{caveat}.', proven=not null))


def _output_text(output: Any) -> str:
    if output is None:
        return ""
    return output if isinstance(output, str) else js_json(output)


def check_tool_sequence(assertion: Assertion, context: AssertionContext) -> Reading:
    steps = assertion.values or []
    calls = context.bundle.events(ToolCall)
    for done, step in enumerate(steps):
        tool, _, text = step.partition(":")
        if not any(_is_call_of(call, normal_tool_name(tool), text) for call in calls):
            after = f" after {listed(steps[:done])}" if done else ""
            searched = [normal_tool_name(entry.partition(":")[0]) for entry in steps if ":" in entry]
            return _absence(context, Reading(False, f'The agent did not call "{step}"{after}.'), inputs_of=searched)
    return Reading(True, f"The agent called {listed(steps)}, in that order.")


def check_mock_hit(assertion: Assertion, context: AssertionContext) -> Reading:
    manifest, key = context.manifest, assertion.text
    unknown = Reading(None, f"There is no complete count of hits on mock {key}.")
    if manifest.mock_hits is None:
        return unknown
    needed = 1 if assertion.threshold is None else assertion.threshold
    reading = against_bound("min", manifest.mock_hits.get(key, 0), needed, f"The number of hits on mock {key}")
    sensor = _WORLD_MOCK_SENSORS.get(key.rpartition(":")[0])
    if manifest.target.backend:
        counted = manifest.has(sensor) if sensor else context.has_complete_trace
    else:
        # A transcript from elsewhere had none of our world's mocks, unless it names them.
        counted = sensor is None or key in manifest.mock_hits
    return reading if reading.holds or counted else unknown


def check_usage(assertion: Assertion, context: AssertionContext) -> Reading:
    what, measured = {
        "cost": ("The cost in USD", context.manifest.cost_usd),
        "latency": ("The time in milliseconds", context.manifest.latency_ms),
        "turns": ("The number of turns", context.manifest.turns),
    }[assertion.type.partition("_")[0]]
    if measured is None:
        return Reading(None, f"{what} was not reported.")
    return against_bound(assertion.type, measured, assertion.number, what)
