"""Unpacks compressed streams wherever they start, which also covers zip files and git's objects and packs."""

import bz2
import lzma
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Final

import zstandard
from ahocorasick_rs import BytesAhoCorasick, MatchKind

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
