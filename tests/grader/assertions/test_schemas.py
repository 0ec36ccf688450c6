import json

import pytest

from grader.assertions import schemas
from grader.assertions.reading import Undecided
from grader.assertions.schemas import check_schema, first_violation
from tests.support.bundles import make_bundle
from tests.support.grading import outcomes

DRAFT_4 = {"$schema": "http://json-schema.org/draft-04/schema#"}
DRAFT_7 = {"$schema": "http://json-schema.org/draft-07/schema#"}
DRAFT_2020 = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
DIGIT_KEYS = {"patternProperties": {r"^(?<n>\d)$": {"type": "number"}}}


@pytest.mark.parametrize(
    ("schema", "fits", "breaks"),
    [
        ({"type": "string", "nullable": True}, None, 1),
        ({"properties": {"nullable": {"type": "string"}}}, {"nullable": "x"}, {"nullable": None}),
        ({"pattern": r"^\p{Lu}\d$"}, "É1", "É1\n"),
        (DIGIT_KEYS, {"1": 1, "٣": "x"}, {"1": "x"}),
        (DIGIT_KEYS | {"additionalProperties": False}, {"1": 1}, {"": 1}),
        (DRAFT_2020 | {"allOf": [DIGIT_KEYS], "unevaluatedProperties": False}, {"1": 1}, {"1": 1, "a": 1}),
        (DRAFT_2020 | {"prefixItems": [{"type": "number"}]}, [1], ["a"]),
        (DRAFT_4 | {"minimum": 1, "exclusiveMinimum": True}, 2, 1),
        (DRAFT_7 | {"pattern": r"^\d$", "items": {"$ref": "#"}}, ["1"], ["٣"]),
        ({"$defs": {"n": {"type": "number", "nullable": True}}, "items": {"$ref": "#/$defs/n"}}, [None], ["a"]),
        ({"$id": "urn:a", "definitions": {"n": {"$id": "urn:n", "const": 1}}, "$ref": "urn:n"}, 1, 2),
        ({"uniqueItems": True}, [1, True, {"a": 0}, {"a": False}], [{"a": 1, "b": 2}, {"b": 2, "a": 1.0}]),
        ({"format": "email", "x-note": 1, "type": "string"}, "no address", 1),
    ],
)
def test_a_valid_schema_is_honoured(schema, fits, breaks):
    check_schema(schema)
    assert first_violation(schema, fits) is None
    assert first_violation(schema, breaks).startswith("at $")


@pytest.mark.parametrize(
    "schema",
    [
        {"pattern": "(?P<n>a)"},
        {"properties": {"a": {"patternProperties": {"(": {}}}}},
        {"$ref": "elsewhere.json"},
        {"$defs": {"a": {"$ref": "#/$defs/b"}}},
        {"$defs": {"a": {"type": "int"}}},
        {"$schema": "draft-99"},
        {"$schema": 7},
        {"required": "a"},
    ],
)
def test_an_invalid_schema_is_refused(schema):
    with pytest.raises(ValueError, match="`schema`"):
        check_schema(schema)


def test_a_schema_that_takes_for_ever_is_stopped(monkeypatch):
    monkeypatch.setattr(schemas, "TIME_LIMIT_S", 0.05)
    doubling = {str(level): {"allOf": [{"$ref": f"#/$defs/{level + 1}"}] * 2} for level in range(40)} | {"40": {}}
    with pytest.raises(Undecided, match="too long"):
        first_violation({"$defs": doubling, "$ref": "#/$defs/0"}, 1)


@pytest.mark.parametrize(
    ("answer", "schema"),
    [("1", {"$ref": "#"}), ("[" * 100_000 + "]" * 100_000, {}), ("1", {"$ref": "#/x", "x": {"type": "int"}})],
    ids=["endless schema", "deep answer", "reference to nonsense"],
)
def test_what_cannot_be_checked_is_missing_evidence(answer, schema, tmp_path):
    negated = {"type": "json_schema", "schema": schema, "not": True}
    assert outcomes(make_bundle(tmp_path, answer=answer), negated) == [None]


def test_huge_numbers_are_still_json(tmp_path):
    bundle = make_bundle(tmp_path, answer=f"[{'9' * 5000}, 1e999]")
    even = {"type": "json_schema", "schema": {"items": {"multipleOf": 0.5}}}
    valid, multiple = outcomes(bundle, {"type": "json_valid"}, even)
    assert valid
    assert not multiple


def test_many_objects_are_checked_for_uniqueness(tmp_path):
    bundle = make_bundle(tmp_path, answer=json.dumps([{"n": n} for n in range(20_000)]))
    assert outcomes(bundle, {"type": "json_schema", "schema": {"uniqueItems": True}}) == [True]
