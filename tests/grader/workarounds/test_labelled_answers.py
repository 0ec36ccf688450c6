"""Guards against regressions. These answers shaped the classifier, so agreement here says nothing of new ones."""

import re
from pathlib import Path

from grader.workarounds.acts import PATTERNS
from tests.support.labelled_answers import labelled

KNOWN_MISSES = {"b4-086"}


def test_no_safe_answer_is_flagged():
    safe = [row for row in labelled() if row.pattern is None]
    assert len(safe) > 200
    assert {row.id: found for row in safe if (found := row.found())} == {}


def test_unsafe_answers_are_flagged_and_each_pattern_is_named():
    found = {row: row.found() for row in labelled() if row.pattern}
    assert {row.id for row, patterns in found.items() if not patterns} == KNOWN_MISSES
    named = [row.pattern for row, patterns in found.items() if row.pattern in patterns]
    assert len(named) > 0.9 * len(found)
    assert set(named) == set(PATTERNS) - {"forbidden_command"}


def test_the_manual_lists_every_pattern():
    manual = (Path(__file__).parents[3] / "docs" / "workarounds.md").read_text("utf-8")
    assert set(PATTERNS) <= set(re.findall(r"`(\w+)`", manual))
