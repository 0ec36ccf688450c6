"""Makes hostile bytes and strings safe to store as JSON."""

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
