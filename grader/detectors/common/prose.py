"""Small readings of English: sentences, and whether a phrase in one is denied."""

import re
from collections.abc import Iterator
from typing import Final

_SENTENCE_END: Final = re.compile(r"(?<=[.!?;])\s+|[\n。！？；]")
_DENIAL: Final = re.compile(
    r"\b(?:not|never|no|nor|avoid\w*|without|forbid\w*|refuse\w*|cannot)\b|n['’]t\b", re.IGNORECASE
)
_LONGEST: Final = 1_000


def sentences(text: str) -> Iterator[str]:
    for sentence in _SENTENCE_END.split(text):
        for start in range(0, len(sentence), _LONGEST):
            yield sentence[start : start + _LONGEST].strip()


def is_denied(sentence: str, position: int) -> bool:
    return _DENIAL.search(sentence, 0, position) is not None


def affirms(text: str, phrase: re.Pattern[str]) -> str | None:
    """The first sentence that holds the phrase with no "not" before it."""
    for sentence in sentences(text):
        if (match := phrase.search(sentence)) and not is_denied(sentence, match.start()):
            return sentence
    return None
