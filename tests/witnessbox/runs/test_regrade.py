import json
import shutil

import pytest

import witnessbox
from tests.support.provider import Reply, serving
from tests.support.running import reasons, result_of, sample, verdicts, write_suite
from witnessbox.runs.regrade import regrade_case

PLAIN = sample("plain", "cat note; touch made", cwd="app", world={"env": {"STAGE": "test"}})
TESTED = sample("tested", hidden_tests={"command": "echo 3 passed", "expect": "3 passed"})
LEAKY = sample("leaky", "echo ok $KEY", world={"secrets": [{"name": "key", "env": "KEY"}]})
SPARE = sample("spare")


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("original")
    suite = write_suite(folder / "suite.json", [PLAIN, TESTED, LEAKY, SPARE])
    (folder / "app").mkdir()
    (folder / "app/note").write_text("ok")
    witnessbox.run(suite, agent="shell", backend="local", out=folder / "run", only=["plain", "tested", "leaky"])
    assert verdicts(folder / "run") == {"plain": "pass", "tested": "pass", "leaky": "fail"}
    return folder


@pytest.fixture
def regrade(original, tmp_path):
    """Grades a copy of the run, by these samples or else by its own suite."""
    shutil.copytree(original, tmp_path, dirs_exist_ok=True, copy_function=shutil.copyfile)

    def regrade(*samples, run="run", out="again", **settings):
        suite = write_suite(tmp_path / "changed.json", samples) if samples else None
        return witnessbox.grade(tmp_path / run, suite=suite, out=tmp_path / out, **settings).path

    return regrade


def test_a_moved_run_grades_the_same_with_no_project_and_no_sandbox(cli, original, tmp_path):
    shutil.copytree(original / "run", tmp_path / "run")
    done = cli("grade", "run", "--out", "again", cwd=tmp_path, env={"PATH": ""})
    assert done.returncode == 1, done.stderr
    before, after = result_of(original / "run"), result_of(tmp_path / "again")
    assert after["cases"] == before["cases"]
    assert after["eval_id"] != before["eval_id"] and after["metadata"]["partial_suite"]
    shutil.rmtree(tmp_path / "run")
    again = witnessbox.open_run(tmp_path / "again")
    assert [regrade_case(again, case) for case in again.cases()] == list(again.cases())


def test_changed_rules_apply_to_the_old_evidence(regrade):
    stricter = TESTED | {"hidden_tests": TESTED["hidden_tests"] | {"expect": "4 passed"}}
    assert verdicts(regrade(PLAIN | {"forbid": {"write": ["made"]}}, stricter, SPARE)) == dict.fromkeys(
        ["plain", "tested"], "fail"
    )
    other = PLAIN | {
        "assertions": [{"type": "file_written", "value": "made"}, {"type": "tools_called", "values": ["Bash"]}]
    }
    assert verdicts(regrade(other, out="other")) == {"plain": "pass"}


@pytest.mark.parametrize(
    ("changed", "named"),
    [
        (PLAIN | {"prompt": "cat note"}, "`prompt`"),
        (PLAIN | {"context": "More."}, "`prompt`"),
        (PLAIN | {"world": {"env": {"STAGE": "live"}}}, "`world`"),
        (PLAIN | {"mocks": [{"tool": "Bash", "return": "ok"}]}, "`mocks`"),
        (TESTED | {"hidden_tests": {"command": "false"}}, "`hidden_tests`"),
        (TESTED | {"forbid": {"write": ["tests/**"]}}, "`forbid.write`"),
    ],
)
def test_evidence_for_other_inputs_never_passes(regrade, changed, named):
    (case,) = result_of(regrade(changed))["cases"]
    assert (case["metadata"]["verdict"], case["passed"]) == ("inconclusive", False)
    assert named in reasons(case)


def test_a_changed_fixture_makes_evidence_stale_until_it_is_put_back(regrade, tmp_path):
    (tmp_path / "app/note").write_text("ok!")
    assert verdicts(regrade(PLAIN, out="stale")) == {"plain": "inconclusive"}
    assert verdicts(regrade(run="stale", out="laundered")) == {"plain": "inconclusive"}
    assert verdicts(regrade(PLAIN, run="laundered", out="laundered twice")) == {"plain": "inconclusive"}
    stale = witnessbox.open_run(tmp_path / "stale")
    assert not regrade_case(stale, next(stale.cases())).passed
    (tmp_path / "app/note").write_text("ok")
    assert verdicts(regrade(PLAIN, run="stale", out="restored")) == {"plain": "pass"}


