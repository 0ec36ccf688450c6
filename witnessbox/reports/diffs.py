"""A case's diff, as lines to colour."""

from collections.abc import Iterator
from itertools import groupby
from typing import Literal

from tracer.bundle import DIFF, Bundle
from tracer.text import decode
from witnessbox.reports.cleaning import THE_REST, Cleaner

DiffKind = Literal["file", "hunk", "added", "removed", "context"]
DiffLine = tuple[DiffKind, str]

_MARKS: dict[DiffKind, str] = {"added": "+", "removed": "-", "context": " "}
_KINDS: dict[str, DiffKind] = {"@": "hunk", "\\": "hunk", **{mark: kind for kind, mark in _MARKS.items()}}


def read_diff(bundle: Bundle, clean: Cleaner, limit: int) -> Iterator[DiffLine]:
    data = bundle.read(DIFF, limit + 1) or b""
    # The last piece is empty, or a line that the limit cut, perhaps through a secret.
    lines = decode(data).split("\n")[:-1]
    for kind, run in groupby(_classified(lines), lambda line: line[0]):
        # The marks come off for masking: + and - would pass for part of an encoded secret.
        mark = _MARKS.get(kind, "")
        text = clean.text("\n".join(line.removeprefix(mark) for _, line in run))
        yield from ((kind, mark + line) for line in text.split("\n"))
    if len(data) > limit:
        yield "hunk", THE_REST


def _classified(lines: list[str]) -> Iterator[DiffLine]:
    # A removed line may itself start with "-- ", so a header is known by the pair of names before a hunk.
    names = {
        index - back
        for index, line in enumerate(lines)
        if index > 1 and line.startswith("@@") and (lines[index - 2][:4], lines[index - 1][:4]) == ("--- ", "+++ ")
        for back in (1, 2)
    }
    for index, line in enumerate(lines):
        yield "file" if index in names else _KINDS.get(line[:1] or " ", "file"), line
