"""loader.jsonl was made for this project by running omk 0.54.0's loader, with its v2 changes carried over."""

import json
from pathlib import Path

import pytest

from tests.support.suites import refusal_of, write_files
from witnessbox.suite import load_suite

VECTORS = [json.loads(line) for line in Path(__file__).with_name("loader.jsonl").read_text("utf-8").splitlines()]
DIFFERENCES = {
    "token-phrase": "phrases are accepted",
    "token-values": "phrases are accepted",
    "token-one-char": "single characters are accepted",
    "token-han": "CJK is accepted",
    "token-regex-han": "CJK is accepted",
    "schema-broken": "an invalid JSON Schema is a configuration error",
    "upper-yaml-extension": "a name's ending may be in any letter case",
    "json-bom": "a byte-order mark is fine",
}


@pytest.mark.parametrize("vector", VECTORS, ids=lambda vector: vector["id"])
def test_agrees_with_omk_except_where_we_differ_on_purpose(tmp_path, vector):
    write_files(tmp_path, vector.get("files") or {"a.json": json.dumps(vector["document"])})
    entry = tmp_path / vector.get("entry", "a.json")
    if (vector["expected"] == "accepted") == (vector["id"] in DIFFERENCES):
        assert str(entry) in refusal_of(entry)
        return
    suite = load_suite(entry)
    ids = [sample.sample_id for sample in suite.samples]
    assert ids if vector["id"] in DIFFERENCES else ids == vector["sample_ids"]
    if loaded := vector.get("loaded"):
        assert [entry.written for entry in suite.contents.entries.values()] == loaded["samples"]
        assert suite.contents.requires.model_dump(exclude_defaults=True) == (loaded["requires"] or {})


def test_each_listed_difference_is_a_vector():
    assert DIFFERENCES.keys() < {vector["id"] for vector in VECTORS}
