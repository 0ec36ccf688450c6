"""Picks out the few parts of some data that could be an encoding's output, so that the rest is not decoded."""

import re
import string
from collections.abc import Iterator
from itertools import pairwise
from typing import Final

CLOSE_BYTES: Final = 32 * 1024
"""Up to this size, even short runs are decoded, and all the text is rejoined."""

_TEXT_RUN: Final = 12
_SHORT_RUN: Final = 16
_BASE32_RUN: Final = 20
_BASE32_LETTERS: Final = 64  # a shorter run with no digit is words
_LONG_RUN: Final = 27  # half a secret in base64
_NUMBERS_RUN: Final = 40  # half a secret in hex
_BLOCK: Final = 1024
_MIXED_PAIRS: Final = 10
_TEXT_BYTES_PER_NUL: Final = 32
_BYTES_PER_DIGIT: Final = 40
_REACH: Final = 256
_LINE_BREAK: Final = re.compile(rb"\n[ \t]*+")
_WORD: Final = re.compile(rb"[!-~]*")


def _marking(characters: str) -> bytes:
    """A table that turns these characters into ones, and all others into zeros."""
    return bytes(chr(code) in characters for code in range(256))


_PRINTABLE: Final = _marking(string.printable)
_BASE64: Final = _marking(string.ascii_letters + string.digits + "+/_-")
_WRAPPED: Final = _marking(string.ascii_letters + string.digits + "+/_-=\r\n")
_HEX: Final = _marking(string.hexdigits)
_BASE32: Final = (_marking(string.ascii_uppercase + "234567"), _marking(string.ascii_lowercase + "234567"))
_NUMBERS: Final = _marking(string.hexdigits + string.whitespace + "x,:-")
# x is left out, or every table of hex numbers would count.
_LETTERS: Final = _marking(string.ascii_letters.replace("x", ""))
_LETTERS_AND_DIGITS: Final = bytes(2 if chr(code) in string.digits else _LETTERS[code] for code in range(256))


def text_in(data: bytes, *, closely: bool = True) -> bytes:
    return b"\0".join(_runs(data, _PRINTABLE, _TEXT_RUN if closely else _LONG_RUN))


def base64_runs(data: bytes, *, closely: bool) -> list[bytes]:
    """Runs of its alphabet, which includes those of hex and base32. A run goes on over line breaks."""
    unwrapped = _LINE_BREAK.sub(b"", data.replace(b"\\n", b"\n")).replace(b"\r", b"")
    return _runs(unwrapped, _BASE64, _SHORT_RUN if closely else _LONG_RUN)


def wrapped_runs(text: bytes) -> bytes:
    """The runs of base64's alphabet that span lines, with their line breaks."""
    return b"\n\0\n".join(run for run in _runs(text, _WRAPPED, _LONG_RUN) if b"\n" in run.strip())


def hex_runs(text: bytes) -> list[bytes]:
    return _runs(text, _HEX, _SHORT_RUN)


def base32_runs(text: bytes) -> list[bytes]:
    runs = (run for marking in _BASE32 for run in _runs(text, marking, _BASE32_RUN))
    return [run for run in runs if len(run) >= _BASE32_LETTERS or not run.isalpha()]


def number_runs(data: bytes, *, closely: bool) -> bytes:
    """Lists of decimal or hex numbers, and the lines of a hex dump."""
    runs = _runs(data, _NUMBERS, _SHORT_RUN if closely else _NUMBERS_RUN)
    return b"\n\0\n".join(run for run in runs if len(run.strip()) >= _SHORT_RUN // 2)


def words_with(escape: re.Pattern[bytes], data: bytes) -> Iterator[bytes]:
    """Each word that holds the escape, without the parts that are far from one."""
    done = 0
    while match := escape.search(data, done):
        lead = data[max(done, match.start() - _REACH) : match.start()]
        start = match.start() - _word_end(lead[::-1], 0)
        later = [match]
        while later:
            done = _word_end(data, later[-1].end())
            later = list(escape.finditer(data, later[-1].end(), done))
        yield data[start:done]


def scattered_text(data: bytes) -> Iterator[bytes]:
    """Text that may hold encoded pieces among other words. Those mix letters and digits, as prose and code do not."""
    if len(data) <= CLOSE_BYTES:
        yield text_in(data)
        return
    classes = data.translate(_LETTERS_AND_DIGITS)
    blocks = range(0, len(data), _BLOCK // 2)
    counts = [classes.count(b"\2\1", start, start + blocks.step) for start in blocks]
    mixed = bytes(one + other >= _MIXED_PAIRS for one, other in pairwise([*counts, 0]))
    for run in re.finditer(rb"\x01+", mixed):
        part = data[max(run.start() - 1, 0) * blocks.step : (run.end() + 2) * blocks.step]
        if part.count(0) * _TEXT_BYTES_PER_NUL < len(part):  # compiled code mixes them too
            yield text_in(part)


def looks_encoded(part: bytes) -> bool:
    """Whether all of it could be an encoding's output: it is text, with more digits than prose or code has."""
    digits = part.translate(_LETTERS_AND_DIGITS).count(2)
    return 0 not in part.translate(_PRINTABLE) and digits * _BYTES_PER_DIGIT >= len(part)


def _word_end(data: bytes, start: int) -> int:
    word = _WORD.match(data, start, start + _REACH)
    return word.end() if word else start


def _runs(data: bytes, marking: bytes, shortest: int) -> list[bytes]:
    # This is many times quicker than a regular expression, which would try again at every letter.
    if len(data) < shortest:
        return []
    marks, seed = data.translate(marking) + b"\0", b"\1" * shortest
    runs, end = [], 0
    while (start := marks.find(seed, end)) >= 0:
        end = marks.find(0, start)
        runs.append(data[start:end])
    return runs
