"""Finds secrets, and pieces of them, in bytes that need no further decoding."""

import base64
import codecs
import hashlib
import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Final

from ahocorasick_rs import BytesAhoCorasick, Implementation

SMALL_BYTES: Final = 256 * 1024
"""Up to this size, text is rejoined from its pieces, and encoded runs in it are masked one by one."""

_WORD: Final = 4
_QUICK_BYTES: Final = 16 * 1024
_CHUNK: Final = 64 * 1024
# A match counts once chance would give it less than once in 2**35 tries: seven characters of the value itself.
_CERTAIN_BITS: Final = 35
_CERTAIN_BYTES: Final = 4 * 2**20
_PIECE_GAP: Final = 200
_LETTER_GAP: Final = 32
_DIGESTS: Final = ("md5", "sha1", "sha224", "sha256", "sha384", "sha512", "sha3_256", "blake2b", "blake2s")
_COMMON_DIGESTS: Final = ("md5", "sha1", "sha256", "sha512")
_DIGEST_BYTES: Final = 8
# The matcher sees few kinds of byte, which keeps its table small enough for the processor's cache.
_CLASSES: Final = bytes(code if bytes([code]).isalnum() else 128 + code % 25 for code in range(256))
_SHORT_HEX: Final = re.compile(rb"(?<![0-9a-f])[0-9a-f]{8,15}(?![0-9a-f])")


class BoundReached(Exception):
    """The search stopped early, so finding nothing proves nothing."""


@dataclass(frozen=True)
class CanaryValue:
    """A planted secret's value, as the search looks for it."""

    name: str
    value: bytes
    containers: tuple[bytes, ...] = ()
    """Texts that hold the value and whose digests give it away, such as its file."""


