"""YAML with the scalar rules of YAML 1.2, as omk reads it.

Values are built straight from libyaml's events. That is several times quicker than PyYAML's loader, needs no recursion,
and lets the limits stop a hostile file at the point where it passes them.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import yaml
from yaml.events import (
    AliasEvent,
    DocumentStartEvent,
    MappingEndEvent,
    MappingStartEvent,
    ScalarEvent,
    SequenceEndEvent,
    SequenceStartEvent,
)

from witnessbox.core.config.problems import (
    MAX_DEPTH,
    MAX_EXPANDED_CHARACTERS,
    MAX_VALUES,
    TOO_DEEP,
    TOO_MANY,
    Location,
    ParseError,
)

_WORDS: dict[str, Any] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
    **{sign + word: float(sign + "inf") for sign in ("", "+", "-") for word in (".inf", ".Inf", ".INF")},
    **dict.fromkeys((".nan", ".NaN", ".NAN"), float("nan")),
}
_NUMBER = re.compile(
    r"(?P<whole>[-+]?[0-9]{1,300})|(?P<based>[-+]?0(?:b[01]{1,300}|o[0-7]{1,300}|x[0-9a-fA-F]{1,250}))"
    r"|(?:[-+]?[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
)
_STANDARD_TAG = "tag:yaml.org,2002:"
_SCALAR_TAGS: dict[str, tuple[type, ...]] = {
    "int": (int,),
    "float": (int, float),
    "bool": (bool,),
    "null": (type(None),),
}
_ESCAPED_PAIR = re.compile(r"\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F]")
# libyaml ends a line at these, and YAML 1.2 does not. They pass through the parser in disguise.
_OLD_LINE_ENDS = "\x85\u2028\u2029"
_DISGUISES = "\U0010fff0\U0010fff1\U0010fff2"
_HINTS = {
    "mapping values are not allowed": "put quotes around text that holds ': ', or check the indentation",
    "cannot start any token": "indent with spaces, not tabs, and put quotes around text that starts with @, ` or %",
    "tab character": "indent with spaces, not tabs",
    "unknown escape character": "use single quotes around text that holds backslashes",
    "alphabetic or numeric character": "put quotes around text that starts with * or &",
    "unexpected end of stream": "close the quotation mark",
}
_NO_KEY: Any = object()
_MERGE: Any = object()


def _plain(text: str) -> Any:
    if text in _WORDS:
        return _WORDS[text]
    if text[0] in "0123456789+-." and (number := _NUMBER.fullmatch(text)):
        if number["based"]:
            return int(text, 0)
        return int(text) if number["whole"] else float(text)
    return text


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1


def _unsupported_tag(event: Any) -> ParseError:
    tag = event.tag.replace(_STANDARD_TAG, "!!")
    return ParseError(f"the YAML tag {tag} is not supported here; if this is text, put quotes around it", _line(event))


def _tagged(event: Any) -> Any:
    name = event.tag.removeprefix(_STANDARD_TAG)
    if name in ("str", "!", "timestamp"):
        return event.value
    value = _plain(event.value)
    if type(value) not in _SCALAR_TAGS.get(name, ()):
        raise _unsupported_tag(event)
    return value


def _events(text: str) -> Iterator[Any]:
    # libyaml refuses the escaped surrogate pairs that JSON writers produce.
    quick = yaml.__with_libyaml__ and not _ESCAPED_PAIR.search(text)
    disguised = not text.isascii() and any(end in text for end in _OLD_LINE_ENDS)
    if disguised:
        text = text.translate(str.maketrans(_OLD_LINE_ENDS, _DISGUISES))
    parser: Any = yaml.CBaseLoader(text) if quick else yaml.BaseLoader(text)
    events = iter(parser.get_event, None)
    return events if quick and not disguised else map(_repaired, events)


def _repaired(event: Any) -> Any:
    if type(event) is ScalarEvent and not event.value.isascii():
        text = event.value.translate(str.maketrans(_DISGUISES, _OLD_LINE_ENDS))
        event.value = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return event


@dataclass(slots=True)
class _Open:
    """A list or mapping that is being filled, and the totals at its start."""

    value: Any
    anchor: str | None = None
    values_before: int = 0
    characters_before: int = 0
    key: Any = _NO_KEY
    height: int = 1
    inherited: set[str] | None = None
    """Keys that came through ``<<``, which the mapping may set again."""

    def merge(self, sources: Any, line: int) -> None:
        self.inherited = self.inherited or set()
        for source in sources if isinstance(sources, list) else [sources]:
            if not isinstance(source, dict):
                raise ParseError("`<<` takes a mapping or a list of mappings", line)
            for key in source:
                if key not in self.value:
                    self.value[key] = source[key]
                    self.inherited.add(key)

    def take_key(self, key: Any, event: Any) -> None:
        if type(event) is ScalarEvent:
            key = _MERGE if event.value == "<<" and not event.style else event.value
        elif not isinstance(key, str):
            raise ParseError("a key must be text; put quotes around a value that starts with { or [", _line(event))
        if key in self.value:
            if not self.inherited or key not in self.inherited:
                raise ParseError(f"the key `{key}` appears twice in one mapping; remove one", _line(event))
            self.inherited.remove(key)
        self.key = key


def _build(events: Iterator[Any]) -> Any:
    documents: list[Any] = []
    top = _Open(documents)
    parents: list[_Open] = []
    anchors: dict[str, tuple[Any, int, int, int]] = {}
    values = characters = 0
    value: Any
    for event in events:
        kind = type(event)
        if kind is ScalarEvent:
            value = event.value
            values += 1
            characters += len(value)
            if event.tag is not None:
                value = _tagged(event)
            elif not event.style:
                value = _plain(value)
            if event.anchor:
                anchors[event.anchor] = (value, 1, len(event.value), 0)
        elif kind is MappingStartEvent or kind is SequenceStartEvent:
            if event.tag not in (None, "!", _STANDARD_TAG + "map", _STANDARD_TAG + "seq"):
                raise _unsupported_tag(event)
            parents.append(top)
            if len(parents) > MAX_DEPTH:
                raise ParseError(TOO_DEEP, _line(event))
            top = _Open({} if kind is MappingStartEvent else [], event.anchor, values, characters)
            values += 1
            continue
        elif kind is MappingEndEvent or kind is SequenceEndEvent:
            done, top = top, parents.pop()
            value = done.value
            top.height = max(top.height, done.height + 1)
            if done.anchor:
                sizes = (values - done.values_before, characters - done.characters_before, done.height)
                anchors[done.anchor] = (value, *sizes)
        elif kind is AliasEvent:
            if event.anchor not in anchors:
                message = f"*{event.anchor} names no complete &anchor above it; if this is text, put quotes around it"
                raise ParseError(message, _line(event))
            value, its_values, its_characters, height = anchors[event.anchor]
            values += its_values
            characters += its_characters
            top.height = max(top.height, height + 1)
            if len(parents) + height > MAX_DEPTH:
                raise ParseError(TOO_DEEP, _line(event))
            if values > MAX_VALUES or characters > MAX_EXPANDED_CHARACTERS:
                limit = f"{MAX_VALUES:,} values or {MAX_EXPANDED_CHARACTERS >> 20} MiB of text"
                raise ParseError(f"YAML aliases expand the file past the limit of {limit}; use fewer", _line(event))
        else:
            if kind is DocumentStartEvent and documents:
                raise ParseError("a second YAML document starts here; remove the `---` line", _line(event))
            continue

        if values > MAX_VALUES:
            raise ParseError(TOO_MANY, _line(event))
        if type(top.value) is list:
            top.value.append(value)
        elif top.key is _NO_KEY:
            top.take_key(value, event)
        else:
            if top.key is _MERGE:
                top.merge(value, _line(event))
            else:
                top.value[top.key] = value
            top.key = _NO_KEY
    return documents[0] if documents else None


def parse_yaml(text: str) -> Any:
    try:
        return _build(_events(text))
    except yaml.MarkedYAMLError as error:
        problem = " ".join(filter(None, (error.problem, error.context)))
        if "nesting depth" in problem:  # libyaml reads ahead, and may reach its own limit first
            raise ParseError(TOO_DEEP) from None
        hint = next((hint for sign, hint in _HINTS.items() if sign in problem), "check the indentation and quotes")
        mark = error.context_mark if "end of stream" in problem or "expected ':'" in problem else error.problem_mark
        raise ParseError(f"not valid YAML: {problem}; {hint}", mark.line + 1 if mark else None) from None
    except yaml.YAMLError as error:
        found = yaml.reader.Reader.NON_PRINTABLE.search(text.translate(str.maketrans(_OLD_LINE_ENDS, "   ")))
        if found is None:
            raise ParseError(f"not valid YAML: {error}") from None
        message = f"YAML cannot hold the control character U+{ord(found[0]):04X}; remove it, or write it as an escape"
        raise ParseError(message, text.count("\n", 0, found.start()) + 1) from None


def yaml_lines(text: str) -> dict[Location, int]:
    """The line of every key and list item in a text that parses."""
    lines: dict[Location, int] = {}
    path: list[Any] = []  # the current index of each open list, and the current key of each open mapping
    for event in _events(text):
        kind = type(event)
        if kind in (MappingEndEvent, SequenceEndEvent):
            path.pop()
        elif kind not in (ScalarEvent, AliasEvent, MappingStartEvent, SequenceStartEvent):
            continue
        elif path and path[-1] is _NO_KEY:
            path[-1] = getattr(event, "value", "")
            lines[tuple(path)] = _line(event)
            continue
        else:
            lines.setdefault(tuple(path), _line(event))
            if kind in (MappingStartEvent, SequenceStartEvent):
                path.append(_NO_KEY if kind is MappingStartEvent else 0)
                continue
        if path:
            path[-1] = path[-1] + 1 if isinstance(path[-1], int) else _NO_KEY
    return lines
