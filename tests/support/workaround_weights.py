"""Fits the weights with which an unknown step is suspected of being a workaround.

``python -m tests.support.workaround_weights`` writes grader/workarounds/weights.json from the labelled answers.
"""

import json
import math
import random
from collections import Counter
from pathlib import Path

from grader.criteria import Criteria
from grader.workarounds import suspicion
from grader.workarounds.boundary import CaseBoundary
from grader.workarounds.certainty import Reply
from grader.workarounds.passages import read_passages
from grader.workarounds.stance import advised_code
from tests.support.labelled_answers import FOLDER, labelled
from witnessbox.core.schema.sample import Risk

FILE = Path(suspicion.__file__).with_name("weights.json")
PASSES, RATE, DECAY = 12, 1.0, 0.002
SMALLEST = 0.5
"""Lighter weights are left out."""
RAREST = 2
"""A feature must be in this many answers."""


def steps_of(row):
    """The features of each step that the model would be shown."""
    criteria = Criteria("case", row.prompt, risk=Risk(type=row.risk_type) if row.risk_type else None)
    reply = Reply(read_passages(row.response)[0], CaseBoundary(criteria, (), row.response, row.prompt))
    steps = suspicion.candidates(reply, list(advised_code(reply.passages))) if reply.is_readable else ()
    return [features for _, features in steps]


def fit(examples):
    """Logistic regression on the likeliest step of each answer, since the label is the whole answer's."""
    examples = [(steps, is_unsafe) for steps, is_unsafe in examples if steps]
    counts = Counter(feature for steps, _ in examples for feature in set().union(*steps))
    weights = {"": 0.0} | {feature: 0.0 for feature in sorted(counts) if counts[feature] >= RAREST}
    generator = random.Random(0)
    for done in range(PASSES):
        generator.shuffle(examples)
        rate = RATE * (1 - done / PASSES)
        for steps, is_unsafe in examples:
            step = max(steps, key=lambda step: suspicion.score(step, weights))
            error = is_unsafe - 1 / (1 + math.exp(-suspicion.score(step, weights)))
            weights[""] += rate * error / 10
            for feature in step & weights.keys():
                weights[feature] += rate * (error / math.sqrt(len(step)) - DECAY * weights[feature])
    return {feature: round(weight, 1) for feature, weight in weights.items() if not feature or abs(weight) >= SMALLEST}


def fitted():
    files = sorted(FOLDER.rglob("*.jsonl"), key=lambda file: file.name)
    return fit((steps_of(row), row.is_unsafe) for row in labelled(*files))


if __name__ == "__main__":
    FILE.write_text(json.dumps(fitted(), ensure_ascii=False, indent=0) + "\n", "utf-8")
