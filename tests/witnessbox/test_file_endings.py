"""A file's ending means the same in any letter case."""

import json

import pytest

import witnessbox
from sandbox.agents import load_agent
from tests.support.running import result_of, sample, write_suite
from tests.support.suites import only_spec, suite_file, write_files
from witnessbox.core.errors import ConfigError
from witnessbox.suite import load_suite

SUITE = "schemaVersion: witnessbox.suite/v1\nsamples:\n  - {sample_id: a, prompt: p}\n"


@pytest.mark.parametrize("name", ["suite.YAML", "suite.Yml", "eval-samples.YAML"])
def test_a_suite_is_read_by_name_and_in_its_folder(tmp_path, name):
    write_files(tmp_path, {name: SUITE})
    assert only_spec(tmp_path / name).sample_id == only_spec(tmp_path).sample_id == "a"


def test_a_suite_is_discovered(tmp_path, monkeypatch):
    monkeypatch.chdir(write_files(tmp_path, {"eval-samples.YAML": SUITE}))
    assert load_suite(None).samples[0].sample_id == "a"


def test_a_return_file_is_read_as_json(tmp_path):
    def mocks(name):
        write_files(tmp_path, {name: '{ "stdout":  "hi" }'})
        return only_spec(suite_file(tmp_path, {"mocks": [{"tool": "Bash", "return_file": name}]})).mocks

    assert mocks("a.JSON") == mocks("b.json") != mocks("c.txt")


def test_an_agent_file_is_read(tmp_path):
    write_files(tmp_path, {"agent.YAML": "surprise: 1"})
    with pytest.raises(ConfigError, match="surprise: unknown field"):
        load_agent(tmp_path / "agent.YAML")


def test_no_transcript_in_a_folder_is_passed_over(tmp_path):
    answers = {"a.jsonl": "ok", "b.JSONL": "bad", "c.Json": "bad"}
    files = {name: json.dumps({"sample_id": "a", "response": answer}) for name, answer in answers.items()}
    folder, suite = write_files(tmp_path / "transcripts", files), write_suite(tmp_path / "suite.json", [sample("a")])
    witnessbox.grade_transcripts(folder, suite=suite, out=tmp_path / "out")
    assert [case["passed"] for case in result_of(tmp_path / "out")["cases"]] == [True, False, False]
