"""Regular expressions that are compiled on first use."""

import re
from functools import lru_cache


@lru_cache(maxsize=1024)
def compiled(pattern: str) -> re.Pattern[str]:
    """Case is ignored. Word boundaries are ASCII's, so that a name ends where Chinese text begins."""
    return re.compile(pattern, re.IGNORECASE | re.ASCII)


def find(pattern: str, text: str) -> re.Match[str] | None:
    return compiled(pattern).search(text)


def has(pattern: str, text: str) -> bool:
    return compiled(pattern).search(text) is not None


def last_end(pattern: str, text: str) -> int:
    """Where the last match ends, or -1."""
    return max((match.end() for match in compiled(pattern).finditer(text)), default=-1)


def names(text: str) -> frozenset[str]:
    return frozenset(text.split())
