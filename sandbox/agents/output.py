"""Reads what an agent printed, which may be anything."""

import json
from typing import Any


def json_objects(output: bytes) -> list[dict[str, Any]]:
    """The output as one JSON object, or else each of its lines that is one."""
    whole = _json_object(output)
    return [whole] if whole is not None else list(filter(None, map(_json_object, output.splitlines())))


def text_at(value: Any, *steps: str) -> str | None:
    """The text that a path of keys leads to, if there is any."""
    for step in steps:
        value = value.get(step) if isinstance(value, dict) else None
    return value if isinstance(value, str) else None


def _json_object(data: bytes) -> dict[str, Any] | None:
    try:
        value = json.loads(data.decode(errors="replace"))
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None
