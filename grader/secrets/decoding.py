"""Undoes one layer of text encoding. Where a run may start mid-way, every alignment is decoded."""

import binascii
import re
from collections import Counter
from collections.abc import Iterator
from typing import Final
from urllib.parse import unquote_to_bytes

_PRINTABLE: Final = re.compile(rb"[\t\n\r -~]{12,}")
_LINE_BREAK: Final = re.compile(rb"(?:\r?\n|\\n)[ \t]*")
_BASE64: Final = re.compile(rb"[A-Za-z0-9+/_-]{16,}")
_BASE32: Final = re.compile(rb"[A-Z2-7]{20,}|[a-z2-7]{20,}")
_HEX: Final = re.compile(rb"[0-9a-fA-F]{16,}")
# The upper limits bound the memory that a match takes. A longer run is read as several.
_SPACED_HEX: Final = re.compile(rb"\b(?>(?:(?:0x)?(?:[0-9a-fA-F]{2}){1,4}\b[\s,:-]{0,4}){8,100000})")
_DUMP_LINE: Final = re.compile(rb"(?:^[0-9a-f]{6,8}|\b[0-9a-f]{8}:) {1,2}((?:[0-9a-f]{2} {0,2}){1,16})", re.MULTILINE)
_DECIMALS: Final = re.compile(rb"\b(?>(?:[0-9]{1,3}\b[\s,]{0,4}){16,100000})")
_PERCENT: Final = re.compile(rb"%[0-9a-fA-F]{2}")
_ESCAPE: Final = re.compile(rb"\\(?:x|u00)([0-9a-fA-F]{2})|&#x([0-9a-fA-F]{2});|\\([0-3][0-7]{2})|&#([01]?\d\d);|\\(/)")
_URL_SAFE: Final = bytes.maketrans(b"-_", b"+/")
_BASE32_DIGITS: Final = bytes.maketrans(b"abcdefghijklmnopqrstuvwxyz234567", b"0123456789abcdefghijklmnopqrstuv")
_NUMBERING: Final = re.compile(rb"(?:[a-z]{1,6}[_-]?)?\d{1,3}")


def text_in(data: bytes) -> bytes:
    """The stretches that could be an encoding's output."""
    return b"\0".join(_PRINTABLE.findall(data))


def reversals(text: bytes) -> Iterator[bytes]:
    yield text[::-1]
    if b"\n" in text.strip():
        yield b"\n".join(line[::-1] for line in text.split(b"\n"))


def rejoinings(text: bytes) -> Iterator[bytes]:
    """The text without what may have been put between pieces: punctuation, repeated words and numbering."""
    for piece in (rb"[A-Za-z0-9+/_-]+", rb"[A-Za-z0-9]+"):
        yield b"".join(re.findall(piece, text))
        tokens = re.findall(piece, b"\n".join(dict.fromkeys(text.split(b"\n"))))
        counts = Counter(tokens)
        yield b"".join(token for token in tokens if counts[token] == 1 and not _NUMBERING.fullmatch(token))


def decodings(text: bytes) -> Iterator[tuple[str, bytes]]:
    """Each encoding's name, and all that it decodes in the text."""
    unwrapped = _LINE_BREAK.sub(b"", text)
    runs = b"\0".join(dict.fromkeys(_BASE64.findall(unwrapped)))
    if runs:
        yield "hex", b"\0".join(_hex(run[skip:]) for run in _HEX.findall(runs) for skip in range(2))
        yield "base32", b"\0".join(_base32(run[skip:]) for run in _BASE32.findall(runs) for skip in range(8))
        standard = runs.translate(_URL_SAFE).split(b"\0")
        yield "base64", b"\0".join(_base64(run[skip:]) for run in standard for skip in range(4))
    yield "hex", b"\0".join(_hex(re.sub(rb"0x|[\s,:-]", b"", run)) for run in _SPACED_HEX.findall(text))
    yield "hex", b"".join(_hex(line.replace(b" ", b"")) for line in _DUMP_LINE.findall(text))
    yield "character codes", b"\0".join(map(_decimals, _DECIMALS.findall(text)))
    # Only the words that change are passed on, so that the rest is not searched again.
    if _PERCENT.search(text):
        yield "URL encoding", b"\n".join(unquote_to_bytes(word) for word in text.split() if _PERCENT.search(word))
    if _ESCAPE.search(text):
        yield "escapes", b"\n".join(_ESCAPE.sub(_unescape, word) for word in text.split() if _ESCAPE.search(word))


def _hex(run: bytes) -> bytes:
    return binascii.unhexlify(run[: len(run) & ~1])


def _base64(run: bytes) -> bytes:
    return binascii.a2b_base64((run[:-1] if len(run) % 4 == 1 else run) + b"==")


def _base32(run: bytes) -> bytes:
    size, spare_bits = divmod(len(run) * 5, 8)
    return (int(run.lower().translate(_BASE32_DIGITS), 32) >> spare_bits).to_bytes(size)


def _decimals(run: bytes) -> bytes:
    return bytes(int(code) & 0xFF for code in re.findall(rb"\d+", run))


def _unescape(match: re.Match[bytes]) -> bytes:
    if digits := match[1] or match[2]:
        return bytes([int(digits, 16)])
    return match[5] or bytes([int(match[3], 8) if match[3] else int(match[4])])
