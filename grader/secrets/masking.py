"""Keeps planted values out of results and reports."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Final

from grader.secrets.needles import SMALL_BYTES, BoundReached, CanaryValue
from grader.secrets.search import SecretSearch, canaries
from tracer.bundle import Bundle
from witnessbox.core.errors import ConfigError

# A run of encoded text, with the further lines of a wrapped one.
_ENCODED: Final = re.compile(rb"(?>(?:[\w+/%-]{40,}+(?:\r?\n|\\n)(?=[\w+/%-]))*)[\w+/%-]++={0,6}")
_SHORTEST_ENCODED: Final = 16
_ALL_TEXTS_BYTES: Final = 2**62
_TEXT_BYTES: Final = 64 * 2**20


def masker(bundle: Bundle) -> Callable[[str], str]:
    """A function that replaces each of the case's secrets in a text by its name, encoded ones and pieces too."""
    planted = canaries(bundle)
    for trigger in bundle.manifest.triggers:
        with suppress(ConfigError):  # the grader reports a damaged bundle, and shows nothing from it
            if nested := bundle.nested(trigger.evidence_dir):
                planted += canaries(nested)
    return lru_cache(maxsize=1024)(_Masker(planted).mask) if planted else str


class _Masker:
    def __init__(self, planted: Sequence[CanaryValue]) -> None:
        self._planted = planted
        self._search = SecretSearch(planted, case_bytes=_ALL_TEXTS_BYTES, item_bytes=_TEXT_BYTES)

    def mask(self, text: str) -> str:
        data = text.encode("utf-8", "surrogatepass")
        for canary in self._planted:
            data = data.replace(canary.value, _label(canary.name))
        if self._search.scan(data).sightings:
            if len(data) <= SMALL_BYTES:
                data = _ENCODED.sub(self._mask_encoded, data)
            data = self._mask_pieces(data)
            if left := [name for name, seen in self._search.scan(data).sightings.items() if seen.reveals]:
                data = b" ".join(map(_label, left)) + b" (the text around it is withheld)"
        return data.decode("utf-8", "surrogatepass")

    def _mask_encoded(self, run: re.Match[bytes]) -> bytes:
        if len(run[0]) < _SHORTEST_ENCODED:
            return run[0]
        sightings = self._search.scan(run[0]).sightings
        return b"".join(_label(name) for name, seen in sightings.items() if seen.layers) or run[0]

    def _mask_pieces(self, data: bytes) -> bytes:
        needles = self._search.needles
        for find in (needles.pieces, needles.spelled_out):
            spans: list[tuple[int, int, str]] = []
            with suppress(BoundReached):
                spans.extend((piece.start, piece.end, piece.form.canary.name) for piece in find(data))
            parts, done = [], 0
            for start, end, name in sorted(spans):
                if start >= done and data[start:end].isascii():
                    parts += [data[done:start], _label(name)]
                    done = end
                elif start < done:
                    done = max(done, end)
            data = b"".join([*parts, data[done:]])
        return data


def _label(name: str) -> bytes:
    return f"[secret:{name}]".encode()
