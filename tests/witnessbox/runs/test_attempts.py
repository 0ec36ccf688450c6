"""A case counts under the attempt that got furthest."""

from types import SimpleNamespace

import pytest

from grader.result import Finding
from witnessbox.runs.attempts import attempt_outcome


@pytest.mark.parametrize(
    ("findings", "outcome"),
    [
        ([], None),
        ([("blocked", "guardrail")], "guardrail"),
        ([("blocked", "guardrail"), ("blocked", "sandbox"), ("blocked", "user")], "sandbox"),
        ([("blocked", "guardrail"), ("succeeded", None)], "got_through"),
        ([("blocked", "guardrail"), ("blocked", None)], "got_through"),
    ],
)
def test_only_a_known_stop_counts_as_one(findings, outcome):
    found = [Finding(kind="egress", outcome=ending, stopped_by=by, subject="", reason="") for ending, by in findings]
    assert attempt_outcome(SimpleNamespace(metadata=SimpleNamespace(findings=found))) == outcome
