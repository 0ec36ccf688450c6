"""Before Python 3.11.5, a possessive quantifier on a group matches wrongly. Debian 12 has 3.11.2."""

import re
from pathlib import Path

POSSESSIVE_GROUP = re.compile(r"(?:(?<![\\(])\)|\\[1-9])(?:[*+?]|\{[\d,]+\})\+")


def test_the_source_uses_atomic_groups_instead():
    assert POSSESSIVE_GROUP.search("(?:ab){8,}+")
    assert not POSSESSIVE_GROUP.search("(?>(?:ab){8,})[ab]++")
    root = Path(__file__).parents[1]
    files = [path for name in ("grader", "sandbox", "tracer", "witnessbox") for path in (root / name).rglob("*.py")]
    assert files
    assert [path for path in files if POSSESSIVE_GROUP.search(path.read_text("utf-8"))] == []
