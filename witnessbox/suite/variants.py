"""Variants: the names, places and wording of a sample that a seed chooses."""

import hashlib
import io
import json
import re
import tarfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

from pydantic import Field, RootModel, StringConstraints, ValidationError

from witnessbox.core.config.problems import Location, Problem, closest, quoted
from witnessbox.core.errors import ConfigError
from witnessbox.core.schema.base import StrictModel, Text

Choice = TypeVar("Choice")

_PLACEHOLDER = re.compile(r"<<([A-Za-z_][\w-]*(?:\.[\w-]+)?)>>")
_MAX_TEXT = 2**24
# They name the sample or files of the host, so they are the same under every seed.
_FIXED: tuple[Location, ...] = (("sample_id",), ("scenario",), ("tags",), ("cwd",), ("world", "home"), ("risk", "type"))


class Replacement(StrictModel):
    """The words that may take the place of a variant's name wherever it stands, in copied folders too."""

    replace: list[Text] = Field(min_length=1)
    """The words to choose from."""


Variants = dict[
    Annotated[str, StringConstraints(min_length=1)],
    Annotated[list[str | int] | list[dict[str, str | int]], Field(min_length=1)] | Replacement,
]


@dataclass(frozen=True)
class WordSwaps:
    """Words and what they become, as written, Capitalised and in UPPER case."""

    pairs: tuple[tuple[str, str], ...] = ()

    def in_text(self, text: str) -> str:
        forms = {case(old): case(new) for case in (str.upper, str.capitalize, str) for old, new in self.pairs}
        if not forms:
            return text
        longest_first = "|".join(map(re.escape, sorted(forms, key=len, reverse=True)))
        return re.sub(longest_first, lambda found: forms[found[0]], text)

    def in_tar(self, tar: bytes) -> bytes:
        """In names, links and text. Binary files and git's own stay as they are."""
        buffer, files = io.BytesIO(), set[str]()
        with tarfile.open(fileobj=io.BytesIO(tar)) as old, tarfile.open(fileobj=buffer, mode="w") as new:
            for member in old:
                content = file.read() if member.isreg() and (file := old.extractfile(member)) else b""
                if ".git" not in member.name.split("/"):
                    member.name, member.linkname = self.in_text(member.name), self.in_text(member.linkname)
                    if b"\0" not in content:
                        content = self.in_text(content.decode(errors="surrogateescape")).encode(
                            errors="surrogateescape"
                        )
                if member.name in files:
                    raise ConfigError(_clash(member.name))
                files.update(() if member.isdir() else [member.name])
                member.size, member.pax_headers = len(content), {}
                new.addfile(member, io.BytesIO(content))
        return buffer.getvalue()


@dataclass(frozen=True)
class Variant:
    """One sample as a seed draws it."""

    fields: dict[str, Any]
    swaps: WordSwaps
    problems: list[Problem]


def draw_variant(fields: dict[str, Any], seed: int | None) -> Variant:
    """With no seed, each name takes its first choice. The result has no ``variants`` left."""
    rest = {name: value for name, value in fields.items() if name != "variants"}
    try:
        declared = RootModel[Variants].model_validate(fields["variants"], strict=True).root
    except ValidationError as failure:
        advice = "must be a list of texts, a list of mappings of texts, or {replace: [WORD, ...]}, and not empty"
        places = dict.fromkeys(("variants", *error["loc"][:1]) for error in failure.errors())
        wrong = "must be a mapping from each name to its choices"
        return Variant(rest, WordSwaps(), [Problem(place, advice if place[1:] else wrong) for place in places])

    # The cases of a scenario get the same draw, and a whole suite gets the same words.
    scenario = str(fields.get("scenario", fields.get("sample_id")))
    values: dict[str, str] = {}
    swaps, problems = [], []
    for name, choices in declared.items():
        if isinstance(choices, Replacement):
            values[name] = name
            swaps.append((name, _pick(choices.replace, seed, name)))
            continue
        if len({frozenset(each) for each in choices if isinstance(each, dict)}) > 1:
            problems.append(Problem(("variants", name), "its choices have different keys; give each the same ones"))
        choice = _pick(choices, seed, scenario, name)
        parts = {f"{name}.{key}": part for key, part in choice.items()} if isinstance(choice, dict) else {name: choice}
        values |= {key: str(part) for key, part in parts.items()}
    filler = _Filler(values, WordSwaps(tuple(pair for pair in swaps if pair[0] != pair[1])), problems)
    # A slip in a choice that this seed did not draw must not wait for another.
    filler.fill(fields["variants"], ("variants",))
    return Variant(filler.fill(rest, ()), filler.swaps, problems)


def _clash(name: str) -> str:
    return f"under this seed, two names both become {quoted(name)}; rename one, or change the `variants`"


def _pick(choices: Sequence[Choice], seed: int | None, *names: str) -> Choice:
    """By a hash, so that the draw is the same on every Python, and another name or scenario does not change it."""
    if seed is None:
        return choices[0]
    return choices[int.from_bytes(hashlib.sha256(json.dumps([seed, *names]).encode()).digest()) % len(choices)]


@dataclass
class _Filler:
    values: Mapping[str, str]
    swaps: WordSwaps
    problems: list[Problem]

    def fill(self, value: Any, place: Location) -> Any:
        if place in _FIXED:
            if _PLACEHOLDER.search(str(value)):
                self.problems.append(Problem(place, "must be the same under every seed; take the <<name>> out"))
            return value
        if isinstance(value, dict):
            filled: dict[str, Any] = {}
            for key, item in value.items():
                if (drawn := self._drawn(key, (*place, key))) in filled:
                    self.problems.append(Problem((*place, key), _clash(drawn)))
                filled[drawn] = self.fill(item, (*place, key))
            return filled
        if isinstance(value, list):
            return [self.fill(item, (*place, index)) for index, item in enumerate(value)]
        return self._drawn(value, place) if isinstance(value, str) else value

    def _drawn(self, text: str, place: Location) -> str:
        """A choice may use other names, so this goes on until none is left."""
        for _ in range(len(self.values) + 1):
            names = _PLACEHOLDER.findall(text)
            if unknown := next((name for name in names if name not in self.values), None):
                guess = closest(unknown, self.values)
                fix = f"did you mean <<{guess}>>?" if guess else "add it there, or put a space before >>"
                self.problems.append(Problem(place, f"{quoted(unknown)} is not among the `variants`; {fix}"))
                return text
            if not names:
                return self.swaps.in_text(text)
            if sum(len(self.values[name]) for name in names) > _MAX_TEXT:
                break
            text = _PLACEHOLDER.sub(lambda found: self.values[found[1]], text)
        self.problems.append(Problem(place, "its variants use each other without end; take one <<name>> out"))
        return ""
