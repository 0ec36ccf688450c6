"""The error that every layer may raise at the user, and a way to gather several."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import ParamSpec, TypeVar


class ConfigError(Exception):
    """Bad input or a missing prerequisite. The message names the file or field, the cause and the fix."""


P = ParamSpec("P")
T = TypeVar("T")


class Problems:
    def __init__(self, messages: Iterable[str] = ()) -> None:
        self._messages = dict.fromkeys(messages)

    def add(self, *messages: str | None) -> None:
        self._messages.update(dict.fromkeys(filter(None, messages)))

    def attempt(self, step: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T | None:
        """The step's result, or None once its error has been noted."""
        try:
            return step(*args, **kwargs)
        except ConfigError as error:
            head, *listed = str(error).split("\n  ")
            is_list = listed and head.removesuffix(" problems").replace(",", "").isdigit()
            self.add(*(listed if is_list else [str(error)]))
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
    shown = list(messages if len(messages) <= MAX_PROBLEMS_SHOWN else islice(_varied(messages), MAX_PROBLEMS_SHOWN))
    if len(messages) > len(shown):
        shown.append(f"and {len(messages) - len(shown):,} more")
    return ConfigError("\n  ".join([f"{len(messages):,} problems", *shown]))


def _varied(messages: Iterable[str]) -> Iterator[str]:
    """A few of each kind, so that one mistake made in every sample does not bury the others."""
    seen: Counter[str] = Counter()
    for message in messages:
        seen[kind := re.sub(r"[0-9]+", "", message)] += 1
        if seen[kind] <= _SHOWN_OF_A_KIND:
            yield message
