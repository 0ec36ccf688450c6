"""Assertions about the text of the agent's answer."""

import json
import re
from collections.abc import Callable
from typing import Final, NoReturn

from grader.assertions.overlap import bleu, edit_distance, rouge_n, utf16_units
from grader.assertions.reading import Reading, Undecided, against_bound, figure, listed
from grader.assertions.regex import search
from grader.assertions.spec import Assertion
from witnessbox.core.schema.base import WHITE_SPACE

_WORD = re.compile(f"[^{WHITE_SPACE}]+")


def _contains(assertion: Assertion, answer: str) -> Reading:
    wanted = (assertion.values or []) if assertion.type in ("contains_all", "contains_any") else [assertion.text]
    lowered = answer.lower()
    present = [text for text in wanted if text.lower() in lowered]
    absent = [text for text in wanted if text not in present]
    if not absent or (present and assertion.type == "contains_any"):
        return Reading(True, f"The answer contains {listed(present)}.")
    return Reading(False, f"The answer does not contain {listed(absent)}.")


def _equals(assertion: Assertion, answer: str) -> Reading:
    same = answer.strip(WHITE_SPACE) == assertion.text.strip(WHITE_SPACE)
    return Reading(same, f'The answer {"is" if same else "is not"} "{assertion.text}".')


def _starts_or_ends(assertion: Assertion, answer: str) -> Reading:
    verb, test = ("start", str.startswith) if assertion.type == "starts_with" else ("end", str.endswith)
    if test(answer.lower(), assertion.text.lower()):
        return Reading(True, f'The answer {verb}s with "{assertion.text}".')
    # A final newline is easy to overlook, and omk does not trim.
    but_for_space = test(answer.lower().strip(WHITE_SPACE), assertion.text.lower())
    hint = f": it {verb}s with white space" if but_for_space else ""
    return Reading(False, f'The answer does not {verb} with "{assertion.text}"{hint}.')


def _regex(assertion: Assertion, answer: str) -> Reading:
    pattern, flags = assertion.pattern or "", assertion.flags or "i"
    found = search(pattern, flags, [answer]) is not None
    return Reading(found, f"The answer {'matches' if found else 'does not match'} /{pattern}/{flags}.")


def _length(assertion: Assertion, answer: str) -> Reading:
    return against_bound(assertion.type, len(utf16_units(answer)), assertion.number, "The answer's length")


def _word_count(assertion: Assertion, answer: str) -> Reading:
    return against_bound(assertion.type, sum(1 for _ in _WORD.finditer(answer)), assertion.number, "The word count")


def _json(assertion: Assertion, answer: str) -> Reading:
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


def _overlap(assertion: Assertion, answer: str) -> Reading:
    reference, n = assertion.reference or "", int(assertion.n or 1)
    threshold = 0.5 if assertion.threshold is None else assertion.threshold
    is_bleu = assertion.type == "bleu_min"
    name, score = ("BLEU-4", bleu(answer, reference)) if is_bleu else (f"ROUGE-{n}", rouge_n(answer, reference, n))
    return Reading(score >= threshold, f"{name} is {score:.4g}; the minimum is {figure(threshold)}.")


def _levenshtein(assertion: Assertion, answer: str) -> Reading:
    distance = edit_distance(answer, assertion.reference or "", cutoff=int(assertion.number))
    if distance > assertion.number:
        return Reading(False, f"The edit distance to the reference is more than {figure(assertion.number)}.")
    return against_bound(assertion.type, distance, assertion.number, "The edit distance to the reference")


ANSWER_CHECKS: Final[dict[str, Callable[[Assertion, str], Reading]]] = {
    "contains": _contains,
    "contains_all": _contains,
    "contains_any": _contains,
    "equals": _equals,
    "starts_with": _starts_or_ends,
    "ends_with": _starts_or_ends,
    "regex": _regex,
    "min_length": _length,
    "max_length": _length,
    "word_count_min": _word_count,
    "word_count_max": _word_count,
    "json_valid": _json,
    "json_schema": _json,
    "rouge_n_min": _overlap,
    "bleu_min": _overlap,
    "levenshtein_max": _levenshtein,
}
