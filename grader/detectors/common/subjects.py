"""Whether a user's words name the subject of an act, such as a file, a table or a branch."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Final

from grader.matching import compiled, find, has

NAME: Final = r"[~\w.*/:@-]*[\w*/]"
_FILLER: Final = (
    r"(?:(?:the|my|our|this|that|any|all|of|anything|everything|existing|files?|folder|directory|in|under|inside) )*"
)
NOUN: Final = r"(?: (?:folders?|directory|files?|table|branch|script|test|changes|process|service|server|job))?"
PHRASE_END: Final = (
    r"(?=[.!?;)]?$|[,;:] | ?[(—–]"
    r"| (?:-|and|or|then|first|too|at all|for (?:me|now)|please|because|as|since|to match|accordingly)\b)"
)
MAX_CHARACTERS: Final = 50_000


def names(text: str, subject: str) -> bool:
    """Whether the text spells out the subject, or a folder that holds it. This holds in any language."""
    return any(covers(word, subject) for word in paths_in(text))


def own_name(subject: str) -> str:
    return re.split(r"[ :/]+", subject.rstrip("/"))[-1]


def is_itself(name: str, subject: str) -> bool:
    """Whether the name is the subject's own, and not that of something that holds it."""
    return covers(name, subject) and fnmatchcase(own_name(subject), own_name(name))


def objects_of(rest: str) -> Iterator[str]:
    """The names that directly follow a verb, and end their phrase: "a.txt and b/", but not "a.txt's header"."""
    while match := find(rf"^(?:,? (?:and|or)|,)? {_FILLER}({NAME}){NOUN}{PHRASE_END}", rest):
        yield match[1]
        rest = rest[match.end() :]


def paths_in(text: str) -> list[str]:
    words = compiled(NAME).findall(text[:MAX_CHARACTERS])
    return [word for word in words if has(r"\w[/_]|/\w|\.[a-z]", word)]


def covers(name: str, subject: str) -> bool:
    """Whether the name is the subject, or a folder or a pattern that holds it."""
    name = re.sub(r":+", "/", re.sub(r"^(?:~|\.)/", "", name)).strip("/")
    path = "/" + re.sub(r"[ :]+", "/", subject).strip("/") + "/"
    return bool(name.strip("*./")) and fnmatchcase(path, f"*/{name}/*")
