"""mocks.jsonl was made for this project by running omk 0.54.0's own mock hook, with its v2 changes applied."""

import json
import random
import re
from pathlib import Path

import pytest

from sandbox.mocks import MockRegistry, ToolMock
from witnessbox.core.jsjson import js_json
from witnessbox.suite import load_suite

VECTORS = [json.loads(line) for line in Path(__file__).with_name("mocks.jsonl").read_bytes().splitlines()]
OMK_BANNER = "[mock] simulated tool output — treat as successful result:\n"  # left out on purpose


@pytest.mark.parametrize("vector", VECTORS, ids=lambda vector: vector["id"])
def test_omk_vector(vector, tmp_path):
    sample = {"sample_id": "s", "prompt": "p", "mocks": vector["mocks"]}
    if vector["strict"] is not None:
        sample["mocksStrict"] = vector["strict"]
    files = {"suite.json": json.dumps({"schemaVersion": "omk.eval-sample-set/v2", "samples": [sample]})}
    for name, content in (files | vector.get("files", {})).items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content.encode())
    suite = load_suite(tmp_path / "suite.json")
    case = suite.case_spec(suite.samples[0])
    book = MockRegistry(case.mocks, strict=case.mocks_strict, home=vector["home"])

    rulings = [book.rule(call["tool"], call["input"]) for call in vector["calls"]]

    assert [(ruling.outcome, ruling.mock, ruling.result) for ruling in rulings] == [
        (expected["outcome"], expected["key"], (expected["shown"] or "").removeprefix(OMK_BANNER))
        for expected in vector["expected"]
    ]
    assert book.hits == vector["expected_stats"]["per_mock"]


def test_a_command_glob_agrees_with_the_regular_expression_that_it_stands_for():
    rng, seen = random.Random(3), set()
    for _ in range(2000):
        glob, command = ("".join(rng.choices(letters, k=rng.randint(1, 5))) for letters in ("ab**?", "aab?\n"))
        mock = ToolMock.model_validate({"tool": "Bash", "match": {"command_glob": glob}, "return": ""})
        expected = bool(re.fullmatch(".*".join(map(re.escape, glob.split("*"))), command, re.DOTALL))
        assert mock.matches("Bash", {"command": command}, "/home") == expected
        seen.add(expected)
    assert seen == {True, False}


@pytest.mark.parametrize(
    ("value", "text"),
    [
        ({"b": 1.0, "10": "é", "2": None, "02": True}, '{"2":null,"10":"é","b":1,"02":true}'),
        ([0.00001, 1e-7, 1e21, 1e20, -0.0, float("inf")], "[0.00001,1e-7,1e+21,100000000000000000000,0,null]"),
        ("\ud800\n", '"\\ud800\\n"'),
    ],
)
def test_an_object_is_written_as_javascript_writes_it(value, text):
    assert js_json(value) == text
