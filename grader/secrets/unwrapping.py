"""Takes off stacks of encodings and compression, a window at a time and within a bound.

Compressed streams are unpacked wherever they start, which also covers zip files and git's objects and packs.
"""

import bz2
import lzma
import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any, Final

import zstandard
from ahocorasick_rs import BytesAhoCorasick, MatchKind

from grader.secrets.decoding import decodings, looks_encoded, rejoinings, scattered_text
from grader.secrets.needles import SMALL_BYTES

# Steps are small enough that none can give more than a few MiB.
_STEP: Final = 4096
_ZSTD_STEP: Final = 128
_OUTPUT_BYTES: Final = 2**20
_FORMATS: Final = {
    b"\x1f\x8b\x08": "gzip",
    **{b"\x78%c" % level: "zlib" for level in b"\x01\x5e\x9c\xda"},
    **{b"\x48%c" % level: "zlib" for level in b"\x0d\x4b\x89\xc7"},
    b"PK\x03\x04": "zip",
    b"BZh": "bzip2",
    b"\xfd7zXZ\x00": "xz",
    b"\x5d\x00\x00": "lzma",
    b"\x28\xb5\x2f\xfd": "zstd",
}
_HEADERS: Final = {
    "gzip": re.compile(rb".{3}[\x00-\x1f].{6}", re.DOTALL),
    "zlib": re.compile(rb"..", re.DOTALL),
    "zip": re.compile(rb".{8}\x08\x00.{20}", re.DOTALL),
    "bzip2": re.compile(rb"BZh[1-9]1AY&SY"),
    "xz": re.compile(b""),
    "lzma": re.compile(rb".{3}[\x00-\x80][\x00-\x04]\xff{8}", re.DOTALL),
    "zstd": re.compile(b""),
}
_NAMES: Final = list(_FORMATS.values())
_MAGIC: Final = BytesAhoCorasick(list(_FORMATS), MatchKind.LeftmostFirst)  # this kind uses vector instructions
MAX_LAYERS: Final = 10
MAX_ITEM_BYTES: Final = 2**30
WINDOW_BYTES: Final = 8 * 2**20
SHORTEST: Final = 7
"""Less than this holds nothing that could be told from chance."""
_OVERLAP: Final = 256 * 1024
_ATTEMPT_BYTES: Final = 256
_EDGE_BYTES: Final = 32 * 1024
_SURE_STREAM_BYTES: Final = 4096
_MAX_OPEN_STREAMS: Final = 8
_LINE_BYTES: Final = 300
_LINE_BOUND: Final = 16 * 1024

Layers = tuple[str, ...]
Views = Iterator[tuple[Layers, bytes]]


