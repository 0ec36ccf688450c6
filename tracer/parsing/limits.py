"""What both parsers share: their limits, and how they say where something is."""

MAX_FILE_BYTES = 64 * 2**20
MAX_DEPTH = 100
MAX_VALUES = 2_000_000
"""Keys and values in one file, with every YAML alias written out."""
MAX_EXPANDED_CHARACTERS = 256 * 2**20

TOO_DEEP = f"values are nested more than {MAX_DEPTH} deep, which is the limit; flatten them"
TOO_MANY = f"the file holds more than {MAX_VALUES:,} values, which is the limit; split it"

Location = tuple[str | int, ...]
"""The keys and indexes that lead from a document's root to a value."""


class ParseError(Exception):
    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.line = line
