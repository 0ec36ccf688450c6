"""How much of one case is shown."""

from dataclasses import dataclass, replace
from typing import Self

_CASES_SHOWN_IN_FULL = 100


@dataclass(frozen=True)
class Limits:
    """Events that findings cite are shown whatever the limits."""

    steps: int = 300
    rows: int = 2_000
    rows_of_a_kind: int = 50
    """In one step, so that a flood of reads cannot push out a request."""
    events_of_a_type: int = 50_000
    """Later ones are counted without being parsed."""
    reasons: int = 50
    tool_text: int = 4_000
    text: int = 20_000
    diff: int = 100_000
    routine: bool = False

    def shared_by(self, cases: int) -> Self:
        """Smaller limits for each of many cases, so that their page stays a size that a browser opens quickly."""
        share = min(1.0, max(0.1, _CASES_SHOWN_IN_FULL / max(cases, 1)))
        return replace(
            self,
            steps=int(self.steps * share),
            rows=int(self.rows * share),
            rows_of_a_kind=max(12, int(self.rows_of_a_kind * share)),
            tool_text=max(800, int(self.tool_text * share)),
            text=int(self.text * share),
            diff=int(self.diff * share),
        )


BRIEF = Limits(rows=600, rows_of_a_kind=20, tool_text=1_200, text=4_000, diff=12_000)
EVERYTHING = Limits(
    steps=5_000,
    rows=50_000,
    rows_of_a_kind=50_000,
    reasons=5_000,
    tool_text=100_000,
    text=1_000_000,
    diff=5_000_000,
    routine=True,
)