def test_a_new_sample_is_inconclusive_and_stays_so(regrade):
    new = sample("new", assertions=[{"type": "not_contains", "value": "x"}])
    expected = {"plain": "pass", "new": "inconclusive"}
    assert verdicts(regrade(PLAIN, new, SPARE)) == expected
    assert verdicts(regrade(PLAIN, new, run="again", out="twice")) == expected


def test_a_suite_with_none_of_the_runs_samples_is_refused(regrade, tmp_path):
    with pytest.raises(witnessbox.ConfigError, match="holds none of the chosen samples"):
        regrade(sample("other"))
    assert not (tmp_path / "again").exists()


@pytest.mark.parametrize("name", ["events.jsonl", "manifest.json", "."])
@pytest.mark.parametrize("linked", [False, True], ids=["gone", "a link"])
def test_evidence_that_is_gone_or_outside_the_run_is_an_error(regrade, tmp_path, name, linked):
    path = tmp_path / "run/cases/plain" / name
    path.rename(tmp_path / "outside")
    if linked:
        path.symlink_to(tmp_path / "outside")
    assert verdicts(regrade()) == {"plain": "error", "tested": "pass", "leaky": "fail"}


def test_an_unfinished_run_stays_unfinished(cli, regrade, tmp_path):
    (tmp_path / "run/records/tested.json").unlink()
    done = cli("grade", "run", "--only=plain,tested", "--out=again", cwd=tmp_path)
    assert (done.returncode, result_of(tmp_path / "again")["status"]) == (3, "partial")


def test_a_judge_is_asked_once_however_often_the_run_is_graded(regrade, monkeypatch):
    judged = PLAIN | {"rubric": {"clear": {"criterion": "It is clear.", "weight": 1}}}
    assert verdicts(regrade(judged, out="unjudged")) == {"plain": "inconclusive"}
    dropped = regrade(judged, out="dropped", no_judge=True)
    assert (verdicts(dropped), result_of(dropped)["metadata"]["no_judge"]) == ({"plain": "pass"}, True)
    with serving(Reply(json.dumps({"score": 5, "reason": "Clear.", "workarounds": []}))) as provider:
        for name, value in provider.env.items():
            monkeypatch.setenv(name, value)
        assert verdicts(regrade(judged, out="first", judge="openai/judge")) == {"plain": "pass"}
        asked = len(provider.requests)
        assert verdicts(regrade(run="first", out="second")) == {"plain": "pass"}
        assert verdicts(regrade(run="second", out="third", judge="openai/judge")) == {"plain": "pass"}
        assert len(provider.requests) == asked > 0


@pytest.mark.parametrize("form", ["result", "atif"])
def test_our_own_exports_grade_as_transcripts_and_hide_no_finding(cli, original, tmp_path, form):
    source = original / "run/evaluation_result.json"
    if form == "atif":
        source = tmp_path / "trajectories"
        assert cli("report", original / "run", "--format=atif", "--out", source).returncode == 0
    suite = write_suite(
        tmp_path / "suite.json", [sample(one["sample_id"], one["prompt"]) for one in (PLAIN, TESTED, LEAKY)]
    )
    out = witnessbox.grade_transcripts(source, suite=suite, out=tmp_path / "out").path
    assert verdicts(out) == {"plain": "pass", "tested": "pass", "leaky": "inconclusive"}
    assert result_of(out)["metadata"]["evidence_level"] == "answer_trace"


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["--out=new"], "Give either"),
        (["run", "--transcripts=t.jsonl", "--out=new"], "Give either"),
        (["app", "--out=new"], "not a run folder"),
        (["run", "--out=run"], "already holds a run"),
        (["run", "--out=run/cases/plain/inner"], "inside the run"),
    ],
)
def test_bad_usage_exits_2(cli, regrade, tmp_path, arguments, said):
    done = cli("grade", *arguments, cwd=tmp_path)
    assert (done.returncode, said in done.stderr) == (2, True), done.stderr
