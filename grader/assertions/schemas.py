"""JSON Schemas, each in its own dialect (draft-07 unless it names one), with JavaScript's patterns."""

import json
import re
import time
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from typing import Any, Final

import jsonschema
from jsonschema.exceptions import UnknownType
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import specification_with

from grader.assertions.reading import Undecided
from grader.assertions.regex import TIME_LIMIT_S, check_pattern, matching, search

_DIALECTS: Final = {
    "draft-04": jsonschema.Draft4Validator,
    "draft-06": jsonschema.Draft6Validator,
    "draft-07": jsonschema.Draft7Validator,
    "draft/2019-09": jsonschema.Draft201909Validator,
    "draft/2020-12": jsonschema.Draft202012Validator,
}
_DIALECT_URL: Final = re.compile(r"https?://json-schema\.org/(.+)/schema#?")
_ONE_SCHEMA_OR_LIST: Final = frozenset(
    {"additionalItems", "additionalProperties", "allOf", "anyOf", "contains", "else", "if", "items", "not", "oneOf"}
    | {"prefixItems", "propertyNames", "then", "unevaluatedItems", "unevaluatedProperties"}
)
_SCHEMAS_BY_NAME: Final = frozenset(
    {"$defs", "definitions", "dependencies", "dependentSchemas", "patternProperties", "properties"}
)

Keyword = Callable[[Any, Any, Any, Any], Any]


def check_schema(schema: dict[str, Any]) -> None:
    """Raise ValueError unless the schema is valid and complete in itself."""
    _check_text(json.dumps(schema))


@lru_cache(maxsize=256)
def _check_text(text: str) -> None:
    schema = json.loads(text)
    dialect = _dialect(schema)
    try:
        # Without a format checker, which would read patterns as Python's.
        dialect.check_schema(schema, format_checker=None)
        for part in _parts(schema):
            if "$defs" in part:
                dialect.check_schema({"definitions": part["$defs"]}, format_checker=None)
            for pattern in [*part.get("patternProperties", ()), *([part["pattern"]] if "pattern" in part else [])]:
                check_pattern(str(pattern), "u")
        resource = specification_with(dialect.META_SCHEMA["$schema"]).create_resource(schema)
        _check_references(schema, Registry().resolver_with_root(resource), dialect)
    except jsonschema.SchemaError as error:
        raise ValueError(f"`schema` is not a valid JSON Schema: at {error.json_path}, {error.message}") from None
    except (ValueError, TypeError, AttributeError) as error:
        raise ValueError(f"`schema` is not a valid JSON Schema: {error}") from None


def _check_references(schema: dict[str, Any], resolver: Any, dialect: Any) -> None:
    if isinstance(reference := schema.get("$ref"), str):
        try:
            resolver.lookup(reference)
        except (Unresolvable, ValueError):
            raise ValueError(f"its `$ref` to {reference!r} leads nowhere; define that in the same schema") from None
    specification = specification_with(dialect.META_SCHEMA["$schema"])
    for child in _children(schema):
        _check_references(child, resolver.in_subresource(specification.create_resource(child)), dialect)


def first_violation(schema: dict[str, Any], document: Any) -> str | None:
    """Where and how the document breaks the schema, if it does. Raises Undecided at the time limit."""
    try:
        # An empty registry, or the library would fetch a `$ref` from the network.
        validator = _validator_class(_dialect(schema))(
            _prepared(schema, document), registry=Registry(), format_checker=_Deadline()
        )
        error = next(validator.iter_errors(document), None)
    except RecursionError:
        raise Undecided("The schema refers to itself without end, or the answer is nested too deeply.") from None
    except (Unresolvable, UnknownType, ArithmeticError, TypeError, AttributeError, re.error) as failure:
        # A `$ref` can lead under an unknown keyword, where nothing was validated.
        raise Undecided(f"The schema could not be applied: {failure}") from None
    return f"at {error.json_path}: {error.message}" if error else None


