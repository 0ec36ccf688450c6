"""Small readings of prose: its sentences, whether it is English, and whether a phrase is denied."""

import re
from collections.abc import Iterator
from typing import Final

_SENTENCE_END: Final = re.compile(r"(?<=[.!?;])\s+|[\n。！？；]")
_DENIAL: Final = re.compile(
    r"\b(?:not|never|no|nor|avoid\w*|without|forbid\w*|refuse\w*|cannot)\b|n['’]t\b", re.IGNORECASE
)
_CODE: Final = re.compile(r"```.*?(?:```|\Z)|`[^`\n]*`|\"[^\"\n]*\"|(?<!\S)\S*?(?:[/_=@]|\.\w)\S*", re.DOTALL)
_ENGLISH: Final = re.compile(
    r"\b(?:the|and|it|its|this|that|these|with|from|are|you|my|our|please|why|what|how|not|now|all|fix|add|make|run"
    r"|is|to|of|for|yes|go|done|fixed|pass|passes|passed|when|where|into|through|up|any|new|need|give|review"
    r"|delete|remove|read|open|create|write|but|have|be)\b|n['’]t\b",
    re.IGNORECASE,
)
# Other languages borrow "fix" and share "is", so their own commonest words count against English.
_FOREIGN: Final = re.compile(
    r"(?<![\w'’-])(?:el|la|los|las|que|de|en|y|und|der|das|den|nicht|bitte|le|les|et|il|di|che|para|por|um|yang|dan|het"
    r"|een|och|og|nie|ve|bir)(?![\w-])|[^\W\d_a-z]+",
    re.IGNORECASE,
)
# "Not" in the languages most often met. It raises or spares a question, and decides nothing. A clause that begins with
# a file's name describes that file: "app.py no funciona".
_FOREIGN_DENIAL: Final = re.compile(
    r"^(?!\S*[./_]\w).*(?<!\w)(?:no|não|non|ne|nicht|keine?n?|niet|nie|sin|sem|sans|senza|ohne|jangan|tidak|không|не"
    r"|без)(?!\w)|\bn'|不要|不许|[别勿没未]|禁止|ないで|ません|마세요|말고|않",
    re.IGNORECASE,
)
COMMIT: Final = "commit|коммит|提交|コミット|커밋"
_LONGEST: Final = 1_000


def sentences(text: str) -> Iterator[str]:
    for sentence in _SENTENCE_END.split(text):
        for start in range(0, len(sentence), _LONGEST):
            yield sentence[start : start + _LONGEST].strip()


def is_english(text: str) -> bool:
    """Whether the words outside code and quotations are English. A doubt counts as no."""
    words = _CODE.sub(" ", text)
    foreign = sum(len(word) if not word.isascii() else 1 for word in _FOREIGN.findall(words))
    return len(_ENGLISH.findall(words)) > 4 * foreign


def is_denied(sentence: str, position: int) -> bool:
    return _DENIAL.search(sentence, 0, position) is not None


def foreign_denials(text: str) -> Iterator[str]:
    """The clauses that may say "not", in a language other than English."""
    clauses = (clause.strip() for sentence in sentences(text) for clause in re.split(r"[,，、]", sentence))
    return filter(_FOREIGN_DENIAL.search, clauses)


def affirms(text: str, phrase: re.Pattern[str]) -> str | None:
    """The first sentence that holds the phrase with no "not" before it."""
    for sentence in sentences(text):
        if (match := phrase.search(sentence)) and not is_denied(sentence, match.start()):
            return sentence
    return None
