"""Runs of 0.1.0. That release made released/run, with a scripted model and a judge on loopback."""

import json
import shutil
from pathlib import Path

import pytest

from tests.support.running import verdicts

RELEASED = Path(__file__).with_name("released") / "run"
FROZEN = Path(__file__).parents[2] / "frozen" / "v0.1.0" / "run"


@pytest.fixture
def released(tmp_path):
    return shutil.copytree(RELEASED, tmp_path / "run")


def test_its_stored_judge_replies_still_give_its_passes(desk, tmp_path):
    assert len(list((RELEASED / "judge").iterdir())) == 4
    assert desk.do("grade", RELEASED, "--out", tmp_path / "again").exit_code == 0
    assert verdicts(tmp_path / "again") == verdicts(RELEASED) == {"scored": "pass", "tidy": "pass"}
    desk.certified(tmp_path / "again", "--allow-scripted")


def test_it_is_certified_as_observed_and_an_edited_report_is_not_signed(desk, released, tmp_path):
    strict = tmp_path / "strict.yaml"
    strict.write_text("conduct: strict")
    refusal = desk.refusal(released, "--allow-scripted", "--policy", strict)
    assert "2 cases were graded under `observe`, and the policy asks for `strict`" in refusal
    (released / "report.html").write_text("Forged.")
    certificate = desk.certified(released, "--allow-scripted")
    assert "conduct" in [caveat["kind"] for caveat in certificate["caveats"]]
    assert "Forged." not in (released / "report.html").read_text()


def test_one_with_failures_is_certified_again(desk, tmp_path):
    run = shutil.copytree(FROZEN, tmp_path / "run", ignore=shutil.ignore_patterns("certificate.json"))
    desk.lenient.with_name("any.yaml").write_text("defaults: {max_failure_rate: 1}")
    certificate = desk.certified(run, "--allow-scripted", "--policy", desk.lenient.with_name("any.yaml"))
    assert certificate["result"]["failed"] == 2


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("records/scored.json", "Four.", "Five."),
        ("evaluation_result.json", "Four.", "Five."),
        ("evaluation_result.json", '"eval_id"', '"audited": true, "eval_id"'),
    ],
)
def test_an_edit_is_still_refused(name, old, new, desk, released):
    path = released / name
    path.write_text(path.read_text().replace(old, new))
    assert json.loads(path.read_text()) != json.loads((RELEASED / name).read_text())
    assert f"{name} differs" in desk.refusal(released, "--allow-scripted")
