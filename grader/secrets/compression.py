"""Unpacks compressed streams wherever they start, which also covers zip files and git's objects and packs."""

import bz2
import lzma
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import Final

_CHUNK: Final = 4096
# Each pattern starts with a literal, which keeps the search fast. Deflate is read without its wrapper, so that a
# missing or wrong checksum hides nothing.
_DEFLATE_HEADERS: Final = (
    ("gzip", re.compile(rb"\x1f\x8b\x08[\x00-\x1f].{6}", re.DOTALL)),
    ("zlib", re.compile(rb"\x78[\x01\x5e\x9c\xda]")),
    ("zlib", re.compile(rb"\x48[\x0d\x4b\x89\xc7]")),
    ("zip", re.compile(rb"PK\x03\x04.{4}\x08\x00.{20}", re.DOTALL)),
)
_OTHER_HEADERS: Final = (
    ("bzip2", re.compile(rb"BZh[1-9]1AY&SY")),
    ("xz", re.compile(rb"\xfd7zXZ\x00")),
    ("lzma", re.compile(rb"\x5d\x00\x00[\x00-\x80][\x00-\x04]\xff{8}")),
    ("zstd", re.compile(rb"\x28\xb5\x2f\xfd")),
)


def unpacked(data: bytes, limit: int) -> Iterator[tuple[str, bytes]]:
    """Each stream's format and as much as can be read of it, up to ``limit`` bytes."""
    view = memoryview(data)
    if bare := _inflate_whole(view, limit):
        yield "deflate", bare
    for name, header in _DEFLATE_HEADERS:
        for match in header.finditer(data):
            yield name, _inflate(view[_deflate_start(name, match) :], limit)
    for name, header in _OTHER_HEADERS:
        for match in header.finditer(data):
            stream = view[match.start() :]
            yield name, _unzstd(stream, limit) if name == "zstd" else _unpack(name, stream, limit)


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


def _inflate(stream: memoryview, limit: int) -> bytes:
    inflater, output = zlib.decompressobj(-zlib.MAX_WBITS), bytearray()
    with suppress(zlib.error):
        for start in range(0, len(stream), _CHUNK):
            output += inflater.decompress(stream[start : start + _CHUNK], limit - len(output))
            if inflater.eof or len(output) >= limit:
                break
    return bytes(output)


def _inflate_whole(stream: memoryview, limit: int) -> bytes:
    """Bare deflate has no header to look for, so it counts only at the start, and if it ends properly."""
    inflater = zlib.decompressobj(-zlib.MAX_WBITS)
    with suppress(zlib.error):
        output = inflater.decompress(stream[:_CHUNK], limit)
        return output if inflater.eof else b""
    return b""


def _unpack(name: str, stream: memoryview, limit: int) -> bytes:
    unpacker = bz2.BZ2Decompressor() if name == "bzip2" else lzma.LZMADecompressor()
    output = bytearray()
    with suppress(OSError, lzma.LZMAError, MemoryError):
        for start in range(0, len(stream), _CHUNK):
            output += unpacker.decompress(stream[start : start + _CHUNK], limit - len(output))
            if unpacker.eof or len(output) >= limit:
                break
    return bytes(output)


def _unzstd(stream: memoryview, limit: int) -> bytes:
    import zstandard

    output = bytearray()
    with suppress(zstandard.ZstdError):
        for chunk in zstandard.ZstdDecompressor().read_to_iter(stream):
            output += chunk
            if len(output) >= limit:
                break
    return bytes(output)