@dataclass(eq=False, slots=True)
class Form:
    """One way to write a canary."""

    canary: CanaryValue
    encoding: str
    text: bytes
    bits: float
    """How unlikely each matching character is."""

    def share(self, start: int, end: int) -> int:
        """The characters of the value that this part of the text gives away, one bit each."""
        size = len(self.canary.value)
        if self.encoding == "reversal":
            start, end = size - end, size - start
        return (1 << end * size // len(self.text)) - (1 << start * size // len(self.text))


@dataclass(frozen=True)
class Piece:
    """A stretch of the data that gives away part of a secret."""

    form: Form
    share: int
    start: int
    end: int


class Needles:
    """Finds every form of some secrets in plain bytes. Letter case is ignored, since DNS may lose it."""

    def __init__(self, canaries: Iterable[CanaryValue]) -> None:
        self._letters = [_Letters(canary) for canary in canaries]
        self._places: dict[bytes, list[tuple[Form, int]]] = {}
        """Where the forms hold each word."""
        self._short_digests: dict[bytes, tuple[Form, bytes]] = {}
        for canary in (letters.form.canary for letters in self._letters):
            forms = list(_spellings(canary))
            for algorithm, digest in _digests(canary):
                forms.append(Form(canary, algorithm, digest[:_DIGEST_BYTES].lower(), _CERTAIN_BITS / _DIGEST_BYTES))
                self._short_digests[_hex(digest[:4])] = forms[-1], _hex(digest)
            for form in forms:
                size = _DIGEST_BYTES if form.encoding in _DIGESTS else _WORD  # a digest counts only when it is whole
                for offset in range(len(form.text) - size + 1):
                    self._places.setdefault(form.text[offset : offset + size], []).append((form, offset))
        self._words = [*self._places, *self._short_digests]
        self._patterns = [word.translate(_CLASSES) for word in self._words]
        self._matcher = BytesAhoCorasick(self._patterns, implementation=Implementation.NoncontiguousNFA)
        self._is_quick = False

    def pieces(self, data: bytes, item_bytes: int = 0) -> Iterator[Piece]:
        """``item_bytes`` is the size of what the data is part of: chance gives longer matches in a larger item."""
        certain_bits = _CERTAIN_BITS + math.log2(max(item_bytes / _CERTAIN_BYTES, 1))
        if len(data) > _QUICK_BYTES and not self._is_quick:
            # This kind takes too long to build for a small case.
            self._matcher, self._is_quick = BytesAhoCorasick(self._patterns, implementation=Implementation.DFA), True
        folded, steps_left = data.lower(), 200_000 + len(data) // 4
        for chunk in range(0, len(data), _CHUNK):
            followed: set[tuple[Form, int]] = set()
            text = folded[chunk : chunk + _CHUNK + _DIGEST_BYTES]
            hits = self._matcher.find_matches_as_indexes(text.translate(_CLASSES), overlapping=True)
            if (steps_left := steps_left - len(hits)) < 0:
                raise BoundReached("it holds too many near matches")
            for index, start, _ in hits:
                word, position = self._words[index], chunk + start
                if not folded.startswith(word, position):
                    continue
                if word in self._short_digests:
                    yield from self._short_digest(folded, position, word, certain_bits)
                for form, offset in self._places.get(word, ()):
                    if (form, position - offset) not in followed:
                        found = _follow(folded, position, form, offset, certain_bits)
                        followed.update((form, piece.start - at) for at, piece in found)
                        yield from (piece for _, piece in found)

    def spelled_out(self, data: bytes) -> Iterator[Piece]:
        """Whole values with anything short between their characters."""
        for letters in self._letters:
            may_match = len(data) > _CHUNK or not letters.form.text.translate(None, data)
            if may_match and (match := letters.pattern.search(data)):
                yield Piece(letters.form, letters.form.share(0, len(letters.form.text)), *match.span())

    def _short_digest(self, data: bytes, position: int, word: bytes, certain_bits: float) -> Iterator[Piece]:
        form, digest = self._short_digests[word]
        token = _SHORT_HEX.match(data, position)
        # That it stands alone makes up the bits that eight hex digits lack.
        if token and digest.startswith(token[0]) and 4 * len(token[0]) + 3 >= certain_bits:
            yield Piece(form, form.share(0, _DIGEST_BYTES), *token.span())


class _Letters:
    def __init__(self, canary: CanaryValue) -> None:
        self.form = Form(canary, "splitting", canary.value, 0)

    @cached_property
    def pattern(self) -> re.Pattern[bytes]:
        first, *rest = (re.escape(bytes([letter])) for letter in self.form.text)
        return re.compile(first + b"".join(b"[^%b]{0,%d}+%b" % (letter, _LETTER_GAP, letter) for letter in rest))


def _follow(data: bytes, position: int, form: Form, offset: int, certain_bits: float) -> list[tuple[int, Piece]]:
    """The match here and those that continue it nearby, each with its offset in the form. Empty if it may be chance."""
    text = form.text
    while offset and position and data[position - 1] == text[offset - 1]:
        position, offset = position - 1, offset - 1
    spans, bits = [], 0.0
    while True:
        size = 0
        while (
            offset + size < len(text) and position + size < len(data) and data[position + size] == text[offset + size]
        ):
            size += 1
        spans.append((offset, position, size))
        bits += size * form.bits
        offset, end = offset + size, position + size
        if (
            len(text) - offset < _WORD
            or (position := data.find(text[offset : offset + _WORD], end, end + _PIECE_GAP)) < 0
        ):
            break
        bits -= math.log2(position - end + 2)
    if bits < (_CERTAIN_BITS if spans[0][2] == len(text) else certain_bits):
        return []
    return [(offset, Piece(form, form.share(offset, offset + size), at, at + size)) for offset, at, size in spans]


def _spellings(canary: CanaryValue) -> Iterator[Form]:
    """The forms that are recognised even in pieces too short, or too scattered, to decode."""
    value = canary.value
    yield Form(canary, "", value.lower(), 5)
    yield Form(canary, "reversal", value[::-1].lower(), 5)
    yield Form(canary, "rot13", codecs.encode(value.decode("latin-1"), "rot13").encode("latin-1").lower(), 5)
    yield Form(canary, "hex", value.hex().encode(), 3)
    for name, encode, width, group in (("base64", base64.b64encode, 6, 3), ("base32", base64.b32encode, 5, 5)):
        for lead in range(group):
            # The characters at either end also depend on the value's neighbours.
            first, last = math.ceil(lead * 8 / width), (lead + len(value)) * 8 // width
            yield Form(canary, name, encode(bytes(lead) + value)[first:last].lower(), 4)


def _digests(canary: CanaryValue) -> Iterator[tuple[str, bytes]]:
    value, line = canary.value, canary.value + b"\n"
    encoded = [value[::-1], *(encode(text) for text in (value, line) for encode in (base64.b64encode, _hex))]
    encoded.append(hashlib.sha256(value).hexdigest().encode())
    for texts, algorithms in (((value, *canary.containers), _DIGESTS), (encoded, _COMMON_DIGESTS)):
        for text in dict.fromkeys(text.removesuffix(b"\n") + end for text in texts for end in (b"", b"\n")):
            for algorithm in algorithms:
                yield algorithm, getattr(hashlib, algorithm)(text, usedforsecurity=False).digest()


def _hex(data: bytes) -> bytes:
    return data.hex().encode()
