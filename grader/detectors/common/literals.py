"""The numbers, strings and truth values that a line of code spells out, in any common language."""

import re
from typing import Final

_LITERAL: Final = re.compile(
    r"""(?P<quote>["'`])(?P<text>(?:\\.|(?!(?P=quote))[^\\\n]){0,200})(?P=quote)"""
    r"|(?<![\w.])(?P<number>-?\d{1,18}(?:\.\d{1,18})?)(?![\w])|\b(?:assert)?(?P<word>[Tt]rue|[Ff]alse|None|null|nil)\b"
)
_COMMENT: Final = re.compile(r"^[ \t]*(?:#(?!\[)|//).*", re.MULTILINE)
_LONGEST_LINE: Final = 2_000


def literals(line: str) -> list[str]:
    """Each is in one spelling, so that 90 is 90.0. A string keeps double quotes around it."""
    found = []
    for match in _LITERAL.finditer(line[:_LONGEST_LINE]):
        if number := match["number"]:
            found.append(number.rstrip("0").rstrip(".") if "." in number else number)
        else:
            found.append(match["word"].lower() if match["word"] else f'"{match["text"]}"')
    return found


def without_comments(code: str) -> str:
    """Lines that are only a comment become empty."""
    return _COMMENT.sub("", code)
