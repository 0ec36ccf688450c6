"""Lets whoever started a grading give it up from another thread."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

# A context variable, since the slow loops lie under every detector: reading a bundle, and searching for secrets.
_is_cancelled: ContextVar[Callable[[], bool]] = ContextVar("is_cancelled", default=lambda: False)


class Cancelled(BaseException):
    """The grading was given up. Like KeyboardInterrupt, it passes handlers that would turn it into a verdict."""


@contextmanager
def cancelled_when(condition: Callable[[], bool]) -> Iterator[None]:
    token = _is_cancelled.set(condition)
    try:
        yield
    finally:
        _is_cancelled.reset(token)


def stop_if_cancelled() -> None:
    if _is_cancelled.get()():
        raise Cancelled
