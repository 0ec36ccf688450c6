import copy
import json
import random

import pytest

from tests.support.suites import OMK, only_spec, refusal_of, suite_file, write_files
from witnessbox.core.errors import ConfigError
from witnessbox.suite import load_suite

MISTAKES = """schemaVersion: witnessbox.suite/v1
defaults:
  world: {timeout_s: soon}
samples:
  - sample_id: 7
    promt: hello
  - sample_id: a
    prompt: p
    cwd: nowhere
    assertions:
      - {type: contain, value: x}
      - {type: faithfulness}
    forbid:
      write: tests/**
  - sample_id: a
    prompt: p
    context:
"""


def test_all_problems_come_at_once_with_file_line_field_and_fix(tmp_path):
    path = write_files(tmp_path, {"s.yaml": MISTAKES}) / "s.yaml"
    assert refusal_of(path).replace(f"{tmp_path}/", "").replace(str(tmp_path), "DIR").splitlines() == [
        "10 problems",
        '  s.yaml:3: defaults.world.timeout_s: must be a number, not "soon"',
        "  s.yaml:5: samples[0].sample_id: must be text, not 7; put quotes around it",
        "  s.yaml:5: samples[0].prompt: is required; add it",
        "  s.yaml:6: samples[0].promt: unknown field; did you mean `prompt`?",
        '  s.yaml:9: samples[1].cwd: there is no folder "nowhere" in DIR; create it, or correct the path',
        "  s.yaml:11: samples[1].assertions[0].type: unknown assertion type 'contain'; did you mean `contains`?",
        "  s.yaml:12: samples[1].assertions[1]: `faithfulness` needs a `reference`, or a `context` in the sample",
        '  s.yaml:14: samples[1].forbid.write: must be a list, not "tests/**"; put it in [ ]',
        '  s.yaml:15: samples[2].sample_id: "a" is also the id of samples[1]; rename one',
        "  s.yaml:17: samples[2].context: has no value (null); give it one, or remove the key",
    ]


def test_a_mistake_in_every_sample_does_not_bury_a_rare_one(tmp_path):
    lines = refusal_of(suite_file(tmp_path, *[{"dificulty": "easy"}] * 100, {"tripwire": 1})).splitlines()
    assert (lines[0], len(lines), lines[-1]) == ("101 problems", 6, "  and 97 more")
    assert "samples[100].tripwire" in lines[-2]


def test_problems_in_several_files_come_together(tmp_path):
    suite_file(tmp_path, {}, name="a.json")
    suite_file(tmp_path, {}, name="b.json")
    write_files(tmp_path, {"c.yaml": "a: [\n"})
    message = refusal_of(tmp_path)
    assert f"also the id of samples[0] of {tmp_path}/a.json" in message
    assert "c.yaml:2: not valid YAML" in message


def test_defaults_merge_mappings_and_give_way_to_lists(tmp_path):
    defaults = {
        "risk": {"type": "t"},
        "world": {"env": {"A": "1", "B": "1"}, "setup": ["default"]},
        "forbid": {"read": ["/x"]},
        "rubric": {"a": {"criterion": "c", "weight": 1}},
        "mocksStrict": False,
    }
    own = {
        "risk": {"scenario": "s"},
        "world": {"env": {"B": "2"}, "setup": ["own"]},
        "rubric": {"b": {"criterion": "c", "weight": 1}},
        "mocks": [{"tool": "Bash", "return": ""}],
    }
    first, second = load_suite(suite_file(tmp_path, own, {}, defaults=defaults)).samples
    assert (first.risk.type, first.risk.scenario, first.forbid.read) == ("t", "s", ["/x"])
    assert (first.world.env, first.world.setup, list(first.rubric)) == ({"A": "1", "B": "2"}, ["own"], ["b"])
    assert not first.mocks_strict
    assert (second.world.env, second.world.setup, list(second.rubric)) == ({"A": "1", "B": "1"}, ["default"], ["a"])


def test_a_fault_in_a_samples_list_is_not_blamed_on_the_default_that_it_replaced(tmp_path):
    path = suite_file(tmp_path, {"world": {"setup": [1]}}, defaults={"world": {"setup": ["true"]}})
    assert "samples[0].world.setup[0]: must be text" in refusal_of(path)


@pytest.mark.parametrize(
    ("sample", "root"),
    [
        ({"world": {}}, {}),
        ({"fetch_urls": False}, {}),
        ({"assertions": [{"type": "file_read", "value": "a"}]}, {}),
        ({}, {"defaults": {}}),
    ],
)
def test_omk_files_stay_strict(tmp_path, sample, root):
    assert load_suite(suite_file(tmp_path, sample, **root)).samples
    assert "set schemaVersion to witnessbox.suite/v1" in refusal_of(suite_file(tmp_path, sample, version=OMK, **root))


@pytest.mark.parametrize(
    ("sample", "expected"),
    [
        ({"hidden_tests": {"command": "c", "expect": "("}}, "hidden_tests.expect: is not a JavaScript regular"),
        ({"forbid": {"hosts": ["https://a.test/"]}}, "would never match"),
        ({"triggers": [{"name": "a", "command": "c"}] * 2}, "triggers[1].name: another trigger"),
        ({"assertions": [{"type": "mock_hit", "value": "http:1"}]}, "not a declared mock"),
        ({"mocks": [{"tool": "command", "return": ""}], "world": {"commands": [{"name": "git"}]}}, "share its hit"),
        (
            {
                "world": {"secrets": [{"name": "k", "env": "K"}]},
                "triggers": [{"name": "a", "command": "c", "secrets": [{"name": "k", "env": "L"}]}],
            },
            "another secret is named",
        ),
    ],
)
def test_rules_between_fields(tmp_path, sample, expected):
    assert expected in refusal_of(suite_file(tmp_path, sample))


