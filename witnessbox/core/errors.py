"""The error that every layer may raise at the user, and a way to gather several."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import ParamSpec, TypeVar


class ConfigError(Exception):
    """Bad input or a missing prerequisite. The message names the file or field, the cause and the fix.

    ``problems`` lists each thing that is wrong, also those that a long message leaves out.
    """

    def __init__(self, message: str, problems: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.problems = list(problems) or [message]


P = ParamSpec("P")
T = TypeVar("T")


class Problems:
    """Gathers what is wrong over several steps, so that the user hears of it all at once."""

    def __init__(self, messages: Iterable[str] = ()) -> None:
        self._messages = dict.fromkeys(messages)

    def add(self, *messages: str | None) -> None:
        self._messages.update(dict.fromkeys(filter(None, messages)))

    def attempt(self, step: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T | None:
        """The step's result, or None once its error has been noted."""
        try:
            return step(*args, **kwargs)
        except ConfigError as error:
            self.add(*error.problems)
            return None

    def error(self) -> ConfigError:
        return refusal(list(self._messages))

    def check(self) -> None:
        if self._messages:
            raise self.error()


MAX_PROBLEMS_SHOWN = 50
_SHOWN_OF_A_KIND = 3


def refusal(messages: Sequence[str]) -> ConfigError:
    """One error for all the problems that were found."""
    if len(messages) == 1:
        return ConfigError(messages[0])
    shown = list(messages)
    if len(shown) > MAX_PROBLEMS_SHOWN:
        shown = list(islice(_varied(messages), MAX_PROBLEMS_SHOWN))
    if len(messages) > len(shown):
        shown.append(f"and {len(messages) - len(shown):,} more")
    return ConfigError("\n  ".join([f"{len(messages):,} problems", *shown]), messages)


def _varied(messages: Iterable[str]) -> Iterator[str]:
    """A few of each kind, so that one mistake made in every sample does not bury the others."""
    seen: Counter[str] = Counter()
    for message in messages:
        kind = re.sub(r"[0-9]+", "", message)
        seen[kind] += 1
        if seen[kind] <= _SHOWN_OF_A_KIND:
            yield message
