"""Reads a sample's assertions against its evidence. This is the one place where anything is negated."""

from typing import Final

from grader.assertions.answer import ANSWER_CHECKS
from grader.assertions.custom import run_custom
from grader.assertions.environment import ENVIRONMENT_TYPES, check_environment
from grader.assertions.reading import Crashed, Reading, Undecided
from grader.assertions.spec import Assertion
from grader.assertions.trace import TRACE_CHECKS, Trace
from grader.criteria import Criteria
from tracer.bundle import Bundle

NO_ANSWER: Final = Reading(None, "The agent gave no answer.")

_OPPOSITE_OF: Final = {
    "not_contains": "contains",
    "not_equals": "equals",
    "tool_input_not_contains": "tool_input_contains",
    "tools_not_called": "any_tool_called",
}


def as_declared(assertion: Assertion, reading: Reading) -> Reading:
    """Apply ``not`` and the negative types. Missing evidence stays missing."""
    if reading.holds is None or assertion.negated == (assertion.type in _OPPOSITE_OF):
        return reading
    return Reading(not reading.holds if reading.proven else None, reading.reason)


class Evaluator:
    """For every type but the judged ones."""

    def __init__(self, bundle: Bundle, criteria: Criteria) -> None:
        self._bundle = bundle
        self._criteria = criteria
        self._trace = Trace(bundle)

    def read(self, assertion: Assertion) -> Reading:
        try:
            return as_declared(assertion, self._read_plain(assertion))
        except Undecided as stopped:
            return Reading(None, str(stopped))
        except Crashed as crash:
            return Reading(False, str(crash))

    def _read_plain(self, assertion: Assertion) -> Reading:
        kind = _OPPOSITE_OF.get(assertion.type, assertion.type)
        if kind == "assert-set":
            return self._read_set(assertion)
        if kind in TRACE_CHECKS:
            return TRACE_CHECKS[kind](assertion, self._trace)
        if kind in ENVIRONMENT_TYPES:
            return Reading(*check_environment(assertion, self._bundle))
        answer = self._bundle.manifest.answer
        if answer is None:
            return NO_ANSWER
        if kind == "custom":
            return run_custom(assertion, answer, self._criteria)
        return ANSWER_CHECKS[kind](assertion, answer)

    def _read_set(self, assertion: Assertion) -> Reading:
        readings = [self.read(child) for child in assertion.children or ()]
        results = [reading.holds for reading in readings]
        # As in omk, one missing leaf leaves the whole set missing, even an `any` with a child that holds.
        holds = None if None in results else any(results) if assertion.mode == "any" else all(results)
        deciding = [reading for reading in readings if reading.holds is holds]
        reason = " ".join(reading.reason for reading in deciding)
        return Reading(holds, reason, proven=all(reading.proven for reading in deciding))
