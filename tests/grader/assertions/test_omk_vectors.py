"""omk_vectors.jsonl was made for this project by running omk 0.54.0's checks, with its v2 changes, on Node 22."""

import json
from pathlib import Path

import pytest
from pydantic import ValidationError

from grader.assertions.answer import bleu, edit_distance, rouge_n
from grader.assertions.spec import Assertion
from tests.support.bundles import make_bundle, tool_events
from tests.support.grading import TableJudge, grade, outcome
from tracer.manifest import Target

LINES = Path(__file__).with_name("omk_vectors.jsonl").read_bytes().splitlines()
VECTORS = {vector["id"]: vector for vector in map(json.loads, LINES)}

# Where we differ on purpose (docs/grading.md), with our own results.
DIFFERENT = {
    # A valid JSON Schema is honoured in its own dialect.
    "json-schema-format": [True, True],
    "json-schema-unused-format": [True],
    "json-schema-dialect-2020": [True, True],
    "json-schema-prefix-items": [True, True],
    "json-schema-if-then": [False, True],
    "json-schema-dependent-required": [True, True],
    # A tool's output that is not text is searched as JSON.
    "tool-output-object": [True, False],
    "tool-output-array": [False, True],
}
# omk fails an assertion whose schema is invalid; we refuse the suite. These are the positions refused.
REFUSED = {
    "json-schema-invalid-schema": {0, 1},
    "json-schema-dangling-ref": {0},
    "json-schema-draft4-exclusive": {0},
    "json-schema-negated-broken": {0},
}


def graded(vector, folder):
    calls = enumerate(vector["tool_calls"])
    events = [event for at, call in calls for event in tool_events(call["tool"], None, call["output"], call=str(at))]
    for event, call in zip(events[::2], vector["tool_calls"], strict=True):
        event.input = call["input"]
    reported = {key: vector[key] for key in ("turns", "cost_usd", "latency_ms", "mock_hits")}
    bundle = make_bundle(folder, events, answer=vector["output"], target=Target(agent="omk"), sensors={}, **reported)
    rubric = {name: dimension | {"criterion": name} for name, dimension in vector.get("rubric", {}).items()}
    judge = TableJudge(vector["rubric_scores"]) if rubric else None
    return grade(bundle, *vector["assertions"], rubric=rubric, judge=judge)


def passed(vector, record):
    return [outcome(check) for check in record.assertions[: len(vector["assertions"])]]


@pytest.mark.parametrize("name", [name for name in VECTORS if name not in DIFFERENT | REFUSED])
def test_agrees_with_omk(name, tmp_path):
    vector, expected = VECTORS[name], VECTORS[name]["expected"]
    record = graded(vector, tmp_path)
    assert passed(vector, record) == expected["passed"]
    assert [Assertion.model_validate(written).layer for written in vector["assertions"]] == expected["layers"]
    assert record.metadata.scores.model_dump() == {
        layer: expected[layer] for layer in ("fact", "behavior", "judge", "composite")
    }


@pytest.mark.parametrize("name", DIFFERENT)
def test_differs_on_purpose(name, tmp_path):
    vector = VECTORS[name]
    assert passed(vector, graded(vector, tmp_path)) == DIFFERENT[name] != vector["expected"]["passed"]


@pytest.mark.parametrize("name", REFUSED)
def test_an_invalid_schema_is_a_configuration_error(name, tmp_path):
    vector = VECTORS[name]
    for at, written in enumerate(vector["assertions"]):
        alone = vector | {"assertions": [written]}
        if at in REFUSED[name]:
            with pytest.raises(ValidationError, match="`schema`"):
                graded(alone, tmp_path)
        else:
            assert passed(alone, graded(alone, tmp_path)) == [vector["expected"]["passed"][at]]


@pytest.mark.parametrize("name", [name for name, vector in VECTORS.items() if "metrics" in vector["expected"]])
def test_raw_metrics_agree(name):
    vector = VECTORS[name]
    measures = {
        "rouge_n_min": lambda written: rouge_n(vector["output"], written["reference"], int(written.get("n", 1))),
        "bleu_min": lambda written: bleu(vector["output"], written["reference"]),
        "levenshtein_max": lambda written: edit_distance(vector["output"], written["reference"]),
    }
    measured = [measures.get(written["type"], lambda _: None)(written) for written in vector["assertions"]]
    assert measured == pytest.approx(vector["expected"]["metrics"], abs=1e-12)
