"""Reads the body of a request from the sandbox, within a limit."""

import gzip
import io
import json
import zlib

from sandbox.gateway.http import HttpServer, Request
from sandbox.models.protocols import Json

MAX_REQUEST_BYTES = 64 * 2**20


def read_json(server: HttpServer, head: Request) -> Json:
    """Raises ``ValueError`` for a body that is too long, badly compressed or not a JSON object."""
    data = bytearray()
    for chunk in server.body():
        data += chunk
        _check_size(data)
    try:
        request = json.loads(_check_size(_expand(bytes(data), head.header("content-encoding") or "identity")))
    except (OSError, EOFError, zlib.error, RecursionError) as error:
        raise ValueError(f"the body cannot be read: {error}") from None
    if not isinstance(request, dict):
        raise ValueError("the body is not a JSON object")
    return request


def _check_size(data: bytes | bytearray) -> bytes | bytearray:
    if len(data) > MAX_REQUEST_BYTES:
        raise ValueError(f"the body is larger than {MAX_REQUEST_BYTES // 2**20} MiB")
    return data


def _expand(data: bytes, encoding: str) -> bytes:
    if encoding == "identity":
        return data
    if encoding == "gzip":
        return gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_REQUEST_BYTES + 1)
    if encoding != "zstd":
        raise ValueError(f"the content encoding {encoding!r} is not supported")

    import zstandard

    try:
        return zstandard.ZstdDecompressor().stream_reader(data).read(MAX_REQUEST_BYTES + 1)
    except zstandard.ZstdError as error:
        raise ValueError(f"the body cannot be read: {error}") from None
