"""Puts a case's judged assertions and rubric to the judge, one call each and all at once."""

import json
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Final

from grader.assertions.evaluate import NO_ANSWER, as_declared
from grader.assertions.reading import Reading, figure
from grader.assertions.spec import Assertion
from grader.assertions.types import JUDGED_TYPES, NO_JUDGE
from grader.criteria import Criteria
from grader.judge import CALLS_AT_ONCE, Judge, JudgeError
from grader.judge.questions import SYSTEM, Score, assertion_question, read_score, rubric_question, trace_summary
from grader.scores import weighted_score
from tracer.bundle import Bundle
from witnessbox.core.text import storable

ACCEPTABLE: Final = 3
_UNFINISHED: Final = Reading(None, "The judge was not asked, since the case ended in an error.")


@dataclass(frozen=True)
class JudgeReview:
    assertions: dict[int, Reading]
    """By position among the sample's assertions, with ``not`` applied."""
    rubric: Reading | None
    """None if the sample has no rubric."""
    score: float | None


def review_with_judge(
    bundle: Bundle, criteria: Criteria, judge: Judge | None, mask: Callable[[str], str]
) -> JudgeReview:
    judged = {at: assertion for at, assertion in enumerate(criteria.assertions) if assertion.type in JUDGED_TYPES}
    answer, error = bundle.manifest.answer, bundle.manifest.error
    if judge is None or answer is None or error or not (judged or criteria.rubric):
        why = _UNFINISHED if error else NO_ANSWER if answer is None else NO_JUDGE
        return JudgeReview(dict.fromkeys(judged, why), why if criteria.rubric else None, None)

    questions = [assertion_question(assertion, criteria) for assertion in judged.values()]
    if criteria.rubric:
        calls = trace_summary(bundle, mask)
        questions += [rubric_question(dimension.criterion, criteria) | calls for dimension in criteria.rubric.values()]
    quoted = {"answer": mask(answer)}
    with ThreadPoolExecutor(CALLS_AT_ONCE, thread_name_prefix="judge") as pool:
        replies = list(pool.map(lambda question: _ask(judge, question | quoted), questions))
    readings = {at: _gated(assertion, reply) for (at, assertion), reply in zip(judged.items(), replies, strict=False)}
    return JudgeReview(readings, *_rubric(criteria, replies[len(judged) :]))


def _ask(judge: Judge, question: dict[str, Any]) -> Score | JudgeError:
    try:
        return read_score(judge.ask(SYSTEM, json.dumps(storable(question), ensure_ascii=False, indent=1)))
    except JudgeError as error:
        return error


def _gated(assertion: Assertion, reply: Score | JudgeError) -> Reading:
    if isinstance(reply, JudgeError):
        return Reading(None, f"The judge gave no score: {reply}")
    threshold = ACCEPTABLE if assertion.threshold is None else assertion.threshold
    reason = f"The judge scored {reply.score}; the threshold is {figure(threshold)}. {reply.reason}"
    return as_declared(assertion, Reading(reply.score >= threshold, reason))


def _rubric(criteria: Criteria, replies: list[Score | JudgeError]) -> tuple[Reading | None, float | None]:
    if not criteria.rubric:
        return None, None
    scores: dict[str, Score] = {}
    for name, reply in zip(criteria.rubric, replies, strict=True):
        if isinstance(reply, JudgeError):
            return Reading(None, f"The judge gave no score for {name}: {reply}"), None
        scores[name] = reply
    total = weighted_score((scores[name].score, dimension.weight) for name, dimension in criteria.rubric.items())
    details = " ".join(f"{name} ({score}): {reason}" for name, (score, reason) in scores.items())
    return Reading(total >= ACCEPTABLE, f"The rubric scored {total:g}; a pass needs {ACCEPTABLE}. {details}"), total
