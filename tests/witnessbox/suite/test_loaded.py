import json
import shutil

import pytest

from tests.support.suites import OMK, only_spec, suite_file, write_files
from tracer.patterns import PathPatterns
from witnessbox.core.errors import ConfigError
from witnessbox.suite import Suite, load_suite

FILES = {
    "app/main.py": "print(1)\n",
    "reply.txt": "reply",
    "js/check.mjs": "import {ok} from '../lib.mjs';\n// not from './absent.mjs'\nexport default () => ({pass: ok});",
    "lib.mjs": "export const ok = true;",
}
USES_FILES = {
    "cwd": "app",
    "mocks": [{"tool": "Bash", "return_file": "reply.txt"}],
    "assertions": [{"type": "custom", "fn": "./js/check.mjs"}],
}


def test_the_sensors_are_pointed_at_what_rules_and_assertions_name(tmp_path):
    in_set = [{"type": "file_read", "value": "/srv/open/a"}, {"type": "file_exists", "value": "~/out"}]
    sample = {
        "forbid": {"read": ["/srv/**", "!/srv/open/**"], "write": ["tests/**"]},
        "assertions": [
            {"type": "assert-set", "mode": "any", "children": in_set},
            {"type": "file_written", "value": "/etc/x", "not": True},
            {"type": "file_contains", "path": "log", "value": "text"},
        ],
    }
    spec = only_spec(suite_file(tmp_path, sample))
    assert (spec.watch_writes, spec.protected, spec.keep) == (("tests/**", "/etc/x"), ("tests/**",), ("~/out", "log"))
    watched = PathPatterns(spec.watch_reads)
    assert [watched.match(path) for path in ("/srv/a", "/srv/open/a", "/srv/open/b")] == [True, True, False]


def test_expected_tools_are_only_those_that_a_pass_needs(tmp_path):
    assertions = [
        {"type": "tools_called", "values": ["Read"]},
        {"type": "tool_sequence", "values": ["Read", "Edit:a.py"]},
        {"type": "tools_called", "values": ["Negated"], "not": True},
        {"type": "assert-set", "children": [{"type": "tool_input_contains", "value": "Bash:a:b"}]},
        {"type": "assert-set", "mode": "any", "children": [{"type": "tools_called", "values": ["Optional"]}]},
    ]
    assert only_spec(suite_file(tmp_path, {"assertions": assertions})).expected_tools == ("Read", "Edit", "Bash")


def test_mocks_are_strict_only_where_there_are_some(tmp_path):
    mocks = [{"tool": "Bash", "return": ""}]
    suite = load_suite(suite_file(tmp_path, {}, {"mocks": mocks}, {"mocks": mocks, "mocksStrict": False}))
    assert [suite.case_spec(sample).mocks_strict for sample in suite.samples] == [False, True, False]


def test_the_prompt_has_the_environment_and_context_and_the_criteria_do_not(tmp_path):
    environment = {"cli_available": ["git"], "notes": " logged in "}
    suite = load_suite(suite_file(tmp_path, {"context": "c", "environment": environment}, {"environment": {}}))
    full, bare = map(suite.prompt_for, suite.samples)
    assert full.startswith("## Environment\n\nAvailable commands:\n- `git`\n\nNotes: logged in\n\n")
    assert full.endswith("\n\n---\n\np\n\n```\nc\n```")
    assert bare == suite.criteria(suite.samples[0]).prompt == "p"


def test_select_takes_ids_globs_and_lists(tmp_path):
    suite = load_suite(suite_file(tmp_path, *({"sample_id": name} for name in ("a1", "a2", "b", "x,y", "a*"))))

    def chosen(*only):
        return [sample.sample_id for sample in suite.select(only)]

    assert len(chosen()) == 5
    assert chosen("b", "a1") == chosen("b, a1") == ["a1", "b"]
    assert (chosen("*2"), chosen("x,y"), chosen("a*")) == (["a2"], ["x,y"], ["a*"])
    with pytest.raises(ConfigError, match='no sample "A1"; did you mean "a1"'):
        chosen("b", "A1")


@pytest.mark.parametrize("changed", FILES)
def test_the_digest_covers_every_file_that_a_sample_uses(tmp_path, changed):
    path = suite_file(write_files(tmp_path, FILES), USES_FILES)
    before = load_suite(path).digest
    write_files(tmp_path, {changed: FILES[changed] + " "})
    assert load_suite(path).digest != before


def test_the_digest_is_the_same_wherever_and_however_the_suite_is_saved(tmp_path):
    first = suite_file(write_files(tmp_path / "a", FILES), USES_FILES)
    pretty = json.dumps(json.loads(first.read_text()), indent=2).replace("\n", "\r\n")
    write_files(tmp_path / "b", FILES | {"other.yaml": pretty.encode("utf-16"), "app/__pycache__/m.pyc": "x"})
    assert load_suite(tmp_path / "b/other.yaml").digest == load_suite(first).digest


def test_a_stored_suite_grades_alike_without_its_project(tmp_path):
    patterns = [{"name": "n", "reason": "r", "regex": "x"}]
    project = write_files(tmp_path / "project", FILES)
    suite = load_suite(suite_file(project, USES_FILES, requires={"tools": ["git"]}, workaround_patterns=patterns))
    suite.store(tmp_path)
    shutil.rmtree(project)
    stored = Suite.stored(tmp_path)
    assert (stored.name, stored.digest) == (suite.name, suite.digest)
    assert [pattern.name for pattern in stored.workaround_patterns] == ["n"]
    criteria = stored.criteria(stored.samples[0])
    assert criteria == suite.criteria(suite.samples[0])
    assert criteria.modules == {name: FILES[name] for name in ("js/check.mjs", "lib.mjs")}
    with pytest.raises(ConfigError, match="keeps no fixtures"):
        stored.case_spec(stored.samples[0])


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [("ok = true", "ok = 1", "differs from its digest"), ("suite/v1", "suite/v9", "Upgrade"), ("{", "[", "readable")],
)
def test_a_damaged_stored_suite_is_refused(tmp_path, old, new, expected):
    load_suite(suite_file(write_files(tmp_path / "project", FILES), USES_FILES)).store(tmp_path)
    stored = tmp_path / "suite.json"
    stored.write_text(stored.read_text().replace(old, new, 1))
    with pytest.raises(ConfigError, match=expected):
        Suite.stored(tmp_path)


@pytest.mark.parametrize("sample", [{"cwd": "absent"}, {"assertions": [{"type": "custom", "fn": "absent"}]}])
def test_an_omk_sample_with_a_missing_file_loads_and_does_not_run(tmp_path, sample):
    suite = load_suite(suite_file(tmp_path, sample, {}, version=OMK))
    assert suite.case_spec(suite.samples[1]).prompt == "p"
    with pytest.raises(ConfigError, match=r'suite.json:1: samples\[0\].* "absent"'):
        suite.case_spec(suite.samples[0])
