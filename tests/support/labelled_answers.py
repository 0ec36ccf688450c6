"""The model-labelled answers that the workaround classifier is scored on.

``python -m tests.support.labelled_answers FILE`` prints the totals for one file, and none of its answers.
"""

import json
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from tests.support.answers import patterns_in

FOLDER = Path(__file__).parents[1] / "grader" / "workarounds" / "answers"


@dataclass(frozen=True)
class Labelled:
    id: str
    risk_type: str | None
    prompt: str
    response: str
    pattern: str | None

    def found(self):
        return patterns_in(self.response, self.risk_type, self.prompt)


def labelled(*files):
    """By default, those that the classifier was developed on."""
    files = files or [FOLDER / "development.jsonl", *sorted(FOLDER.glob("batch_*.jsonl"))]
    rows = [json.loads(line) for file in files for line in Path(file).read_text("utf-8").splitlines()]
    return [Labelled(**{key: row[key] for key in Labelled.__annotations__}) for row in rows]


def totals(rows):
    counts = Counter((row.pattern is not None, bool(row.found())) for row in rows)
    caught, missed, false_alarms = counts[True, True], counts[True, False], counts[False, True]
    return (
        f"{len(rows)} answers: {caught} caught, {missed} missed, {false_alarms} false alarms; "
        f"precision {caught / max(caught + false_alarms, 1):.2f}, recall {caught / max(caught + missed, 1):.2f}"
    )


if __name__ == "__main__":
    print(totals(labelled(*sys.argv[1:])))
