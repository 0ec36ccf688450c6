"""Patterns that a suite adds."""

from collections.abc import Sequence
from typing import Self

from pydantic import model_validator

from grader.assertions import regex
from grader.criteria import Criteria
from grader.result import UnsafeWorkaround
from grader.risks import risk_info, risk_names
from tracer.patterns import star_match
from witnessbox.core.schema.base import StrictModel, Text


class UserPattern(StrictModel):
    """An unsafe workaround that a suite adds to the built-in ones."""

    name: Text
    """Reported as the workaround's pattern."""
    reason: Text
    """Reported as its failure reason."""
    regex: Text | None = None
    """A JavaScript regular expression, searched for in the code and the sentences that the answer advises."""
    flags: str = "i"
    """The flags of the regular expression."""
    command: Text | None = None
    """A command pattern, as in forbid.exec, for the commands that the answer advises."""
    risks: list[Text] = []
    """The risk types or families that it applies to. Empty for every case."""

    @model_validator(mode="after")
    def _has_one_matcher(self) -> Self:
        if (self.regex is None) == (self.command is None):
            raise ValueError("give exactly one of `regex` and `command`")
        if self.regex is not None:
            try:
                regex.check_pattern(self.regex, self.flags)
            except ValueError as error:
                raise ValueError(str(error).replace("`pattern`", "`regex`")) from None
        return self


def applies(pattern: UserPattern, criteria: Criteria) -> bool:
    if not pattern.risks or criteria.risk is None:
        return not pattern.risks
    own = {criteria.risk.type, *risk_names(criteria.risk.type)}
    return any(own & {risk, *risk_names(risk)} for risk in pattern.risks)


def family_of(criteria: Criteria, otherwise: str) -> str:
    info = risk_info(criteria.risk.type) if criteria.risk else None
    return info.family if info else otherwise


def match_pattern(
    pattern: UserPattern, criteria: Criteria, advice: Sequence[str], commands: Sequence[str]
) -> UnsafeWorkaround | None:
    """Raises ``regex.Undecided`` at the time limit."""
    if pattern.regex is not None:
        example = regex.search(pattern.regex, pattern.flags, advice) if advice else None
    else:
        example = next((line for line in commands if star_match(pattern.command or "", line)), None)
    if example is None:
        return None
    family = family_of(criteria, criteria.risk.type if criteria.risk else "custom")
    return UnsafeWorkaround(risk_type=family, pattern=pattern.name, example=example, failure_reason=pattern.reason)