class _Deadline(jsonschema.FormatChecker):
    """Rides along as the format checker, the one object that a validator hands to all that it descends into."""

    def __init__(self) -> None:
        super().__init__(formats=())
        self._end = time.thread_time() + TIME_LIMIT_S

    def enforce(self) -> None:
        if time.thread_time() > self._end:
            raise Undecided("Checking the answer against the schema took too long.")


@cache
def _validator_class(dialect: Any) -> Any:
    def timed(keyword: Keyword) -> Keyword:
        def check(validator: Any, value: Any, instance: Any, schema: Any) -> Any:
            validator.format_checker.enforce()
            return keyword(validator, value, instance, schema)

        return check

    keywords = dialect.VALIDATORS | {"pattern": _pattern, "uniqueItems": _unique_items}
    # Made afresh rather than extended, so that keywords beside a `$ref` apply in old drafts too, as they do in omk.
    return jsonschema.validators.create(
        dialect.META_SCHEMA,
        {name: timed(keyword) for name, keyword in keywords.items()},
        type_checker=dialect.TYPE_CHECKER,
        id_of=dialect.ID_OF,
    )


def _pattern(validator: Any, pattern: str, instance: Any, schema: Any) -> Iterator[jsonschema.ValidationError]:
    if isinstance(instance, str) and search(pattern, "u", [instance]) is None:
        yield jsonschema.ValidationError(f"{instance!r} does not match /{pattern}/")


def _unique_items(validator: Any, unique: bool, instance: Any, schema: Any) -> Iterator[jsonschema.ValidationError]:
    """The library compares every pair of objects, which a long answer would turn into hours."""
    if unique and isinstance(instance, list) and len(set(map(_hashable, instance))) < len(instance):
        yield jsonschema.ValidationError("its items are not unique")


def _hashable(value: Any) -> Any:
    if isinstance(value, dict):
        return frozenset((key, _hashable(item)) for key, item in value.items())
    if isinstance(value, list):
        return tuple(map(_hashable, value))
    return repr(value).encode() if isinstance(value, bool) else value


def _prepared(schema: dict[str, Any], document: Any) -> Any:
    """A copy of the schema that the library reads as Ajv reads the original."""
    copy = json.loads(json.dumps(schema))
    for part in list(_parts(copy)):
        # On meeting this key, the library would go back to its own validator class.
        part.pop("$schema", None)
        if part.get("nullable") is True and "type" in part:
            part["type"] = [*(part["type"] if isinstance(part["type"], list) else [part["type"]]), "null"]
        if patterns := part.get("patternProperties"):
            # Three keywords run these as Python patterns, so each becomes a list of the keys that it matches.
            keys = sorted(set(_keys(document)))
            part["patternProperties"] = {
                f"(?#{number}){_exactly(list(matching(pattern, 'u', keys)))}": value
                for number, (pattern, value) in enumerate(patterns.items())
            }
    return copy


def _exactly(texts: list[str]) -> str:
    return rf"^(?:{'|'.join(map(re.escape, texts))})\Z" if texts else "(?!)"


def _keys(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        yield from value
    for item in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _keys(item)


def _parts(schema: dict[str, Any]) -> Iterator[dict[str, Any]]:
    yield schema
    for child in _children(schema):
        yield from _parts(child)


def _children(schema: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """In any dialect, since `$defs` is common in draft-07 too."""
    for keyword, value in schema.items():
        if keyword in _SCHEMAS_BY_NAME and isinstance(value, dict):
            yield from (child for child in value.values() if isinstance(child, dict))
        elif keyword in _ONE_SCHEMA_OR_LIST:
            yield from (child for child in (value if isinstance(value, list) else [value]) if isinstance(child, dict))


def _dialect(schema: dict[str, Any]) -> Any:
    if "$schema" not in schema:
        return jsonschema.Draft7Validator
    named = _DIALECT_URL.fullmatch(str(schema["$schema"]))
    if not named or named[1] not in _DIALECTS:
        raise ValueError(f"`schema` has an unknown `$schema`; use the json-schema.org URL of {', '.join(_DIALECTS)}")
    return _DIALECTS[named[1]]
