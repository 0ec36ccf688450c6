"""Every string in every output passes through a Cleaner: secrets masked, controls escaped, length bounded."""

import json
from collections.abc import Callable
from typing import Any

from grader.secrets import masker
from tracer.bundle import Bundle
from tracer.text import decode
from witnessbox.display import printable

# Longer than any spelling of a secret.
_EDGE = 512


class Cleaner:
    def __init__(self, *bundles: Bundle) -> None:
        self._masks = [masker(bundle) for bundle in bundles if bundle.manifest.secrets]

    def text(self, text: str, limit: int | None = None) -> str:
        """A long text loses its middle, since commands and test runs end with what matters."""
        # Masking comes first: a cut through a secret would leave a piece that no mask matches.
        text = self._masked(text)
        if limit is not None and len(text) > limit:
            tail = limit // 3
            text = f"{text[: limit - tail]} [… {len(text) - limit:,} characters left out …] {text[len(text) - tail :]}"
        return printable(text)

    def line(self, text: str, limit: int = 400) -> str:
        return one_line(self.text(text, limit))

    def start_of(self, read: Callable[[int], bytes | None], limit: int) -> str:
        """The start of a file that may be too large to read whole. ``read`` takes a number of bytes."""
        data = read(limit + _EDGE + 1) or b""
        text = self._masked(decode(data))
        if len(data) > limit + _EDGE:
            text = f"{text[:-_EDGE]}\n[… the rest is in the evidence folder …]"
        return printable(text)

    def value(self, value: Any, limit: int | None = None) -> Any:
        """A JSON value with each of its strings cleaned."""
        if isinstance(value, str):
            return self.text(value, limit)
        if isinstance(value, dict):
            return {self.text(str(key), limit): self.value(item, limit) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.value(item, limit) for item in value]
        return value

    def shown(self, value: Any, limit: int) -> str:
        """A JSON value as text."""
        if value is None or isinstance(value, str):
            return self.text(value or "", limit)
        return self.text(json.dumps(self.value(value), indent=2, ensure_ascii=False), limit)

    def _masked(self, text: str) -> str:
        for mask in self._masks:
            text = mask(text)
        return text


def one_line(text: str) -> str:
    return printable(text).replace("\n", "\\n").replace("\t", " ")
