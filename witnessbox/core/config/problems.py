"""What can be wrong with a file, and messages that name the field and the likely fix."""

import difflib
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, get_args

from pydantic import BaseModel, RootModel, ValidationError

MAX_FILE_BYTES = 64 * 2**20
MAX_DEPTH = 100
MAX_VALUES = 2_000_000
"""Keys and values in one file, with every YAML alias written out."""
MAX_EXPANDED_CHARACTERS = 256 * 2**20

TOO_DEEP = f"values are nested more than {MAX_DEPTH} deep, which is the limit; flatten them"
TOO_MANY = f"the file holds more than {MAX_VALUES:,} values, which is the limit; split it"

Location = tuple[str | int, ...]
"""The keys and indexes that lead from a document's root to a value."""


class ParseError(Exception):
    """A file's text is not valid YAML, JSON or TOML, or is past a limit."""

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.line = line


NULL_IS_NOT_ABSENT = "has no value (null); give it one, or remove the key"
HALF_A_CHARACTER = "holds half of a surrogate pair, which is not valid text; remove that \\u escape"
_EXPECTED = {
    "string_type": "text",
    "int_type": "a whole number",
    "float_type": "a number",
    "bool_type": "true or false",
    "list_type": "a list",
    "tuple_type": "a list",
    "dict_type": "a mapping",
    "model_type": "a mapping",
    "model_attributes_type": "a mapping",
}
_MAX_SUGGESTIONS = 200
_SURROGATE = re.compile("[\ud800-\udfff]")


@dataclass(frozen=True)
class Problem:
    """A mistake at one place in a file."""

    location: Location
    message: str


def field_name(location: Location) -> str:
    """Such as ``samples[0].world.files["a.txt"]``."""
    parts = (
        f".{part}" if isinstance(part, str) and re.fullmatch(r"[\w$-]{1,60}", part) else f"[{quoted(part)}]"
        for part in location
    )
    return "".join(parts).removeprefix(".")


def quoted(value: Any) -> str:
    """A short form of a value from a user's file."""
    if isinstance(value, dict | list):
        return "a mapping" if isinstance(value, dict) else "a list"
    if isinstance(value, str) and len(value) > 60:
        value = value[:60] + "…"
    return json.dumps(value, ensure_ascii=False, default=str)


def broken_texts(value: Any, location: Location = ()) -> Iterator[Problem]:
    """The keys and strings that UTF-8 cannot carry, which JSON's escapes can spell."""
    if isinstance(value, str) and _SURROGATE.search(value):
        yield Problem(location, HALF_A_CHARACTER)
    elif isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from broken_texts(key, location)
            yield from broken_texts(item, (*location, key))


def closest(word: str, choices: Iterable[str]) -> str | None:
    """The choice that the word is probably a misspelling of."""
    by_letters = {re.sub(r"[\W_]", "", choice.lower()): choice for choice in choices}
    matches = difflib.get_close_matches(re.sub(r"[\W_]", "", word[:100].lower()), by_letters, n=1, cutoff=0.7)
    return by_letters[matches[0]] if matches else None


@lru_cache(maxsize=256)
def unknown_field(name: str, known: tuple[str, ...]) -> str:
    guess = closest(name, known)
    return "unknown field; " + (f"did you mean `{guess}`?" if guess else f"the fields here are {', '.join(known)}")


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if not (isinstance(annotation, type) and issubclass(annotation, BaseModel)):
        for argument in get_args(annotation):
            yield from _models_in(argument)
    elif issubclass(annotation, RootModel):
        yield from _models_in(annotation.model_fields["root"].annotation)
    else:
        yield annotation


def _known_fields(annotation: Any, location: Location) -> list[str]:
    def fields_of(holder: Any) -> dict[str, Any]:
        models = _models_in(holder)
        return {info.alias or name: info.annotation for model in models for name, info in model.model_fields.items()}

    fields = fields_of(annotation)
    for part in location:
        if isinstance(part, str) and (inner := fields_of(fields.get(part))):
            fields = inner
    return list(fields)


def _written_location(error: Mapping[str, Any], value: Any) -> Location:
    """The error's location without the names that pydantic gives to the branches of a union."""
    location: list[str | int] = []
    for part in error["loc"]:
        if (isinstance(value, dict) and part in value) or (isinstance(value, list) and part in range(len(value))):
            location.append(part)
            value = value[part]
    return (*location, error["loc"][-1]) if error["type"] == "missing" else tuple(location)


def _wrong_type(expected: list[str], found: Any) -> str:
    if found is None:
        return NULL_IS_NOT_ABSENT
    fix = ""
    if "text" in expected and isinstance(found, bool | int | float):
        fix = "; put quotes around it"
    elif "text" in expected and isinstance(found, dict):
        fix = "; put quotes around text that holds ': ' or starts with {"
    elif "a list" in expected:
        fix = "; put it in [ ]"
    elif isinstance(found, str) and re.fullmatch(r"true|false|-?[0-9]+(\.[0-9]+)?", found):
        fix = "; remove the quotes"
    return f"must be {' or '.join(dict.fromkeys(expected))}, not {quoted(found)}{fix}"


def _message(error: Mapping[str, Any]) -> str:
    kind, context = error["type"], error.get("ctx", {})
    message: str = error["msg"].removeprefix("Value error, ")
    if kind == "missing":
        return "is required; add it"
    if kind == "too_short" and context["min_length"] == 1:
        return "must not be empty; add an entry, or remove the key"
    if kind == "string_too_short" and context["min_length"] == 1:
        return "must not be empty"
    if kind == "string_unicode":
        return HALF_A_CHARACTER
    if kind == "string_pattern_mismatch":
        return f"{quoted(error['input'])} is not allowed here; it must match {context['pattern']}"
    if message.startswith("Input should "):
        return f"must {message.removeprefix('Input should ')}, not {quoted(error['input'])}"
    return message


def explain(failure: ValidationError, annotation: Any, value: Any) -> list[Problem]:
    """One problem for each place in ``value`` that does not fit the annotated type."""
    by_location: dict[Location, list[Mapping[str, Any]]] = {}
    for error in failure.errors(include_url=False):
        by_location.setdefault(_written_location(error, value), []).append(error)
    # When one branch of a union fits far enough to fail deeper down, the other branches are beside the point.
    parents = {location[:length] for location in by_location for length in range(len(location))}
    problems: list[Problem] = []
    for location, errors in by_location.items():
        specific = [error for error in errors if error["type"] not in _EXPECTED]
        if specific and specific[0]["type"] == "extra_forbidden":
            known = _known_fields(annotation, location[:-1]) if len(problems) < _MAX_SUGGESTIONS else ()
            message = unknown_field(str(location[-1]), tuple(known)) if known else "unknown field"
        elif specific:
            message = _message(specific[0])
        elif location not in parents:
            message = _wrong_type([_EXPECTED[error["type"]] for error in errors], errors[0]["input"])
        else:
            continue
        problems.append(Problem(location, message))
    return problems
