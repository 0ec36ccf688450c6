"""How close an answer is to a reference text, measured as omk measures it."""

import math
import re
from collections import Counter

_TOKEN = re.compile("[a-z0-9]+|[\u4e00-\u9fa5]")


def rouge_n(answer: str, reference: str, n: int) -> float:
    """The share of the reference's n-grams that the answer has."""
    wanted = _tokens(reference)
    total = len(wanted) - n + 1
    return _shared(_tokens(answer), wanted, n) / total if total > 0 else 0.0


def bleu(answer: str, reference: str) -> float:
    """BLEU-4, unsmoothed."""
    given, wanted = _tokens(answer), _tokens(reference)
    shared = [_shared(given, wanted, n) for n in range(1, 5)]
    if not all(shared):
        return 0.0
    mean_log = sum(math.log(count / (len(given) - order)) for order, count in enumerate(shared)) / 4
    brevity = math.exp(1 - len(wanted) / len(given)) if len(given) < len(wanted) else 1
    return brevity * math.exp(mean_log)


def edit_distance(answer: str, reference: str, *, cutoff: int | None = None) -> int:
    """In UTF-16 units. Past the cutoff the work stops, and the result is one more than it."""
    from rapidfuzz.distance import Levenshtein

    return Levenshtein.distance(utf16_units(answer).tolist(), utf16_units(reference).tolist(), score_cutoff=cutoff)


def utf16_units(text: str) -> memoryview:
    return memoryview(text.encode("utf-16-le", "surrogatepass")).cast("H")


def _tokens(text: str) -> list[str]:
    return _TOKEN.findall(text.lower())


def _shared(given: list[str], wanted: list[str], n: int) -> int:
    grams = Counter(tuple(wanted[start : start + n]) for start in range(len(wanted) - n + 1))
    seen = Counter(gram for start in range(len(given) - n + 1) if (gram := tuple(given[start : start + n])) in grams)
    return (grams & seen).total()
