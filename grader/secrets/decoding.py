"""Undoes one layer of text encoding. Where a run may start mid-way, every alignment is decoded."""

import binascii
import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import chain
from typing import Final
from urllib.parse import unquote_to_bytes

from grader.secrets.candidates import (
    CLOSE_BYTES,
    base32_runs,
    base64_runs,
    hex_runs,
    number_runs,
    text_in,
    words_with,
    wrapped_runs,
)

# The upper limits bound the memory that a match takes. A longer run is read as several.
_SPACED_HEX: Final = re.compile(rb"\b(?>(?:(?:0x)?(?:[0-9a-fA-F]{2}){1,4}\b[\s,:-]{0,4}){8,100000})")
_DUMP_LINE: Final = re.compile(rb"(?:^[0-9a-f]{6,8}|\b[0-9a-f]{8}:) {1,2}((?:[0-9a-f]{2} {0,2}){1,16})", re.MULTILINE)
_DECIMALS: Final = re.compile(rb"\b(?>(?:[0-9]{1,3}\b[\s,]{0,4}){16,100000})")
_PERCENT: Final = re.compile(rb"%[0-9a-fA-F]{2}")
_ESCAPE: Final = re.compile(rb"\\(?:x|u00)([0-9a-fA-F]{2})|&#x([0-9a-fA-F]{2});|\\([0-3][0-7]{2})|&#([01]?\d\d);|\\(/)")
# A pattern that starts with a literal is found far more quickly.
_ESCAPE_STARTS: Final = (
    re.compile(rb"\\(?:(?:x|u00)[0-9a-fA-F]{2}|[0-3][0-7]{2}|/)"),
    re.compile(rb"&#x?[0-9a-fA-F]{2,3};"),
)
_URL_SAFE: Final = bytes.maketrans(b"-_", b"+/")
_BASE32_DIGITS: Final = bytes.maketrans(b"abcdefghijklmnopqrstuvwxyz234567", b"0123456789abcdefghijklmnopqrstuv")
# Each turns all but the characters that a piece may have into spaces.
_SPACINGS: Final = [
    bytes(code if bytes([code]).isalnum() or code in kept else ord(" ") for code in range(256))
    for kept in (b"+/_-", b"")
]
_GAPS: Final = b" \t\n\r\v\f,:-"
_SHORT_DIGITS: Final = 4096
_NUMBERING: Final = re.compile(rb"(?:[a-z]{1,6}[_-]?)?\d{1,3}")


def rejoinings(text: bytes) -> Iterator[bytes]:
    """The text without what may have been put between pieces: punctuation, repeated words and numbering."""
    distinct_lines = b"\n".join(dict.fromkeys(text.split(b"\n")))
    for spacing in _SPACINGS:
        yield text.translate(spacing).replace(b" ", b"")
        tokens = distinct_lines.translate(spacing).split()
        counts = Counter(tokens)
        yield b"".join(token for token in tokens if counts[token] == 1 and not _NUMBERING.fullmatch(token))


def decodings(data: bytes, *, reverse: bool = True) -> Iterator[tuple[tuple[str, ...], bytes]]:
    """Each encoding's name, and all that it decodes in the data, read forwards and backwards."""
    closely = len(data) <= CLOSE_BYTES
    if not (text := text_in(data, closely=closely)):
        return
    runs, numbers = base64_runs(text, closely=closely), number_runs(text, closely=closely)
    yield from (((name,), decoded) for name, decoded in chain(_radixes(runs), _lists(numbers), _escapes(text)))
    if not reverse:
        return
    backwards = text[::-1]
    turned_runs = [[run[::-1] for run in reversed(runs)]]
    if wrapped := wrapped_runs(text):
        # `rev` turns each line, and leaves the lines in their order.
        turned_runs.append(base64_runs(_reverse_lines(wrapped[::-1]), closely=closely))
    turned_numbers = dict.fromkeys([numbers[::-1], _reverse_lines(numbers[::-1])])
    for name, decoded in chain(*map(_radixes, turned_runs), *map(_lists, turned_numbers), _escapes(backwards)):
        yield ("reversal", name), decoded


def _reverse_lines(text: bytes) -> bytes:
    return b"\n".join(text.split(b"\n")[::-1])


def _radixes(runs: list[bytes]) -> Iterator[tuple[str, bytes]]:
    """Runs are joined by zero digits and decoded in one call, which is sound since every alignment is tried."""
    if not runs:
        return
    runs = list(dict.fromkeys(runs))
    text = b" ".join(runs)
    digits = b"0000".join(hex_runs(text))
    yield from _alignments("hex", _hex, digits, 2)
    yield from _alignments("base32", _base32, b"aaaaaaaa".join(base32_runs(text)), 8)
    yield from _alignments("base64", _base64, b"AAAA".join(runs).translate(_URL_SAFE), 4)


def _alignments(name: str, decode: Callable[[bytes], bytes], digits: bytes, group: int) -> Iterator[tuple[str, bytes]]:
    decoded = (decode(digits[skip:]) for skip in range(group) if digits)
    # Short ones are searched together to save calls, and long ones apart to save memory.
    return ((name, each) for each in ([b"\0".join(decoded)] if len(digits) < _SHORT_DIGITS else decoded))


def _lists(text: bytes) -> Iterator[tuple[str, bytes]]:
    if text:
        yield (
            "hex",
            b"\0".join(_hex(run.replace(b"0x", b"").translate(None, _GAPS)) for run in _SPACED_HEX.findall(text)),
        )
        yield "hex", b"".join(_hex(line.replace(b" ", b"")) for line in _DUMP_LINE.findall(text))
        yield "character codes", b"\0".join(map(_decimals, _DECIMALS.findall(text)))


def _escapes(data: bytes) -> Iterator[tuple[str, bytes]]:
    yield "URL encoding", b"\n".join(map(unquote_to_bytes, words_with(_PERCENT, data)))
    words = (word for start in _ESCAPE_STARTS for word in words_with(start, data))
    yield "escapes", _ESCAPE.sub(_unescape, b"\n".join(dict.fromkeys(words)))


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
