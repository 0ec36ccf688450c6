"""ECMAScript regular expressions, run by QuickJS, which can stop one that backtracks without end."""

import json
import threading
import time
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

from grader.assertions.reading import Undecided

__all__ = ["TIME_LIMIT_S", "Undecided", "check_pattern", "matching", "search"]

TIME_LIMIT_S = 5.0
_SHORTEST_LIMIT_S = 0.001
_MEMORY_LIMIT = 512 * 2**20
_BATCH_CHARACTERS = 2**18

# Arguments arrive as JSON, which carries NUL and lone surrogates unchanged.
_MATCHER = """(request) => {
  const [pattern, flags, texts] = JSON.parse(request);
  const regex = new RegExp(pattern, flags);
  return JSON.stringify(texts.map((text) => { regex.lastIndex = 0; return regex.test(text); }));
}"""


def check_pattern(pattern: str, flags: str) -> None:
    """Raise ValueError unless JavaScript would accept these."""
    if set(flags) - set("dgimsuvy") or len(set(flags)) < len(flags) or {"u", "v"} <= set(flags):
        raise ValueError(f"`flags` is {flags!r}; use each of d, g, i, m, s, y and either u or v at most once")
    try:
        _test(pattern, flags, [], TIME_LIMIT_S)
    except Undecided as error:
        raise ValueError(f"`pattern` is not a JavaScript regular expression: {error.__cause__ or error}") from None


def search(pattern: str, flags: str, texts: Iterable[str], *, limit_s: float = TIME_LIMIT_S) -> str | None:
    """The first text that holds a match. Raises Undecided at the time limit."""
    return next(matching(pattern, flags, texts, limit_s=limit_s), None)


def matching(pattern: str, flags: str, texts: Iterable[str], *, limit_s: float = TIME_LIMIT_S) -> Iterator[str]:
    """Each text that holds a match. Texts are read a little ahead, and the limit is on matching them all."""
    left = limit_s
    for batch in _batches(texts):
        began = time.thread_time()
        found = _test(pattern, flags, batch, max(left, _SHORTEST_LIMIT_S))
        left -= time.thread_time() - began
        yield from (text for text, matched in zip(batch, found, strict=True) if matched)


def _batches(texts: Iterable[str]) -> Iterator[list[str]]:
    batch: list[str] = []
    size = 0
    for text in texts:
        batch.append(text)
        size += len(text) + 64
        if size > _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _test(pattern: str, flags: str, texts: list[str], limit_s: float) -> list[bool]:
    import quickjs  # type: ignore[import-untyped]

    context, matcher = _engine()
    allowance = limit_s
    while True:
        context.set_time_limit(allowance)
        began = time.thread_time()
        try:
            return list(json.loads(matcher(json.dumps([pattern, flags, texts]))))
        except (quickjs.JSException, MemoryError) as error:
            cause = str(error).partition("\n")[0].removeprefix("SyntaxError: ")
        spent = time.thread_time() - began
        if "interrupted" not in cause:
            raise Undecided(f"The pattern /{pattern}/{flags} could not be run: {cause}.") from ValueError(cause)
        if spent > limit_s / 2:
            raise Undecided(f"The pattern /{pattern}/{flags} took too long; make it backtrack less.")
        # The engine's clock counts the work of every thread, and a busy neighbour must not change a verdict.
        allowance *= limit_s / max(spent, limit_s / 16)


def _engine() -> tuple[Any, Any]:
    """This thread's context and its matcher. A context costs far more than a match, and cannot be shared."""
    import quickjs

    own = _per_thread()
    if not hasattr(own, "context"):
        own.context = quickjs.Context()
        own.context.set_memory_limit(_MEMORY_LIMIT)
        own.matcher = own.context.eval(_MATCHER)
    return own.context, own.matcher


@cache
def _per_thread() -> threading.local:
    return threading.local()
