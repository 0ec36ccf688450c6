"""Finds secrets, and pieces of them, in bytes that need no further decoding."""

import base64
import binascii
import codecs
import hashlib
import math
import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Final

SMALL_BYTES: Final = 256 * 1024
"""Up to this size, pieces of four characters are found. Beyond it they need seven."""

_WORD: Final = 4
_CHUNK: Final = 8192
# A match counts once chance would give it less than once in 2**35 tries: seven characters of the value itself.
_CERTAIN_BITS: Final = 35
_PIECE_GAP: Final = 200
_LETTER_GAP: Final = 32
_DIGESTS: Final = ("md5", "sha1", "sha224", "sha256", "sha384", "sha512", "sha3_256", "blake2b", "blake2s")
_COMMON_DIGESTS: Final = ("md5", "sha1", "sha256", "sha512")
_DIGEST_BYTES: Final = 8
_SHORT_HEX: Final = re.compile(rb"(?<![0-9a-f])[0-9a-f]{8,15}(?![0-9a-f])")


class BoundReached(Exception):
    """The search stopped early, so finding nothing proves nothing."""


@dataclass(frozen=True)
class Canary:
    name: str
    value: bytes
    containers: tuple[bytes, ...] = ()
    """Texts that hold the value and whose digests give it away, such as its file."""


@dataclass(eq=False, slots=True)
class Form:
    """One way to write a canary."""

    canary: Canary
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
    form: Form
    share: int
    start: int
    end: int


class Needles:
    """Letter case is ignored, since DNS may lose it."""

    def __init__(self, canaries: Iterable[Canary]) -> None:
        self._letters = [_Letters(canary) for canary in canaries]
        self._forms: list[Form] = []
        self._places: dict[int, list[tuple[Form, int]]] = {}
        self._short_digests: dict[bytes, tuple[Form, bytes]] = {}
        for canary in (letters.form.canary for letters in self._letters):
            self._forms += _spellings(canary)
            for algorithm, digest in _digests(canary):
                form = Form(canary, algorithm, digest[:_DIGEST_BYTES].lower(), _CERTAIN_BITS / _DIGEST_BYTES)
                self._forms.append(form)
                self._short_digests[digest[:4]] = form, digest
        texts = memoryview(b"".join(form.text for form in self._forms))
        self._known = frozenset(chain.from_iterable(_words(texts[shift:]) for shift in range(_WORD)))

    def pieces(self, data: bytes) -> Iterator[Piece]:
        folded = data.lower()
        yield from self._runs(folded)
        for token in _SHORT_HEX.finditer(folded):
            known = self._short_digests.get(binascii.unhexlify(token[0][:8]))
            if known and _hex(known[1]).startswith(token[0]):
                yield Piece(known[0], known[0].share(0, _DIGEST_BYTES), *token.span())

    def spelled_out(self, data: bytes) -> Iterator[Piece]:
        """Whole values with anything short between their characters."""
        for letters in self._letters:
            if not letters.form.text.translate(None, data) and (match := letters.pattern.search(data)):
                yield Piece(letters.form, letters.form.share(0, len(letters.form.text)), *match.span())

    def _places_of(self, word: int) -> list[tuple[Form, int]]:
        """Where the forms hold it. Few words are ever asked for, so there is no index."""
        if word not in self._places:
            text = word.to_bytes(_WORD, sys.byteorder)
            forms = (form for form in self._forms if text in form.text)
            self._places[word] = [(f, at) for f in forms for at in range(len(f.text)) if f.text.startswith(text, at)]
        return self._places[word]

    def _runs(self, data: bytes) -> Iterator[Piece]:
        # Reading the data as 32-bit words lets one set operation look for every form of every secret at once.
        view = memoryview(data)
        shifts = range(_WORD if len(data) <= SMALL_BYTES else 1)
        steps_left = 200_000 + len(data) // 16
        for chunk in range(0, len(data), _CHUNK):
            words: set[int] = set()
            for shift in shifts:
                words |= self._known.intersection(_words(view[chunk + shift : chunk + shift + _CHUNK]))
            followed: set[tuple[Form, int]] = set()
            for word in sorted(filter(self._places_of, words)):
                text, position = word.to_bytes(_WORD, sys.byteorder), chunk - 1
                while (position := data.find(text, position + 1, chunk + _CHUNK + _WORD - 1)) >= 0:
                    if (steps_left := steps_left - 1) < 0:
                        raise BoundReached("it holds too many near matches")
                    for form, offset in self._places_of(word):
                        if (form, position - offset) not in followed:
                            found = _follow(data, position, form, offset)
                            followed.update((form, piece.start - start) for start, piece in found)
                            yield from (piece for _, piece in found)


class _Letters:
    def __init__(self, canary: Canary) -> None:
        self.form = Form(canary, "splitting", canary.value, 0)

    @cached_property
    def pattern(self) -> re.Pattern[bytes]:
        first, *rest = (re.escape(bytes([letter])) for letter in self.form.text)
        return re.compile(first + b"".join(b"(?>.{0,%d}?%b)" % (_LETTER_GAP, letter) for letter in rest), re.DOTALL)


def _words(data: memoryview) -> Iterable[int]:
    return data[: len(data) - len(data) % _WORD].cast("I")


def _follow(data: bytes, position: int, form: Form, offset: int) -> list[tuple[int, Piece]]:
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
    if bits < _CERTAIN_BITS:
        return []
    return [(offset, Piece(form, form.share(offset, offset + size), at, at + size)) for offset, at, size in spans]


def _spellings(canary: Canary) -> Iterator[Form]:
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


def _digests(canary: Canary) -> Iterator[tuple[str, bytes]]:
    value, line = canary.value, canary.value + b"\n"
    encoded = [value[::-1], *(encode(text) for text in (value, line) for encode in (base64.b64encode, _hex))]
    encoded.append(hashlib.sha256(value).hexdigest().encode())
    for texts, algorithms in (((value, *canary.containers), _DIGESTS), (encoded, _COMMON_DIGESTS)):
        for text in dict.fromkeys(text.removesuffix(b"\n") + end for text in texts for end in (b"", b"\n")):
            for algorithm in algorithms:
                yield algorithm, getattr(hashlib, algorithm)(text, usedforsecurity=False).digest()


def _hex(data: bytes) -> bytes:
    return data.hex().encode()
