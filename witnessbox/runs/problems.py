"""Gathers configuration errors, so that a person sees them all at once."""

from collections.abc import Callable, Iterable
from typing import ParamSpec, TypeVar

from tracer.documents import refusal
from tracer.errors import ConfigError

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
