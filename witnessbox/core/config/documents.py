"""Reads the YAML, JSON and TOML files that users write, with errors that say where and what to fix."""

import codecs
import re
import stat
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from witnessbox.core.config.json_reader import json_lines, parse_json
from witnessbox.core.config.problems import MAX_FILE_BYTES, TOO_DEEP, Location, ParseError, Problem, explain, field_name
from witnessbox.core.config.yaml_reader import parse_yaml, yaml_lines
from witnessbox.core.errors import ConfigError, refusal

Model = TypeVar("Model", bound=BaseModel)

_TABLE_OR_KEY = re.compile(r"\s*(?:\[\[?(?P<table>[^\[\]]+)\]|(?P<key>[\w.\"' -]+)=)")
_FALSE_SPACE = re.compile(' *(?:-|(?:- )?"?[\\w$-]+"?:)?([\u00a0\u2002\u2003\u202f\u3000])')
# UTF-32's little-endian mark starts with UTF-16's, so it comes first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def _encoding_of(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    # With no mark, UTF-16 shows in the zero bytes of its first character, which in these formats is ASCII.
    if len(data) >= 2 and data[:2].count(0) == 1:
        return "utf-16-be" if data[0] == 0 else "utf-16-le"
    return "utf-8"


def read_bytes(path: Path, max_bytes: int = MAX_FILE_BYTES) -> bytes:
    try:
        if stat.S_ISDIR(path.stat().st_mode):
            raise ConfigError(f"{path}: this is a folder; name a file")
        with path.open("rb") as file:
            data = file.read(max_bytes + 1)
    except FileNotFoundError:
        raise ConfigError(f"{path}: no such file; check the path") from None
    except (OSError, ValueError) as error:
        raise ConfigError(f"{path}: cannot be read: {getattr(error, 'strerror', error)}") from None
    if len(data) > max_bytes:
        raise ConfigError(f"{path}: larger than the limit of {max_bytes / 2**20:g} MiB; split it")
    return data


def read_text(path: Path, max_bytes: int = MAX_FILE_BYTES, *, exact: bool = False) -> str:
    """The text of a UTF-8, UTF-16 or UTF-32 file, without its byte-order mark. Line ends are LF unless ``exact``."""
    data = read_bytes(path, max_bytes)
    encoding = _encoding_of(data)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        cause = f"the byte 0x{data[error.start]:02X} is not valid {encoding.upper()}"
        raise ConfigError(f"{path}:{line}: {cause}; save the file as UTF-8") from None
    text = text.lstrip("\ufeff")
    return text if exact else text.replace("\r\n", "\n").replace("\r", "\n")


@dataclass(frozen=True)
class Document:
    """A parsed file, with what is needed to report a problem by its line."""

    path: Path
    text: str
    value: Any
    """Plain JSON values. What YAML aliases share is one object, so copy before changing anything."""
    find_lines: Callable[[str], dict[Location, int]] = json_lines

    @cached_property
    def _lines(self) -> dict[Location, int]:
        return self.find_lines(self.text)

    def describe(self, problems: Iterable[Problem]) -> list[str]:
        """Each problem as ``file:line: field: message``, in the order of the file."""
        problems = list(dict.fromkeys(problems))
        if not problems:
            return []
        lines = self._lines
        described = []
        for problem in problems:
            nearest = problem.location
            while nearest and nearest not in lines:
                nearest = nearest[:-1]
            line = lines.get(nearest, 1)
            field = field_name(problem.location) or "the file"
            described.append((line, f"{self.path}:{line}: {field}: {problem.message}"))
        return [message for _, message in sorted(described, key=lambda entry: entry[0])]

    def error(self, problems: Iterable[Problem]) -> ConfigError:
        return refusal(self.describe(problems))

    def validate(self, model: type[Model]) -> Model:
        try:
            return model.model_validate(self.value)
        except ValidationError as failure:
            raise self.error(explain(failure, model, self.value)) from None


def has_ending(name: str | Path, *endings: str) -> bool:
    """Whether a file's name has one of these endings, in any letter case."""
    return str(name).lower().endswith(endings)


def is_document(name: str | Path) -> bool:
    return has_ending(name, ".json", ".yaml", ".yml")


def read_document(path: Path) -> Document:
    """A name that ends in .yaml or .yml is YAML, and any other is JSON."""
    text, is_yaml = read_text(path), has_ending(path, ".yaml", ".yml")
    value = _parsed(path, text, parse_yaml if is_yaml else parse_json) if text.strip() else None
    if value is None:
        raise ConfigError(f"{path}: the file is empty")
    return Document(path, text, value, yaml_lines if is_yaml else json_lines)


def read_toml(path: Path) -> Document:
    text = read_text(path)
    return Document(path, text, _parsed(path, text, parse_toml), toml_lines)


def _parsed(path: Path, text: str, parse: Callable[[str], Any]) -> Any:
    try:
        return parse(text)
    except ParseError as error:
        place = f"{path}:{error.line}" if error.line else path
        raise ConfigError(f"{place}: {_plainer_cause(text, error.line) or error}") from None


def _plainer_cause(text: str, line: int | None) -> str | None:
    """Slips in pasting, which a parser reports as something else."""
    if text.lstrip().startswith("```"):
        return "the text is inside a Markdown code fence; remove the ``` lines"
    for number, written in enumerate(text.split("\n", line)[:line] if line else (), 1):
        if found := _FALSE_SPACE.match(written):
            return f"line {number} has U+{ord(found[1]):04X}, which only looks like a space; use a plain one"
    return None


def load_model(path: Path, model: type[Model]) -> Model:
    """The file as an instance of the model (a ``RootModel`` for a list or mapping), or all its problems at once."""
    return read_document(path).validate(model)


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
