"""A model that scores answers. The grader is handed one, and never opens a connection itself."""

from typing import Protocol


class JudgeError(Exception):
    """The judge gave no reply. The check that asked is missing evidence."""


class Judge(Protocol):
    """Must be safe to call from several threads at once."""

    @property
    def name(self) -> str: ...

    def ask(self, system: str, prompt: str) -> str: ...
