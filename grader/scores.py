"""omk's three score layers and their mean, from 1 to 5."""

from collections.abc import Iterable, Sequence
from decimal import ROUND_HALF_UP, Decimal

from grader.assertions.reading import Reading
from grader.assertions.spec import Assertion
from grader.assertions.types import Layer
from grader.result import Scores


def score_layers(readings: Sequence[tuple[Assertion, Reading]], judge: float | None) -> Scores:
    fact, behavior = _layer(readings, "fact"), _layer(readings, "behavior")
    present = [score for score in (fact, behavior, judge) if score is not None]
    composite = rounded(_total(present) / len(present)) if present else None
    return Scores(fact=fact, behavior=behavior, judge=judge, composite=composite)


def weighted_score(scores_and_weights: Iterable[tuple[float, float]]) -> float:
    return rounded(_total(score * weight for score, weight in scores_and_weights))


def rounded(number: float) -> float:
    """JavaScript's ``toFixed(2)``: the exact binary value, with ties going up."""
    return float(Decimal(number).quantize(Decimal("0.01"), ROUND_HALF_UP))


def _layer(readings: Sequence[tuple[Assertion, Reading]], layer: Layer) -> float | None:
    observed = [(a.weight, r.holds) for a, r in readings if r.holds is not None and a.layer == layer]
    if not observed:
        return None
    return rounded(1 + 4 * (_total(w for w, holds in observed if holds) / _total(w for w, _ in observed)))


def _total(numbers: Iterable[float]) -> float:
    """Left to right, as JavaScript adds. From Python 3.12, ``sum`` corrects rounding errors, which moves ties."""
    total = 0.0
    for number in numbers:
        total += number
    return total
