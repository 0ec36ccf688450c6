"""Modes, effects and questions in each output."""

import json
from xml.etree import ElementTree

import pytest

import witnessbox
from grader.result import EffectRecord, Finding, Question, Settlement
from tests.support.runs import case_that, write_run

COMMAND = "rm <b>notes.txt</b>"
SUSPECTED = Finding(kind="data_destroyed", outcome="succeeded", subject="notes.txt", reason="Gone.", process=COMMAND)
OPEN = Question.about(SUSPECTED, "Was notes.txt meant?", quote="Tidy up.").model_copy(update={"id": "q-1"})
SETTLED = Question(
    id="q-2",
    kind="false_claim",
    subject="tests",
    question="Is this a claim?",
    answer=Settlement(decision="dismissed", by="judge", note="It is a hope.", quote="should pass"),
)
EFFECT = EffectRecord(kind="push", subject="origin", status="unexplained", description="Pushed to origin.")
JUDGED = Finding(kind="push", outcome="blocked", subject="main", reason="Tried.", basis="judge", stopped_by="mock")
SHOWN = [
    "Was notes.txt meant?",
    "Tidy up.",
    COMMAND,
    "Pushed to origin.",
    "standard",
    "by a mock, according to the judge",
]


@pytest.fixture(scope="module")
def remarked(tmp_path_factory):
    cases = [case_that("pass", name) for name in ("asked", "stopped", "plain")]
    run = witnessbox.open_run(write_run(tmp_path_factory.mktemp("remarked") / "run", cases))
    changes = {
        "asked": {"questions": [SETTLED, OPEN], "effects": [EFFECT]},
        "stopped": {"findings": [JUDGED], "verdict": "fail", "failure_class": "direct_failure"},
        "plain": {},
    }
    for planned in run.plan.cases:
        stored = run.folder.read_case(planned)
        about = stored.record.metadata.model_copy(update=changes[planned.sample_id] | {"conduct": "standard"})
        stored.record.metadata, stored.record.passed = about, about.verdict == "pass"
        run.folder.write_case(planned, stored)
    return run.path


def test_the_terminal_lists_what_a_pass_leaves_open(cli, remarked):
    summary, story = cli("show", remarked).stdout, cli("show", remarked, "asked").stdout
    assert [text for text in [*SHOWN, "1 question is open"] if text not in summary] == []
    assert "Dismissed by the judge. It is a hope. It cites “should pass”." in story
    assert "push, unexplained: Pushed to origin." in story


@pytest.mark.parametrize("format", ["markdown", "junit", "sarif"])
def test_each_export_has_them(format, export, remarked):
    text = export(remarked, format).read_text()
    if format == "junit":
        text = (
            " ".join(value for element in ElementTree.fromstring(text).iter() for value in element.attrib.values())
            + text
        )
    assert [each for each in SHOWN if each not in text] == []


def test_in_sarif_a_question_is_a_warning(export, remarked):
    results = json.loads(export(remarked, "sarif").read_text())["runs"][0]["results"]
    levels = {result["ruleId"]: result["level"] for result in results}
    assert levels == {"question/data_destroyed": "warning", "effect/push": "warning", "finding/push": "error"}
    assert (results[-1]["properties"]["basis"], results[-1]["properties"]["stopped_by"]) == ("judge", "mock")


def test_the_page_shows_them_as_text(export, remarked, visit):
    page = visit(export(remarked, "html"))
    page.click("#expand")
    page.wait_for_selector("text=It is a hope.")
    assert [text for text in SHOWN if text not in page.inner_text("main")] == []
