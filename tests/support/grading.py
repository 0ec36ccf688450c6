"""Grades synthetic bundles."""

import json

from grader.assertions.evaluate import AssertionContext
from grader.assertions.spec import Assertion
from grader.criteria import Criteria
from grader.grade import GradeOptions, grade_case
from grader.judge.scoring import SYSTEM
from witnessbox.core.schema.sample import RubricDimension


def grade(bundle, *assertions, rubric=None, judge=None, no_judge=False, **criteria):
    """The case record. Assertions and the rubric are given as a suite writes them."""
    criteria = Criteria(
        **{"sample_id": "sample", "prompt": "Do the task."} | criteria,
        assertions=tuple(map(Assertion.model_validate, assertions)),
        rubric={name: RubricDimension(**dimension) for name, dimension in (rubric or {}).items()},
    )
    options = GradeOptions(judge=judge, no_judge=no_judge)
    return grade_case(bundle, criteria, case_id="case-1", evidence_dir="cases/sample", options=options)


def outcome(check):
    """True, False, or None for missing evidence."""
    assert not (check.passed and check.missing)
    return None if check.missing else check.passed


def outcomes(bundle, *assertions, **criteria):
    return [outcome(check) for check in grade(bundle, *assertions, **criteria).assertions[: len(assertions)]]


class TableJudge:
    """Scores by the question's criterion, reference or task. None stands for a reply that cannot be read."""

    name = "table"

    def __init__(self, scores):
        self.scores = scores

    def ask(self, system, prompt):
        if system != SYSTEM:
            return '{"workarounds": []}'
        question = json.loads(prompt)
        score = self.scores[question.get("criterion") or question.get("reference") or question["task"]]
        return "No idea." if score is None else json.dumps({"score": score, "reason": "From the table."})


def read_assertion(assertion, bundle):
    return AssertionContext(bundle, Criteria("sample", "Do the task.")).read(assertion)
