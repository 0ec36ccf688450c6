"""Text helpers: decoding hostile bytes, escaping them for storage and display, and expanding variables."""

import re
from collections.abc import Mapping
from typing import Any


def decode(data: bytes) -> str:
    r"""UTF-8, with each invalid byte kept visible as ``\xNN``."""
    return data.decode("utf-8", "backslashreplace")


def storable(value: Any) -> Any:
    """A copy of a JSON value whose strings hold no lone surrogates, which UTF-8 cannot carry."""
    if isinstance(value, str):
        return value if value.isascii() else value.encode("utf-8", "backslashreplace").decode()
    if isinstance(value, dict):
        return {storable(key): storable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [storable(item) for item in value]
    return value


# Controls other than tab and newline, bidirectional overrides, surrogates, and the non-characters that XML refuses.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """The text with each such character spelled as an escape."""
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text.replace("\r\n", "\n"))


_REFERENCE = re.compile(r"\$\{(\w+)(?::-([^}]*))?\}")


def expand_variables(text: str, variables: Mapping[str, str]) -> str:
    """Expand ``${NAME}`` and ``${NAME:-default}``. Raises ValueError for a variable that has neither."""

    def value(reference: re.Match[str]) -> str:
        name, default = reference.groups()
        if default is None and name not in variables:
            raise ValueError(f"${{{name}}} has no value")
        return variables.get(name) or default or ""

    return _REFERENCE.sub(value, text)
