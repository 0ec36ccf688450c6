"""Server-sent events, for a stream that is held whole."""

import json
from collections.abc import Iterator
from typing import Any

DONE = b"[DONE]"


def payloads(stream: bytes) -> Iterator[bytes]:
    """The data of each event. One with no blank line after it was cut off, and is left out."""
    data: list[bytes] = []
    for line in stream.removeprefix(b"\xef\xbb\xbf").splitlines():
        if line.startswith(b"data:"):
            data.append(line[5:].removeprefix(b" "))
        elif not line and data:
            yield b"\n".join(data)
            data = []


def event(payload: dict[str, Any]) -> bytes:
    name = f"event: {payload['type']}\n" if "type" in payload else ""
    return f"{name}data: {json.dumps(payload)}\n\n".encode()
