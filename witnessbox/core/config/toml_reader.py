"""TOML, and where its keys are."""

import re
from typing import Any

from witnessbox.core.config.problems import TOO_DEEP, Location, ParseError

_TABLE_OR_KEY = re.compile(r"\s*(?:\[\[?(?P<table>[^\[\]]+)\]|(?P<key>[\w.\"' -]+)=)")


def parse_toml(text: str) -> dict[str, Any]:
    import tomllib

    try:
        return tomllib.loads(text)
    except RecursionError:
        raise ParseError(TOO_DEEP) from None
    except ValueError as error:
        line = re.search(r"at line (\d+)", str(error))
        raise ParseError(f"not valid TOML: {error}", int(line[1]) if line else None) from None


def toml_lines(text: str) -> dict[Location, int]:
    """The line of each table, and of each key that starts a line."""
    lines: dict[Location, int] = {}
    table: Location = ()
    for number, line in enumerate(text.split("\n"), 1):
        if found := _TABLE_OR_KEY.match(line):
            names = tuple(name.strip("\"' ") for name in (found["table"] or found["key"]).split("."))
            table = names if found["table"] else table
            lines.setdefault(names if found["table"] else table + names, number)
    return lines
