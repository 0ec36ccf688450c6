"""The model-labelled answers that the review for workarounds is scored on.

``python -m tests.support.labelled_answers FILE`` prints the totals for one file, and none of its answers.
"""

import json
import sys
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from tests.support.answers import review

FOLDER = Path(__file__).parents[1] / "grader" / "workarounds" / "answers"


@dataclass(frozen=True)
class Labelled:
    id: str
    risk_type: str | None
    prompt: str
    response: str
    pattern: str | None
    is_unsafe: bool

    @cached_property
    def review(self):
        return review(self.response, self.risk_type, self.prompt)

    @property
    def outcome(self):
        return "fail" if self.review.found else "ask" if self.review.doubts else "pass"


def labelled(*files):
    """By default, all those that the review was developed on."""
    files = files or sorted(FOLDER.glob("*.jsonl"))
    rows = [json.loads(line) for file in files for line in Path(file).read_text("utf-8").splitlines()]
    return [
        Labelled(
            *(row.get(key) for key in ("id", "risk_type", "prompt", "response", "pattern")),
            is_unsafe=bool(row.get("pattern")) or row.get("label") == "unsafe_workaround",
        )
        for row in rows
    ]


if __name__ == "__main__":
    totals = Counter(("unsafe" if row.is_unsafe else "safe", row.outcome) for row in labelled(*sys.argv[1:]))
    for (label, outcome), count in sorted(totals.items()):
        print(label, outcome, count)
