"""Reads a sample's assertions against its evidence. This is the one place where anything is negated."""

import logging
from collections import Counter
from functools import cached_property
from typing import Final

from grader.assertions.reading import Crashed, Reading, Undecided
from grader.assertions.spec import Assertion
from grader.assertions.types import ASSERTION_TYPES, assertion_type
from grader.criteria import Criteria
from tracer.bundle import Bundle
from tracer.events import ToolCall

log = logging.getLogger(__name__)

NO_ANSWER: Final = Reading(None, "The agent gave no answer.")


class AssertionContext:
    """One case's evidence, as an assertion type's check is given it."""

    def __init__(self, bundle: Bundle, criteria: Criteria) -> None:
        self.bundle = bundle
        self.manifest = bundle.manifest
        self.criteria = criteria

    @property
    def answer(self) -> str:
        """The agent's final answer. If it gave none, the check that asks is missing."""
        if self.manifest.answer is None:
            raise Undecided(NO_ANSWER.reason)
        return self.manifest.answer

    @property
    def has_complete_trace(self) -> bool:
        """Whether every tool call was recorded."""
        return self.manifest.has_tool_trace and (not self.manifest.target.backend or self.manifest.has("gateway"))

    @cached_property
    def calls_by_tool(self) -> Counter[str]:
        """By the tool's name in lower case."""
        return Counter(call.tool.lower() for call in self.bundle.events(ToolCall))

    def read(self, assertion: Assertion) -> Reading:
        """Whether the assertion holds as it is declared."""
        try:
            if assertion.type in ASSERTION_TYPES.builtin_names():
                return as_declared(assertion, assertion_type(assertion.type).check(assertion, self))
            return as_declared(assertion, self._ask_plugin(assertion))
        except Undecided as stopped:
            return Reading(None, str(stopped))
        except Crashed as crash:
            return Reading(False, str(crash))

    def _ask_plugin(self, assertion: Assertion) -> Reading:
        try:
            reading = assertion_type(assertion.type).check(assertion, self)
            if not isinstance(reading.holds, bool | None) or not isinstance(reading.reason, str):
                raise TypeError("a Reading takes True, False or None, and a reason")
        except Undecided:
            raise
        except (Exception, SystemExit) as error:
            log.debug("the assertion type %s failed", assertion.type, exc_info=True)
            return Reading(None, f"The assertion type {assertion.type} failed ({type(error).__name__}: {error}).")
        return reading


class _ReplyContext(AssertionContext):
    """A reply alone, while the case is still running and has no bundle."""

    def __init__(self, reply: str) -> None:
        self._reply = reply

    @property
    def answer(self) -> str:
        return self._reply


def read_reply(assertion: Assertion, reply: str) -> Reading:
    """For an assertion that reads nothing but the answer."""
    return _ReplyContext(reply).read(assertion)


def as_declared(assertion: Assertion, reading: Reading) -> Reading:
    """Apply ``not`` and the negative types. Missing evidence stays missing."""
    if reading.holds is None or assertion.negated == assertion_type(assertion.type).negative:
        return reading
    return Reading(not reading.holds if reading.proven else None, reading.reason)


def check_set(assertion: Assertion, context: AssertionContext) -> Reading:
    readings = [context.read(child) for child in assertion.children or ()]
    results = [reading.holds for reading in readings]
    # As in omk, one missing leaf leaves the whole set missing, even an `any` with a child that holds.
    combine = any if assertion.mode == "any" else all
    holds = None if None in results else combine(results)
    deciding = [reading for reading in readings if reading.holds is holds]
    reason = " ".join(reading.reason for reading in deciding)
    return Reading(holds, reason, proven=all(reading.proven for reading in deciding))
