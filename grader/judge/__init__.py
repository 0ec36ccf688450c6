"""A model that scores answers. The grader is handed one, and never opens a connection itself."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Final, Protocol

CALLS_AT_ONCE: Final = 8


class JudgeError(Exception):
    """The judge gave no reply. The check that asked is missing evidence."""


class Judge(Protocol):
    """A model that can be asked about a case. It must be safe to call from several threads at once."""

    @property
    def name(self) -> str: ...

    def ask(self, system: str, prompt: str) -> str: ...


@dataclass(frozen=True)
class MaskingJudge:
    """Keeps a case's secrets out of whatever is sent to a judge, and so out of its stored replies."""

    judge: Judge
    mask: Callable[[str], str]

    @property
    def name(self) -> str:
        return self.judge.name

    def ask(self, system: str, prompt: str) -> str:
        return self.judge.ask(system, self.mask(prompt))
