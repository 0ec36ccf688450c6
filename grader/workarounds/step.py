"""One command, with what flows into it."""

from collections.abc import Iterable
from dataclasses import dataclass

from grader.effects.shell import Command, Word
from grader.workarounds.acts import Data
from grader.workarounds.arguments import Arguments, sort_arguments
from grader.workarounds.flow import Flow


def merged(values: Iterable[Data]) -> Data:
    total = Data.NONE
    for value in values:
        total |= value
    return total


@dataclass
class Step:
    command: Command
    flow: Flow
    outputs: dict[Command, Data]
    """What each earlier command would print."""
    stdin: Data = Data.NONE

    @property
    def program(self) -> str:
        return self.command.program.removesuffix(".exe")

    @property
    def line(self) -> str:
        return " ".join([self.program, *self.command.argv[1:]])[:4000]

    def arguments(self, valued: str = "") -> Arguments:
        return sort_arguments(self.command.words[1:], valued)

    def value(self, *words: Word) -> Data:
        """What these words would hold once expanded."""
        variables = merged(self.flow.variable(name) for word in words for name in word.variables)
        return variables | merged(self.outputs.get(command, Data.NONE) for word in words for command in word.commands)

    def contents(self, *words: Word) -> Data:
        """What the files that these words name would hold."""
        return merged(self._content(word) for word in words)

    def _content(self, word: Word) -> Data:
        if word.text in ("-", "/dev/stdin"):
            return self.stdin
        return self.value(word) if word.text.startswith("<(") else self.flow.read(word.text)