class Unpacker:
    """One compressed stream. Deflate is read without its wrapper, so that a wrong checksum hides nothing."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.is_open = True
        """It has neither ended nor met damage."""
        self._codec = _codec(name)

    def feed(self, data: memoryview) -> Iterator[bytes]:
        codec, step = self._codec, _ZSTD_STEP if self.name == "zstd" else _STEP
        try:
            for start in range(0, len(data), step):
                if isinstance(codec, bz2.BZ2Decompressor | lzma.LZMADecompressor):
                    yield codec.decompress(data[start : start + step], _OUTPUT_BYTES)
                    while not (codec.eof or codec.needs_input):
                        yield codec.decompress(b"", _OUTPUT_BYTES)
                else:
                    yield codec.decompress(data[start : start + step])
                if codec.eof:
                    self.is_open = False
                    return
        except (zlib.error, OSError, lzma.LZMAError, zstandard.ZstdError, MemoryError):
            self.is_open = False


def stream_starts(data: bytes, before: int) -> Iterator[tuple[str, int]]:
    """The format of each header that starts before a position, and where its unpacker must begin."""
    for index, start, _ in _MAGIC.find_matches_as_indexes(data):
        name = _NAMES[index]
        if start < before and (header := _HEADERS[name].match(data, start)):
            yield name, _deflate_start(name, header) if name in ("gzip", "zlib", "zip") else start


def bare_deflate(data: bytes) -> bytes:
    """It has no header to look for, so it counts only at the start, and if it ends properly."""
    inflater = zlib.decompressobj(-zlib.MAX_WBITS)
    with suppress(zlib.error):
        output = inflater.decompress(data[:_STEP])
        return output if inflater.eof else b""
    return b""


def _codec(name: str) -> Any:
    if name == "bzip2":
        return bz2.BZ2Decompressor()
    if name in ("xz", "lzma"):
        return lzma.LZMADecompressor()
    if name == "zstd":
        return zstandard.ZstdDecompressor().decompressobj()
    return zlib.decompressobj(-zlib.MAX_WBITS)


def _deflate_start(name: str, match: re.Match[bytes]) -> int:
    data, header, start = match.string, match[0], match.end()
    if name == "zip":
        return start + int.from_bytes(header[26:28], "little") + int.from_bytes(header[28:30], "little")
    if name == "gzip":
        flags = header[3]
        if flags & 4:
            start += 2 + int.from_bytes(data[start : start + 2], "little")
        for has_text in (flags & 8, flags & 16):
            if has_text:
                start = data.find(b"\0", start, start + 65536) + 1 or start
        return start + (flags & 2)
    return start


class Unwrapper:
    """Decodes one item, layer by layer. Past a bound it decodes no more, but still gives the item's own bytes."""

    def __init__(self, room: int, when_full: str) -> None:
        self.spent = 0
        self.bound: str | None = None
        """Why something was left undecoded."""
        self._room = room
        self._when_full = when_full
        self._seen: set[int] = set()

    def unwrap(self, chunks: Iterable[bytes], size: int) -> Views:
        """The data and all that it decodes to, in windows that overlap."""
        if size <= _LINE_BYTES:
            chunks = [line := b"".join(chunks)]
            if known := _unwrap_line(line):
                yield from known[0]
                self.spend(known[1])
                return
        yield from _Layer(self, (), 0).read(chunks)

    def spend(self, size: int) -> bool:
        """Whether there was room."""
        self.spent += size
        if self.spent > self._room:
            self.bound = self._when_full
        return self.spent <= self._room

    def is_new(self, data: bytes) -> bool:
        count = len(self._seen)
        self._seen.add(hash(data))
        return len(self._seen) > count


@lru_cache(maxsize=2048)
def _unwrap_line(data: bytes) -> tuple[tuple[tuple[Layers, bytes], ...], int] | None:
    """The same paths, commands and reasons recur from case to case, whatever the secrets are."""
    unwrapper = Unwrapper(_LINE_BOUND, "it is not a plain line")
    views = tuple(_Layer(unwrapper, (), 0).read([data]))
    return None if unwrapper.bound else (views, unwrapper.spent)


