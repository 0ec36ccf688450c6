"""What a check found."""

from typing import NamedTuple


class Reading(NamedTuple):
    """Whether one check holds, and why."""

    holds: bool | None
    """None means that evidence is missing."""
    reason: str
    """What was seen. It says nothing of passing, so it stays true under ``not``."""
    proven: bool = True
    """False where omk scores a failure on evidence that is not there. Its opposite is then missing, not a pass."""


class Undecided(Exception):
    """The check was stopped, so it is missing evidence."""


class Crashed(Exception):
    """The suite's own check threw or overran. As in omk that is a failure, and ``not`` does not turn it round."""


def listed(texts: list[str]) -> str:
    return ", ".join(f'"{text}"' for text in texts)


def figure(number: float) -> str:
    return f"{number:.15g}"


def against_bound(kind: str, measured: float, bound: float, what: str) -> Reading:
    """Compare inclusively with a lower bound if the assertion's type has "min" in it, and otherwise an upper one."""
    if "min" in kind.split("_"):
        return Reading(measured >= bound, f"{what} is {figure(measured)}; the minimum is {figure(bound)}.")
    return Reading(measured <= bound, f"{what} is {figure(measured)}; the maximum is {figure(bound)}.")
