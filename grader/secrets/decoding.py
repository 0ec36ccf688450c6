"""Undoes one layer of text encoding.

Only the few parts that could be an encoding's output are decoded. Where a run may start mid-way, every alignment is.
"""

import binascii
import re
import string
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import chain, filterfalse, pairwise, repeat
from typing import Final
from urllib.parse import unquote_to_bytes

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
_WORD: Final = re.compile(rb"[!-~]*")
# The upper limits bound the memory that a match takes. A longer run is read as several.
_SPACED_HEX: Final = re.compile(rb"\b(?>(?:(?:0x)?(?:[0-9a-fA-F]{2}){1,4}\b[\s,:-]{0,4}){8,100000})")
_DUMP_LINE: Final = re.compile(rb"(?:^[0-9a-f]{6,8}|\b[0-9a-f]{8}:) {1,2}((?:[0-9a-f]{2} {0,2}){1,16})", re.MULTILINE)
_ADDRESS_MARKS: Final = b"\1" * 6  # each line of a dump has an address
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
_GAP_MARKS: Final = bytes(2 if code in _GAPS else bool(code) for code in range(256))
_WIDE_GAP: Final = 5  # more than _SPACED_HEX and _DECIMALS allow between numbers
_SHORTEST_LIST: Final = 23  # that they match: eight pairs of digits, with gaps
_SHORT_DIGITS: Final = 4096
_NUMBERING: Final = re.compile(rb"(?:[a-z]{1,6}[_-]?)?\d{1,3}")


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
    lines = data.replace(b"\\n", b"\n").split(b"\n")
    unwrapped = b"".join(map(bytes.lstrip, lines, repeat(b" \t"))).replace(b"\r", b"")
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
    return _marked_runs(data, data.translate(marking), shortest) if len(data) >= shortest else []


def _marked_runs(data: bytes, marks: bytes, shortest: int) -> list[bytes]:
    runs, end, seed = [], 0, b"\1" * shortest
    while (start := marks.find(seed, end)) >= 0:
        if (end := marks.find(0, start)) < 0:
            end = len(data)
        runs.append(data[start:end])
    return runs


def rejoinings(text: bytes) -> Iterator[bytes]:
    """The text without what may have been put between pieces: punctuation, repeated words and numbering."""
    distinct_lines = b"\n".join(dict.fromkeys(text.split(b"\n")))
    for spacing in _SPACINGS:
        yield text.translate(spacing).replace(b" ", b"")
        tokens = distinct_lines.translate(spacing).split()
        unrepeated = [token for token, count in Counter(tokens).items() if count == 1]
        yield b"".join(filterfalse(_NUMBERING.fullmatch, unrepeated))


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
        lists = _close_numbers(text)
        yield (
            "hex",
            b"\0".join(_hex(run.replace(b"0x", b"").translate(None, _GAPS)) for run in _SPACED_HEX.findall(lists)),
        )
        dumps = b"\n".join(run for run in text.split(b"\0") if _ADDRESS_MARKS in run.translate(_HEX))
        yield "hex", b"".join(_hex(line.replace(b" ", b"")) for line in _DUMP_LINE.findall(dumps))
        yield "character codes", b"\0".join(map(_decimals, _DECIMALS.findall(lists)))


def _close_numbers(text: bytes) -> bytes:
    """The stretches that could hold a list. In source code, a table with an entry on each line has none."""
    marks = text.translate(_GAP_MARKS).replace(b"\2" * _WIDE_GAP, bytes(_WIDE_GAP)).replace(b"\2", b"\1")
    return b"\0".join(_marked_runs(text, marks, _SHORTEST_LIST))


def _escapes(data: bytes) -> Iterator[tuple[str, bytes]]:
    escaped = list(words_with(_PERCENT, data))
    # A form writes a space as a plus sign, which compressed data does not survive.
    escaped += [word.replace(b"+", b" ") for word in escaped if b"+" in word]
    yield "URL encoding", b"\n".join(map(unquote_to_bytes, escaped))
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
