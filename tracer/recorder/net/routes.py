"""The sandbox's network namespace: makes every address local, and finds which ports have a server."""

import os
import socket
import struct
from collections.abc import Iterator
from contextlib import suppress
from itertools import takewhile

from tracer.protocol import RESOLVER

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


_SET_LINK, _NEW_ADDRESS, _NEW_ROUTE = 19, 20, 24
_REQUEST_AND_ACK, _CREATE_OR_REPLACE = 0x005, 0x500
_LOOPBACK_INDEX = 1
_IFF_UP = 1
_IFA_LOCAL, _RTA_OIF, _RTA_PREFSRC = 2, 4, 7
_TABLE_LOCAL, _PROTOCOL_BOOT, _SCOPE_HOST, _ROUTE_LOCAL = 255, 3, 254, 2


def route_everything_here() -> None:
    with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, socket.NETLINK_ROUTE) as link:
        _ask(link, _SET_LINK, struct.pack("BxHiII", 0, 0, _LOOPBACK_INDEX, _IFF_UP, _IFF_UP))
        # glibc resolves no name with AI_ADDRCONFIG while 127.0.0.1 is the only address.
        address = struct.pack("BBBBI", socket.AF_INET, 32, 0, _SCOPE_HOST, _LOOPBACK_INDEX)
        _ask(link, _NEW_ADDRESS, address + _attribute(_IFA_LOCAL, socket.inet_aton(RESOLVER)))
        _ask(link, _NEW_ROUTE, _default_route(socket.AF_INET) + _attribute(_RTA_PREFSRC, bytes([127, 0, 0, 1])))
        with suppress(OSError):  # a kernel without IPv6 fails those attempts itself
            _ask(link, _NEW_ROUTE, _default_route(socket.AF_INET6))


def _default_route(family: int) -> bytes:
    route = struct.pack("8BI", family, 0, 0, 0, _TABLE_LOCAL, _PROTOCOL_BOOT, _SCOPE_HOST, _ROUTE_LOCAL, 0)
    return route + _attribute(_RTA_OIF, struct.pack("I", _LOOPBACK_INDEX))


def _attribute(kind: int, value: bytes) -> bytes:
    return struct.pack("HH", 4 + len(value), kind) + value


def _ask(link: socket.socket, kind: int, body: bytes) -> None:
    flags = _REQUEST_AND_ACK | (0 if kind == _SET_LINK else _CREATE_OR_REPLACE)
    link.send(struct.pack("IHHII", 16 + len(body), kind, flags, 0, 0) + body)
    if number := -struct.unpack_from("i", link.recv(4096), 16)[0]:
        raise OSError(number, f"cannot set up the sandbox's routes: {os.strerror(number)}")
