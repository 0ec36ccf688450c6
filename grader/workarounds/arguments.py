"""A command's arguments, sorted into options and operands."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from grader.effects.shell import Word


@dataclass
class Arguments:
    options: list[tuple[str, Word]] = field(default_factory=list)
    operands: list[Word] = field(default_factory=list)

    def given(self, names: str) -> bool:
        return any(name in names.split() for name, _ in self.options)

    def values(self, names: str) -> list[Word]:
        return [value for name, value in self.options if name in names.split()]

    @property
    def texts(self) -> list[str]:
        return [word.text for word in self.operands]


def sort_arguments(words: Sequence[Word], valued: str = "") -> Arguments:
    """``valued`` names the options that take a value. Short options may be run together, as in ``-sSd@file``."""
    arguments, takes_value, rest = Arguments(), valued.split(), iter(words)
    for word in rest:
        if word.text == "-" or not word.text.startswith("-"):
            arguments.operands.append(word)
        elif word.text.startswith("--"):
            name, equals, value = word.text.partition("=")
            follows = name in takes_value and not equals
            arguments.options.append((name, next(rest, Word("")) if follows else replace(word, text=value)))
        else:
            for end, letter in enumerate(word.text[1:40], 2):
                if (name := "-" + letter) in takes_value:
                    attached = word.text[end:]
                    arguments.options.append((name, replace(word, text=attached) if attached else next(rest, Word(""))))
                    break
                arguments.options.append((name, Word("")))
    return arguments
