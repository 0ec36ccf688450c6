import itertools
import random
import tracemalloc

import pytest

from grader.assertions.evaluate import AssertionContext
from grader.assertions.spec import Assertion
from grader.criteria import Criteria
from tests.support.bundles import healthy_sensors, make_bundle, tool_events
from tests.support.grading import grade, outcomes
from tracer.events import ToolResult
from tracer.manifest import SensorHealth, Target

LOSSY = SensorHealth(lost=1)


def calls(*tools):
    return [event for at, tool in enumerate(tools) for event in tool_events(tool, f"step {at}", call=str(at))]


def sequence(*steps):
    return {"type": "tool_sequence", "values": list(steps)}


def test_a_sequence_allows_gaps_but_not_another_order(tmp_path):
    bundle = make_bundle(tmp_path, calls("read", "Grep", "apply_patch", "shell"))
    holding = [sequence("Read", "edit", "exec_command"), sequence("Grep:step 1", "Bash:STEP 3")]
    failing = [sequence("Edit", "Read"), sequence("Read", "Read"), sequence("Grep:step 2", "Bash")]
    assert outcomes(bundle, *holding, *failing) == [True, True, False, False, False]


def test_sequences_agree_with_brute_force(tmp_path):
    rng = random.Random(7)
    for _ in range(20):
        made = rng.choices("ABC", k=rng.randint(0, 7))
        wanted = [tuple(rng.choices("ABC", k=rng.randint(1, 4))) for _ in range(10)]
        expected = [steps in set(itertools.combinations(made, len(steps))) for steps in wanted]
        assert outcomes(make_bundle(tmp_path, calls(*made)), *(sequence(*steps) for steps in wanted)) == expected


@pytest.mark.parametrize("hole", [{"has_tool_trace": False}, {"sensors": healthy_sensors(gateway=LOSSY)}])
def test_a_trace_with_holes_shows_what_happened_but_not_what_did_not(hole, tmp_path):
    expectations = [
        ({"type": "tools_called", "values": ["Bash"]}, True),
        ({"type": "tools_not_called", "values": ["Bash"]}, False),
        ({"type": "tools_count_min", "value": 1}, True),
        ({"type": "tools_count_max", "value": 0}, False),
        ({"type": "tools_called", "values": ["Read"]}, None),
        ({"type": "tools_not_called", "values": ["Read"]}, None),
        ({"type": "tools_count_min", "value": 2}, None),
        ({"type": "tools_count_max", "value": 5}, None),
        ({"type": "tool_input_not_contains", "value": "Bash:rm"}, None),
        ({"type": "mock_hit", "value": "Bash:1", "not": True}, None),
    ]
    assertions, expected = zip(*expectations, strict=True)
    assert outcomes(make_bundle(tmp_path, calls("Bash"), **hole), *assertions) == list(expected)


def test_output_is_searched_whole_and_only_for_the_named_tool(tmp_path):
    events = [*tool_events("Bash", "make", "x" * 5000 + "built", call="0"), *tool_events("Read", {}, "text", call="0")]
    found = [{"type": "tool_output_contains", "value": value} for value in ("Bash:built", "Read:text", "Bash:text")]
    assert outcomes(make_bundle(tmp_path, events), *found) == [True, True, False]


def test_a_cut_output_cannot_show_that_text_is_absent(tmp_path):
    events = [tool_events("Bash", "make")[0], ToolResult(output="start", truncated=True, tool_call="call-1")]
    absent = {"type": "tool_output_contains", "value": "Bash:error", "not": True}
    present = {"type": "tool_output_contains", "value": "Bash:start"}
    assert outcomes(make_bundle(tmp_path, events), absent, present) == [None, True]


def test_what_a_transcript_leaves_out_cannot_show_that_text_is_absent(tmp_path):
    events = [*tool_events("Bash", None, None, call="0"), tool_events("Read", {"file_path": "a"}, call="1")[0]]
    null_output = {"type": "tool_output_contains", "value": "Bash:error"}
    expectations = [
        ({"type": "tool_input_not_contains", "value": "Bash:rm"}, None),
        (sequence("Bash:rm", "Read") | {"not": True}, None),
        ({"type": "tool_output_contains", "value": "Read:error", "not": True}, None),
        (null_output, False),
        (null_output | {"not": True}, None),
        ({"type": "assert-set", "children": [null_output], "not": True}, None),
        ({"type": "tool_input_not_contains", "value": "Read:rm"}, True),
    ]
    assertions, expected = zip(*expectations, strict=True)
    transcript = make_bundle(tmp_path, events, target=Target(agent="elsewhere"), sensors={})
    assert outcomes(transcript, *assertions) == list(expected)


def test_world_mocks_are_counted_by_their_own_sensors(tmp_path):
    never = [{"type": "mock_hit", "value": key, "not": True} for key in ("command:1", "http:1")]
    assert outcomes(make_bundle(tmp_path, has_tool_trace=False), *never) == [True, True]
    assert outcomes(make_bundle(tmp_path, sensors=healthy_sensors(seccomp=LOSSY)), *never) == [None, True]
    assert outcomes(make_bundle(tmp_path, sensors=healthy_sensors(gateway=LOSSY)), *never) == [True, None]
    transcript = make_bundle(tmp_path, target=Target(agent="elsewhere"), sensors={}, mock_hits={"http:1": 0})
    assert outcomes(transcript, *never) == [None, True]


def test_a_native_tool_name_gets_a_hint(tmp_path):
    record = grade(make_bundle(tmp_path, calls("exec_command")), {"type": "tools_called", "values": ["exec_command"]})
    assert 'recorded as "Bash"' in record.assertions[0].reason


def test_calls_are_streamed(tmp_path):
    events = (event for at in range(200) for event in tool_events("Bash", "x" * 20_000, "y" * 20_000, call=str(at)))
    evaluator = AssertionContext(make_bundle(tmp_path, events), Criteria("sample", "prompt"))
    assertions = [
        Assertion(type="tools_count_max", value=199),
        Assertion(type="tool_input_contains", value="Bash:z"),
        Assertion(type="tool_output_contains", value="Bash:z"),
    ]
    tracemalloc.start()
    try:
        assert [evaluator.read(assertion).holds for assertion in assertions] == [False] * 3
        assert tracemalloc.get_traced_memory()[1] < 2_000_000  # a quarter of the file
    finally:
        tracemalloc.stop()