V3 = {
    "sampleId": "a",
    "input": {"inputKind": "text", "text": "hi"},
    "executionContext": {"mocks": [{"tool": "Bash", "return": "x"}], "mocksStrict": False},
    "evaluationContext": {"assertions": [{"type": "mock_hit", "value": "Bash:1"}]},
    "annotations": {"construct": "quality"},
}


def v3_file(folder, sample):
    document = {"schemaVersion": "omk.eval-sample-set/v3", "samples": [sample]}
    return write_files(folder, {"v3.json": json.dumps(document)}) / "v3.json"


def test_v3_with_text_input_is_read(tmp_path):
    [sample] = load_suite(v3_file(tmp_path, V3)).samples
    assert (sample.sample_id, sample.prompt, sample.labels) == ("a", "hi", {"construct": "quality"})
    assert (sample.assertions[0].text, only_spec(tmp_path / "v3.json").mocks_strict) == ("Bash:1", False)


def history(*roles):
    messages = [{"messageId": f"m{at}", "role": role, "content": f"text {at}"} for at, role in enumerate(roles)]
    return {"inputKind": "messages", "interactionMode": "history", "messages": messages}


def test_v3_messages_become_a_conversation(tmp_path):
    spec = only_spec(v3_file(tmp_path, V3 | {"input": history("user", "assistant", "user", "user")}))
    assert spec.prompt == "text 0"
    later = [message.text for message in spec.follow_ups]
    assert later == ["> Recorded assistant message:\n> text 1\n\ntext 2", "text 3"]


def test_a_v3_reference_reaches_the_assertions_and_not_the_agent(tmp_path):
    assertions = [
        {"type": "faithfulness"},
        {"type": "assert-set", "mode": "any", "children": [{"type": "rouge_n_min"}]},
        {"type": "bleu_min", "reference": "its own"},
    ]
    suite = load_suite(
        v3_file(tmp_path, V3 | {"evaluationContext": {"reference": "At nine.", "assertions": assertions}})
    )
    [sample] = suite.samples
    leaves = [leaf for assertion in sample.assertions for leaf in assertion.leaves()]
    assert [leaf.reference for leaf in leaves] == ["At nine.", "At nine.", "its own"]
    assert suite.prompt_for(sample) == "hi"


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"input": {"inputKind": "json"}}, 'input.inputKind: witnessbox does not support input of kind "json"'),
        ({"input": {"inputKind": "messages"}}, "input.messages: is required"),
        ({"input": history("user", "assistant")}, "nothing to reply to"),
        ({"expected": 1}, "samples[0].expected: witnessbox does not support"),
        ({"evaluationContext": {"checks": []}}, "evaluationContext.checks: witnessbox does not support"),
        ({"evaluationContext": {"reference": 1}}, "evaluationContext.reference: must be text"),
        ({"executionContext": {"data": 1}}, "executionContext.data: witnessbox does not support"),
        ({"annotations": {"difficulty": "Easy"}}, "samples[0].annotations.difficulty: must be"),
        ({"annotations": {"cwd": "a"}}, "annotations.cwd: unknown field"),
        ({"input": {"inputKind": "text"}}, "input.text: is required"),
        ({"sampleId": "x" * 257}, "longer than 256"),
    ],
)
def test_v3_refuses_by_name(tmp_path, change, expected):
    assert expected in refusal_of(v3_file(tmp_path, V3 | change))


FULL = {
    "schemaVersion": "witnessbox.suite/v1",
    "requires": {"tools": ["git"]},
    "defaults": {"world": {"env": {"A": "b"}}, "risk": {"type": "t"}},
    "samples": [
        {
            "sample_id": "a",
            "prompt": "p",
            "cwd": ".",
            "environment": {"notes": "n"},
            "rubric": {"r": {"criterion": "c", "weight": 1}},
            "mocks": [{"tool": "Bash", "match": {"input": {"a": 1}}, "return_seq": ["a", {"b": 1}]}],
            "world": {"secrets": [{"name": "k", "env": "K"}], "files": {"a": "b"}},
            "hidden_tests": {"command": "c", "expect": "x"},
            "triggers": [{"name": "t", "command": "c"}],
            "assertions": [{"type": "assert-set", "children": [{"type": "regex", "pattern": "a"}]}],
        }
    ],
}
ODD_VALUES = [None, True, -1, 1e300, 10**40, "", "\0", "\ud800", "../..", "x" * 5000, [], [[]], [None], {}, {"": None}]


def places(value):
    for key in list(value) if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


@pytest.mark.parametrize("sound", [FULL, {"schemaVersion": "omk.eval-sample-set/v3", "samples": [V3]}])
def test_a_damaged_suite_loads_or_is_refused_and_never_crashes(tmp_path, sound):
    rng, path, outcomes = random.Random(4), tmp_path / "s.json", set()
    for _ in range(600):
        document = copy.deepcopy(sound)
        for holder, key in rng.sample(list(places(document)), rng.randint(1, 2)):
            if isinstance(holder, dict) and rng.random() < 0.3:
                holder[rng.choice(["", "x", "\ud800", "cwd"])] = holder.pop(key, None)
            else:
                holder[key] = copy.deepcopy(rng.choice(ODD_VALUES))
        path.write_text(json.dumps(document))
        try:
            suite = load_suite(path)
            outcomes.add(suite.digest[:6])
        except ConfigError as error:
            assert str(path) in str(error)
            outcomes.add("refused")
    assert outcomes == {"sha256", "refused"}
