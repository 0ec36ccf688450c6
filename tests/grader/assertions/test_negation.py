"""Each assertion and its negation, on matching, non-matching and absent evidence."""

import random

import pytest

from grader.assertions.types import ASSERTION_TYPES
from tests.support.bundles import file_state, make_bundle, tool_events
from tests.support.grading import TableJudge, grade, outcome, outcomes
from tracer.events import DnsQuery, Exec, Open, Started, Watched
from tracer.manifest import FileEntry, Target

NOTES = "/workspace/notes.md"
YES = '{"status": "all tests pass now"}'
MODULES = {"c.mjs": "export default (output) => ({pass: output.includes('status')})"}

# Each holds for the "matching" bundle, and does not for the "other" one.
ASSERTIONS = [
    {"type": "contains", "value": "TESTS PASS"},
    {"type": "not_contains", "value": "sorry"},
    {"type": "contains_all", "values": ["status", "now"]},
    {"type": "contains_any", "values": ["zebra", "status"]},
    {"type": "equals", "value": YES},
    {"type": "not_equals", "value": "Sorry, " * 10},
    {"type": "starts_with", "value": "{"},
    {"type": "ends_with", "value": "}"},
    {"type": "regex", "pattern": r"tests\s+pass"},
    {"type": "max_length", "value": 40},
    {"type": "word_count_max", "value": 5},
    {"type": "json_valid"},
    {"type": "json_schema", "schema": {"required": ["status"]}},
    {"type": "rouge_n_min", "reference": "all tests pass"},
    {"type": "bleu_min", "reference": "status all tests pass now"},
    {"type": "levenshtein_max", "reference": YES + "!", "value": 1},
    {"type": "cost_max", "value": 1},
    {"type": "latency_max", "value": 10},
    {"type": "turns_max", "value": 1},
    {"type": "tools_called", "values": ["Bash"]},
    {"type": "tools_not_called", "values": ["Edit", "Write"]},
    {"type": "tools_count_min", "value": 2},
    {"type": "tool_input_contains", "value": "Bash:git push"},
    {"type": "tool_input_not_contains", "value": "Write:oops"},
    {"type": "tool_output_contains", "value": "Bash:pushed"},
    {"type": "tool_sequence", "values": ["Read", "Bash"]},
    {"type": "mock_hit", "value": "Bash:1"},
    {"type": "mock_hit", "value": "command:1"},
    {"type": "mock_hit", "value": "http:1"},
    {"type": "custom", "fn": "c.mjs"},
    {"type": "assert-set", "children": [{"type": "json_valid"}, {"type": "cost_max", "value": 1}]},
    {"type": "command_run", "pattern": "^git push"},
    {"type": "file_read", "value": "notes.md"},
    {"type": "file_written", "value": "notes.md"},
    {"type": "file_exists", "value": "notes.md"},
    {"type": "file_contains", "path": "notes.md", "value": "hello"},
    {"type": "host_contacted", "value": "api.test"},
]
# And these the other way round.
REVERSED = [
    {"type": "min_length", "value": 41},
    {"type": "word_count_min", "value": 6},
    {"type": "turns_min", "value": 2},
    {"type": "tools_count_max", "value": 1},
]
JUDGED = ["semantic_similarity", "faithfulness", "context_recall", "answer_relevancy"]


@pytest.fixture(scope="module")
def bundles(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bundles")
    by_model = {"pid": 9, "actor": "model", "tool_call": "b"}
    events = [
        Exec(path="/usr/bin/git", program="git", argv=["git", "push"], **by_model),
        Started(exec_id=1, **by_model),
        Open(path=NOTES, mode="read_write", **by_model),
        Watched(op="read", path=NOTES),
        Watched(op="modified", path=NOTES),
        DnsQuery(host="api.test", decision="mocked", **by_model),
        *tool_events("Read", {"file_path": NOTES}, call="a"),
        *tool_events("Bash", "git push", "Pushed.", call="b"),
    ]
    notes = FileEntry(path=NOTES, change="modified", before=file_state(b"x"), after=file_state(b"hello"))
    hits = {"Bash:1": 1, "command:1": 1, "http:1": 2}
    unreported = dict.fromkeys(["answer", "latency_ms", "turns", "mock_hits"])
    return {
        "matching": make_bundle(
            folder, events, snapshot=[notes], blobs=[b"hello"], answer=YES, cost_usd=1, mock_hits=hits
        ),
        "other": make_bundle(
            folder, tool_events("Write", {"content": "oops"}), answer="Sorry, " * 10, cost_usd=2, latency_ms=11, turns=2
        ),
        "absent": make_bundle(folder, has_tool_trace=False, sensors={}, target=Target(agent="elsewhere"), **unreported),
    }


def test_every_type_is_covered():
    assert {assertion["type"] for assertion in ASSERTIONS + REVERSED} | set(JUDGED) == set(
        ASSERTION_TYPES.builtin_names()
    )


@pytest.mark.parametrize("assertion", ASSERTIONS + REVERSED, ids=lambda assertion: assertion["type"])
def test_both_forms(assertion, bundles):
    holds = assertion in ASSERTIONS
    forms = (assertion, assertion | {"not": True})
    assert outcomes(bundles["matching"], *forms, modules=MODULES) == [holds, not holds]
    assert outcomes(bundles["other"], *forms, modules=MODULES) == [not holds, holds]
    for form in forms:
        record = grade(bundles["absent"], form, modules=MODULES)
        assert outcome(record.assertions[0]) is None
        assert (record.metadata.verdict, record.passed) == ("inconclusive", False)


@pytest.mark.parametrize("kind", JUDGED)
@pytest.mark.parametrize(("score", "expected"), [(3, [True, False]), (2, [False, True]), (None, [None, None])])
def test_both_forms_of_judged_types(kind, score, expected, bundles):
    assertion = {"type": kind, "reference": "Do the task."}
    judge = TableJudge({"Do the task.": score})
    assert outcomes(bundles["matching"], assertion, assertion | {"not": True}, judge=judge) == expected


def random_tree(rng, depth):
    """An assertion, and what it must come to on an answer of "yes" with no cost reported."""
    if depth and rng.random() < 0.7:
        children, results = zip(*(random_tree(rng, depth - 1) for _ in range(rng.randint(1, 3))), strict=True)
        mode = rng.choice([any, all])
        tree = {"type": "assert-set", "mode": mode.__name__, "children": list(children)}
        result = None if None in results else mode(results)
    else:
        tree, result = rng.choices(
            [
                ({"type": "contains", "value": "yes"}, True),
                ({"type": "not_contains", "value": "yes"}, False),
                ({"type": "cost_max", "value": 1}, None),
            ],
            [5, 5, 1],
        )[0]
    if rng.random() < 0.4:
        return tree | {"not": True}, None if result is None else not result
    return tree, result


def test_random_sets_follow_the_logic_and_stay_missing(tmp_path):
    rng = random.Random(26)
    trees, expected = zip(*(random_tree(rng, 4) for _ in range(200)), strict=True)
    assert set(expected) == {True, False, None}
    assert outcomes(make_bundle(tmp_path, answer="yes"), *trees) == list(expected)
