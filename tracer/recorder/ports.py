"""Which TCP ports have a server, found without connecting to any."""

import socket
import struct
from collections.abc import Iterator
from contextlib import suppress
from itertools import takewhile

_LISTENING = "0A"


def is_served(address: str, port: int) -> bool:
    """Whether a connection to this IPv4 address of ours would be taken."""
    accepted = ("0.0.0.0", "::", address, f"::ffff:{address}")
    return any(found == port and bound in accepted for bound, found in _listeners())


def _listeners() -> Iterator[tuple[str, int]]:
    for family, table in ((socket.AF_INET, "tcp"), (socket.AF_INET6, "tcp6")):
        with suppress(FileNotFoundError), open(f"/proc/net/{table}", encoding="ascii") as lines:
            next(lines)
            # The kernel lists listeners first.
            for fields in takewhile(lambda fields: fields[3] == _LISTENING, map(str.split, lines)):
                digits, port = fields[1].split(":")
                words = [int(digits[start : start + 8], 16) for start in range(0, len(digits), 8)]
                yield socket.inet_ntop(family, struct.pack(f"{len(words)}I", *words)), int(port, 16)
