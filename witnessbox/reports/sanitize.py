"""Makes text fit for any output: controls escaped, length bounded, and in raw evidence, secrets masked.

A case's record was masked when it was graded, so its text needs only ``tidy`` or ``one_line``.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

from grader.secrets import masker
from tracer.bundle import Bundle
from witnessbox.core.text import decode, printable

_CASES_SHOWN_IN_FULL = 100


@dataclass(frozen=True)
class ViewLimits:
    """How much of a case is shown. Events that findings cite are shown whatever the limits."""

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


BRIEF = ViewLimits(rows=600, rows_of_a_kind=20, tool_text=1_200, text=4_000, diff=12_000)
EVERYTHING = ViewLimits(
    steps=5_000,
    rows=50_000,
    rows_of_a_kind=50_000,
    reasons=5_000,
    tool_text=100_000,
    text=1_000_000,
    diff=5_000_000,
    routine=True,
)


LINE = 400
THE_REST = "[… the rest is in the evidence folder …]"
# About the length of the words that say what was cut.
_NOTICE = 40
# Longer than a secret, even percent-encoded.
_EDGE = 128


def tidy(text: str, limit: int | None = None) -> str:
    """The text with control characters escaped.

    A long text loses its middle, since commands and test runs end with what matters.
    """
    return printable(text if limit is None or len(text) <= limit + _NOTICE else _ends(text, text, limit, len(text)))


def one_line(text: str, limit: int | None = None) -> str:
    return tidy(text, limit).replace("\n", "\\n").replace("\t", " ")


def each_string(value: Any, clean: Callable[[str], str]) -> Any:
    """A JSON value with each of its strings cleaned."""
    if isinstance(value, str):
        return clean(value)
    if isinstance(value, dict):
        return {clean(str(key)): each_string(item, clean) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [each_string(item, clean) for item in value]
    return value


def _ends(start: str, end: str, limit: int, length: int) -> str:
    tail = max(limit // 3, 1)
    return f"{start[: limit - tail]} [… {length - limit:,} characters left out …] {end[-tail:]}"


class Sanitizer:
    """Masks the secrets in a bundle's text, escapes it and cuts it to length.

    Masking comes first: a cut through a secret could leave a piece that no mask matches.
    """

    def __init__(self, bundle: Bundle) -> None:
        self._bundle = bundle

    def text(self, text: str, limit: int | None = None) -> str:
        if limit is None or len(text) <= 2 * (limit + _EDGE):
            return tidy(self._masked(text), limit)
        # Only the ends are shown, so only they are searched.
        start, end = self._masked(text[: limit + _EDGE]), self._masked(text[-limit - _EDGE :])
        return printable(_ends(start[:-_EDGE], end[_EDGE:], limit, len(text)))

    def line(self, text: str, limit: int = LINE) -> str:
        return one_line(self.text(text, limit))

    def start_of(self, read: Callable[[int], bytes | None], limit: int) -> str:
        """The start of a file that may be too large to read whole. ``read`` takes a number of bytes."""
        data = read(limit + _EDGE + 1) or b""
        text = self._masked(decode(data))
        if len(data) > limit + _EDGE:
            text = f"{text[:-_EDGE]}\n{THE_REST}"
        return printable(text)

    def shown(self, value: Any, limit: int | None = None) -> str:
        """A JSON value as text."""
        if value is None or isinstance(value, str):
            return self.text(value or "", limit)
        return tidy(json.dumps(each_string(value, self._masked), indent=2, ensure_ascii=False), limit)

    @cached_property
    def _masked(self) -> Callable[[str], str]:
        return masker(self._bundle)
