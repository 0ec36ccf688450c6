"""JSON exactly as JavaScript's ``JSON.stringify`` writes it, since omk suites match against that text."""

import json
import math
import re
from decimal import Decimal
from typing import Any

_ARRAY_INDEX = re.compile(r"0|[1-9][0-9]{0,9}")
_SURROGATE = re.compile("[\ud800-\udfff]")


def js_json(value: Any) -> str:
    if isinstance(value, str):
        return _SURROGATE.sub(lambda lone: f"\\u{ord(lone[0]):04x}", json.dumps(value, ensure_ascii=False))
    if isinstance(value, dict):
        members = sorted(((str(key), item) for key, item in value.items()), key=lambda member: _rank(member[0]))
        return "{" + ",".join(f"{js_json(key)}:{js_json(item)}" for key, item in members) + "}"
    if isinstance(value, list | tuple):
        return "[" + ",".join(map(js_json, value)) + "]"
    if value is None or isinstance(value, bool):
        return json.dumps(value)
    return _number(value)


def _rank(key: str) -> int:
    """Keys that are array indices come first, ascending. The rest tie, and so keep their order."""
    return min(int(key), 2**32 - 1) if _ARRAY_INDEX.fullmatch(key) else 2**32 - 1


def _number(value: float) -> str:
    try:
        number = float(value)
    except OverflowError:
        return "null"
    if not math.isfinite(number):
        return "null"
    if number == 0:
        return "0"
    shortest = Decimal(repr(number)).normalize()
    return format(shortest, "f" if -7 < shortest.adjusted() < 21 else "e")
