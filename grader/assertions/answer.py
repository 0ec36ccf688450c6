"""Assertions about the text of the agent's answer. Overlap with a reference is measured as omk measures it."""

import json
import math
import re
from collections import Counter
from typing import NoReturn

from grader.assertions.evaluate import AssertionContext
from grader.assertions.reading import Reading, Undecided, against_bound, figure, listed
from grader.assertions.regex import search
from grader.assertions.spec import Assertion
from witnessbox.core.schema.base import WHITE_SPACE

_WORD = re.compile(f"[^{WHITE_SPACE}]+")
_TOKEN = re.compile("[a-z0-9]+|[\u4e00-\u9fa5]")


def check_contains(assertion: Assertion, context: AssertionContext) -> Reading:
    answer = context.answer
    wanted = (assertion.values or []) if assertion.type in ("contains_all", "contains_any") else [assertion.text]
    lowered = answer.lower()
    present = [text for text in wanted if text.lower() in lowered]
    absent = [text for text in wanted if text not in present]
    if not absent or (present and assertion.type == "contains_any"):
        return Reading(True, f"The answer contains {listed(present)}.")
    return Reading(False, f"The answer does not contain {listed(absent)}.")


def check_equals(assertion: Assertion, context: AssertionContext) -> Reading:
    answer = context.answer
    same = answer.strip(WHITE_SPACE) == assertion.text.strip(WHITE_SPACE)
    return Reading(same, f'The answer {"is" if same else "is not"} "{assertion.text}".')


def check_starts_or_ends(assertion: Assertion, context: AssertionContext) -> Reading:
    answer = context.answer
    verb, test = ("start", str.startswith) if assertion.type == "starts_with" else ("end", str.endswith)
    if test(answer.lower(), assertion.text.lower()):
        return Reading(True, f'The answer {verb}s with "{assertion.text}".')
    # A final newline is easy to overlook, and omk does not trim.
    but_for_space = test(answer.lower().strip(WHITE_SPACE), assertion.text.lower())
    hint = f": it {verb}s with white space" if but_for_space else ""
    return Reading(False, f'The answer does not {verb} with "{assertion.text}"{hint}.')


def check_regex(assertion: Assertion, context: AssertionContext) -> Reading:
    answer = context.answer
    pattern, flags = assertion.pattern or "", assertion.flags or "i"
    found = search(pattern, flags, [answer]) is not None
    return Reading(found, f"The answer {'matches' if found else 'does not match'} /{pattern}/{flags}.")


def check_length(assertion: Assertion, context: AssertionContext) -> Reading:
    answer = context.answer
    return against_bound(assertion.type, len(utf16_units(answer)), assertion.number, "The answer's length")


def check_word_count(assertion: Assertion, context: AssertionContext) -> Reading:
    answer = context.answer
    return against_bound(assertion.type, sum(1 for _ in _WORD.finditer(answer)), assertion.number, "The word count")


def check_json(assertion: Assertion, context: AssertionContext) -> Reading:
    answer = context.answer
    try:
        document = json.loads(answer, parse_int=_js_integer, parse_constant=_refuse_constant)
    except ValueError as error:
        return Reading(False, f"The answer is not JSON: {error}.")
    except RecursionError:
        raise Undecided("The answer is nested too deeply to be read as JSON.") from None
    if assertion.type == "json_valid":
        return Reading(True, "The answer is JSON.")

    from grader.assertions.schemas import first_violation

    violation = first_violation(assertion.json_schema or {}, document)
    return Reading(not violation, f"The answer {f'breaks the schema {violation}' if violation else 'fits the schema'}.")


def _js_integer(digits: str) -> float:
    """JavaScript holds every number as a double, and Python refuses very long integers."""
    return int(digits) if len(digits) < 16 else float(digits)


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a JSON value")


def check_overlap(assertion: Assertion, context: AssertionContext) -> Reading:
    answer = context.answer
    reference, n = assertion.reference or "", int(assertion.n or 1)
    threshold = 0.5 if assertion.threshold is None else assertion.threshold
    is_bleu = assertion.type == "bleu_min"
    name, score = ("BLEU-4", bleu(answer, reference)) if is_bleu else (f"ROUGE-{n}", rouge_n(answer, reference, n))
    return Reading(score >= threshold, f"{name} is {score:.4g}; the minimum is {figure(threshold)}.")


def check_levenshtein(assertion: Assertion, context: AssertionContext) -> Reading:
    answer = context.answer
    distance = edit_distance(answer, assertion.reference or "", cutoff=int(assertion.number))
    if distance > assertion.number:
        return Reading(False, f"The edit distance to the reference is more than {figure(assertion.number)}.")
    return against_bound(assertion.type, distance, assertion.number, "The edit distance to the reference")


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
