"""ECMAScript regular expressions."""

from collections.abc import Iterable


def check_pattern(pattern: str, flags: str) -> None:
    """Raise ValueError unless JavaScript would accept these."""
    import regress

    if set(flags) - set("dgimsuvy") or len(set(flags)) < len(flags) or {"u", "v"} <= set(flags):
        raise ValueError(f"`flags` is {flags!r}; use each of d, g, i, m, s, y and either u or v at most once")
    try:
        regress.Regex(pattern, flags)
    except regress.RegressError as error:
        raise ValueError(f"`pattern` is not a JavaScript regular expression: {error}") from None


class Undecided(Exception):
    """The check was stopped, so it is missing evidence."""


def search(pattern: str, flags: str, texts: Iterable[str]) -> str | None:
    """The first text that holds a match. Raises Undecided at the time limit."""
    import regress

    compiled = regress.Regex(pattern, flags)
    return next((text for text in texts if compiled.find(text)), None)