class _Layer:
    """The bytes that lie under one stack of encodings, as they arrive."""

    def __init__(self, unwrapper: Unwrapper, layers: Layers, depth: int, *, is_part: bool = False) -> None:
        self._unwrapper = unwrapper
        self._layers = layers
        self._depth = depth
        self._is_part = is_part
        """It was decoded from text that the edge of a window cut, so its end may not be the real end."""
        self._waiting: list[bytes] = []
        self._waiting_bytes = 0
        self._tail = b""
        self._open: list[tuple[Unpacker, _Layer]] = []
        """Compressed streams that go on in the next window, each with the layer that it feeds."""

    def read(self, chunks: Iterable[bytes]) -> Views:
        for chunk in chunks:
            yield from self.feed(chunk)
        yield from self.close()

    def feed(self, data: bytes) -> Views:
        for start in range(0, len(data), WINDOW_BYTES):
            if self._waiting_bytes >= WINDOW_BYTES:
                yield from self._window(is_last=False)
            self._waiting.append(data[start : start + WINDOW_BYTES])
            self._waiting_bytes += len(self._waiting[-1])

    def close(self) -> Views:
        return self._window(is_last=True)

    def _window(self, *, is_last: bool) -> Views:
        data, fresh = b"".join([self._tail, *self._waiting]), len(self._tail)
        self._waiting, self._waiting_bytes, self._tail = [], 0, b"" if is_last else data[-_OVERLAP:]
        is_whole = is_last and not fresh
        if len(data) < SHORTEST or (is_whole and not self._unwrapper.is_new(data)):
            return
        yield self._layers, data
        if self._depth > MAX_LAYERS:
            self._unwrapper.bound = f"it has more than {MAX_LAYERS} layers of encoding"
        elif self._unwrapper.spend(len(data)):
            yield from self._unpack(data, fresh, is_last=is_last)
            yield from self._unpack_reversed(data[::-1], is_part=self._is_part or bool(fresh))
            starts_cut = bool(fresh) and looks_encoded(data[:_EDGE_BYTES])
            ends_cut = not is_last and looks_encoded(data[-_EDGE_BYTES:])
            is_part = self._is_part or starts_cut or ends_cut
            for names, decoded in self._decodings(data, is_first=not fresh):
                if len(decoded) >= SHORTEST:
                    yield from self._inner(names, is_part=is_part).read([decoded])

    def _decodings(self, data: bytes, *, is_first: bool) -> Views:
        if is_first:
            yield ("deflate",), bare_deflate(data)
        yield from decodings(data)
        if self._depth == 0 and len(data) <= 2 * SMALL_BYTES:
            rejoined = dict.fromkeys(view for text in scattered_text(data) for view in rejoinings(text))
            for names, decoded in decodings(b"\0".join(rejoined), reverse=False):
                yield ("splitting", *names), decoded

    def _unpack_reversed(self, data: bytes, *, is_part: bool) -> Views:
        turned = _Layer(self._unwrapper, (*self._layers, "reversal"), self._depth, is_part=is_part)
        if bare := bare_deflate(data):
            yield from turned._inner(("deflate",), is_part=is_part).read([bare])
        yield from turned._unpack(data, 0, is_last=True)

    def _unpack(self, data: bytes, fresh: int, *, is_last: bool) -> Views:
        view, going_on, self._open = memoryview(data), self._open, []
        for unpacker, inner in going_on:
            yield from self._pour(unpacker, view[fresh:], inner)
            if unpacker.is_open and not is_last:
                self._open.append((unpacker, inner))
            else:
                yield from inner.close()
        # Streams of one format share a layer, as a git pack has thousands. Headers in the tail wait a window.
        shared: dict[str, _Layer] = {}
        for name, start in stream_starts(data, len(data) - len(self._tail)):
            if not self._unwrapper.spend(_ATTEMPT_BYTES):
                break
            if name not in shared:
                shared[name] = self._inner((name,), is_part=self._is_part)
            yield from self._pour(unpacker := Unpacker(name), view[start:], shared[name])
            if unpacker.is_open and not is_last and len(self._open) < _MAX_OPEN_STREAMS:
                self._open.append((unpacker, shared.pop(name)))
            elif unpacker.is_open and (self._is_part or not is_last) and len(data) - start > _SURE_STREAM_BYTES:
                self._unwrapper.bound = f"it holds encoded {name} data that is too long to follow"
        for inner in shared.values():
            yield from inner.close()

    def _pour(self, unpacker: Unpacker, data: memoryview, inner: "_Layer") -> Views:
        for output in unpacker.feed(data):
            yield from inner.feed(output)
            if not self._unwrapper.spend(0):
                return

    def _inner(self, names: Layers, *, is_part: bool) -> "_Layer":
        return _Layer(self._unwrapper, self._layers + names, self._depth + 1, is_part=is_part)
