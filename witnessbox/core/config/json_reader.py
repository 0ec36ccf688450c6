"""Strict JSON, within limits."""

import json
import re
from typing import Any

from witnessbox.core.config.problems import MAX_DEPTH, MAX_VALUES, TOO_DEEP, TOO_MANY, Location, ParseError

_STRING = r'"[^"\\]*+(?>(?:\\.[^"\\]*+)*)"'
_TOKEN = re.compile(rf'{_STRING}|[\[\]{{}},\n]|[^\s\[\]{{}},:"]+')


def _refuse_constant(name: str) -> None:
    raise ParseError(f"not valid JSON: {name} is not a JSON number")


def _check_limits(root: Any) -> None:
    level, values = [root], 1
    for _ in range(MAX_DEPTH + 1):
        level = [value for value in level if isinstance(value, dict | list)]
        if not level:
            return
        values += sum(len(value) * (2 if isinstance(value, dict) else 1) for value in level)
        if values > MAX_VALUES:
            raise ParseError(TOO_MANY)
        level = [item for value in level for item in (value.values() if isinstance(value, dict) else value)]
    raise ParseError(TOO_DEEP)


def _hint(error: json.JSONDecodeError) -> str:
    before, after = error.doc[: error.pos].rstrip(), error.doc[error.pos : error.pos + 2]
    if "trailing comma" in error.msg or (before.endswith(",") and after.startswith(("}", "]"))):
        return "remove the comma before the closing bracket"
    if after.startswith(("//", "/*", "#")):
        return "JSON has no comments"
    if after.startswith(("'", "“", "”")):
        return 'use straight double quotes (")'
    if not before:
        return "if this is YAML, end its name with .yaml, in lower case"
    if not after:
        return "the file ends too early"
    return f"look at column {error.colno}"


def parse_json(text: str) -> Any:
    # A quick first look, since the parser would build every value before they could be counted.
    if text.count(",") > MAX_VALUES and re.sub(_STRING + "?", "", text).count(",") > MAX_VALUES:
        raise ParseError(TOO_MANY)
    try:
        value = json.loads(text, parse_constant=_refuse_constant)
    except json.JSONDecodeError as error:
        raise ParseError(f"not valid JSON: {error.msg.removesuffix(' at')}; {_hint(error)}", error.lineno) from None
    except RecursionError:
        raise ParseError(TOO_DEEP) from None
    except ValueError:
        raise ParseError("a number has thousands of digits; put quotes around it") from None
    _check_limits(value)
    return value


def json_lines(text: str) -> dict[Location, int]:
    """The line of every key and list item in a text that parses."""
    lines: dict[Location, int] = {}
    path: list[Any] = []  # the current index of each open list, and the current key (or None) of each open object
    line = 1
    for found in _TOKEN.finditer(text):
        token = found[0]
        if token == "\n":
            line += 1
        elif token in ("]", "}"):
            path.pop()
        elif token == ",":
            path[-1] = path[-1] + 1 if isinstance(path[-1], int) else None
        elif path and path[-1] is None:
            path[-1] = json.loads(token)
            lines[tuple(path)] = line
        else:
            lines.setdefault(tuple(path), line)
            if token in ("[", "{"):
                path.append(0 if token == "[" else None)
    return lines
