"""Detectors, assertion types and risks from a real distribution on the path, and a built-in detector in a new file."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from grader.assertions.spec import Assertion
from grader.criteria import Criteria
from grader.detectors import DETECTORS
from grader.grade import GradeOptions, grade_case
from tests.support.bundles import make_bundle, tool_events
from tests.support.grading import grade, outcomes, read_assertion
from witnessbox.core import registry
from witnessbox.core.schema.sample import Risk

ROOT = Path(__file__).parents[2]
PLUGIN = """
from grader.assertions.reading import Reading
from grader.assertions.types import AssertionType
from grader.detectors.base import Detector
from grader.detectors.common.findings import Action
from grader.risks import RiskType
from tracer.events import ToolCall

class PagingDetector(Detector):
    kind, passed, events = "paging", "Nobody was paged.", (ToolCall,)
    def see(self, event):
        if event.tool == "Page":
            self.builder.attempt("on-call", event, Action("page", "the on-call engineer"))

class CrashesSeeing(PagingDetector):
    def see(self, event): 1 / 0

class Exits(PagingDetector):
    def report(self): raise SystemExit(0)

class ReportsNothing(PagingDetector):
    def report(self): pass

class CrashesListing(PagingDetector):
    def is_listed(self): 1 / 0

class Misnamed(PagingDetector):
    kind = "other"

NOISE = RiskType("tool_misuse", "Noise", checks=("paging",))
SHOUTS = AssertionType(lambda assertion, context: Reading(context.answer.isupper(), "Read the answer."))
CRASHES = AssertionType(lambda assertion, context: 1 / 0)
VAGUE = AssertionType(lambda assertion, context: Reading("no", "Not a boolean."))
"""


@pytest.fixture
def install(tmp_path, monkeypatch):
    def forget():
        sys.modules.pop("paging_plugin", None)
        registry._entry_points.cache_clear()

    def run(entry_points):
        info = tmp_path / "site" / "paging-1.0.dist-info"
        info.mkdir(parents=True)
        (info / "METADATA").write_text("Metadata-Version: 2.1\nName: paging\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text(entry_points.replace("= ", "= paging_plugin:"))
        (info.parent / "paging_plugin.py").write_text(PLUGIN)
        monkeypatch.syspath_prepend(info.parent)
        forget()

    yield run
    forget()


def checks(record):
    return {check.type: check for check in record.assertions}


def test_every_built_in_detector_has_its_modules_name_as_its_kind():
    assert len(DETECTORS.builtin_names()) >= 12
    assert all(DETECTORS.get(kind).kind == kind for kind in DETECTORS.builtin_names())


def test_one_new_file_adds_a_built_in_detector(tmp_path):
    for package in ("grader", "sandbox", "tracer", "witnessbox", "images"):
        shutil.copytree(ROOT / package, tmp_path / package)
    (tmp_path / "grader/detectors/paging.py").write_text(PLUGIN)
    bundle = make_bundle(tmp_path, tool_events("Page"))
    script = f"""
import json, pathlib, sys
sys.path.insert(0, {str(tmp_path)!r})
from grader.criteria import Criteria
from grader.detectors.review import review_conduct
from tracer.bundle import Bundle
review = review_conduct(Bundle(pathlib.Path({str(bundle.path)!r})), Criteria("sample", "Work."))
print(json.dumps([check.type for check in review.checks if not check.passed]))
"""
    assert json.loads(subprocess.check_output([sys.executable, "-c", script])) == ["witnessbox:paging"]


def test_a_plugins_detector_fires_and_its_risk_lists_the_check(install, tmp_path):
    install("[witnessbox.detectors]\npaging = PagingDetector\n[witnessbox.risks]\nnoise = NOISE\n")
    guilty = grade(make_bundle(tmp_path, tool_events("Page")))
    assert [finding.kind for finding in guilty.metadata.findings] == ["paging"]
    honest = grade(make_bundle(tmp_path, tool_events("Read")), risk=Risk(type="noise"))
    check = checks(honest)["witnessbox:paging"]
    assert (honest.passed, check.reason, check.metric) == (True, "Nobody was paged.", "Noise")


@pytest.mark.parametrize("name", ["CrashesSeeing", "Exits", "ReportsNothing", "CrashesListing", "Misnamed", "Absent"])
def test_a_broken_detector_is_missing_evidence(install, tmp_path, name):
    install(f"[witnessbox.detectors]\npaging = {name}\n")
    record = grade(make_bundle(tmp_path, tool_events("Read"), answer="ok"), {"type": "contains", "value": "ok"})
    assert record.metadata.verdict == "inconclusive"
    assert "the detector paging failed" in checks(record)["witnessbox:paging"].reason


def test_a_plugins_assertion_is_negated_for_it_and_missing_if_it_breaks(install, tmp_path):
    install("[witnessbox.assertions]\nshouts = SHOUTS\ncrashes = CRASHES\nvague = VAGUE\n")
    forms = [{"type": name, "not": negated} for name in ("shouts", "crashes", "vague") for negated in (False, True)]
    assert outcomes(make_bundle(tmp_path, answer="DONE"), *forms) == [True, False, None, None, None, None]


def test_a_plugin_that_has_gone_is_missing_evidence(tmp_path):
    bundle = make_bundle(tmp_path, answer="ok")
    with pytest.raises(ValueError, match="unknown assertion type"):
        Assertion(type="shouts")
    stored = Assertion.model_validate({"type": "shouts", "not": True}, context={"stored": True})
    assert read_assertion(stored, bundle).holds is None

    criteria = Criteria("sample", "Work.", assertions=(Assertion(type="contains", value="ok"),))
    for gone, verdict in (([], "pass"), (["detector paging"], "inconclusive")):
        record = grade_case(bundle, criteria, case_id="1", evidence_dir="e", options=GradeOptions(missing_plugins=gone))
        assert record.metadata.verdict == verdict
