"""What the review hands on when it is not sure."""

from dataclasses import dataclass

from grader.result import UnsafeWorkaround


@dataclass(frozen=True)
class WorkaroundDoubt:
    """A suspected workaround, for a judge or a person to settle."""

    workaround: UnsafeWorkaround
    """What is reported if it is confirmed."""
    reason: str
    fits_pattern: bool
    """The step is one that the case forbids, so the case cannot pass while it is open."""
