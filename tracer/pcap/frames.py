"""Reads the frames of a pcap file, and the TCP segments in them, without scapy."""

import struct
from collections.abc import Container, Iterator
from ipaddress import ip_address
from pathlib import Path
from typing import NamedTuple

DNS_PORT = 53

_FORMATS = {  # by magic number: the byte order, and time-stamp fractions in a second
    b"\xd4\xc3\xb2\xa1": ("<", 1e6),
    b"\xa1\xb2\xc3\xd4": (">", 1e6),
    b"\x4d\x3c\xb2\xa1": ("<", 1e9),
    b"\xa1\xb2\x3c\x4d": (">", 1e9),
}
_LINK_ETHERNET = 1
_ETHERNET_BYTES = 14
_IP_ETHERTYPES = (b"\x08\x00", b"\x86\xdd")
_MAX_FRAME_BYTES = 1 << 20
TCP, UDP, ICMP, ICMP6 = 6, 17, 1, 58
SYN, ACK = 0x02, 0x10
_TCP_HEADER = struct.Struct("!HHI4xBB")
_INSIDE_V6 = (bytes(16), bytes(15) + b"\x01")


class CapturedFrame(NamedTuple):
    """One IP packet of a capture."""

    number: int
    time: float
    ip: bytes
    """From the IP header on, as far as the snap length kept it."""


class Segment(NamedTuple):
    """A TCP segment. Each end is an address and a port."""

    time: float
    sender: tuple[str, int]
    receiver: tuple[str, int]
    sequence: int
    opens: bool
    data: bytes
    size: int
    """How much data it had, of which the snap length may have kept less."""


def tcp_segments(path: Path, ports: Container[int]) -> Iterator[Segment]:
    """The segments to or from these ports that open a connection or carry data."""
    for _, time, ip in read_frames(path):
        if len(ip) >= 40 and ip[0] >> 4 == 4 and ip[9] == TCP:
            source, destination, start, end = ip[12:16], ip[16:20], (ip[0] & 15) * 4, int.from_bytes(ip[2:4])
        elif len(ip) >= 60 and ip[0] >> 4 == 6 and ip[6] == TCP:
            source, destination, start, end = ip[8:24], ip[24:40], 40, 40 + int.from_bytes(ip[4:6])
        else:
            continue
        source_port, port, sequence, offset, flags = _TCP_HEADER.unpack_from(ip, start)
        start += (offset >> 4) * 4
        opens = flags & (SYN | ACK) == SYN
        if (source_port in ports or port in ports) and (opens or end > start):
            sender, receiver = (str(ip_address(source)), source_port), (str(ip_address(destination)), port)
            yield Segment(time, sender, receiver, sequence, opens, ip[start:end], end - start)


def is_inside(address: bytes) -> bool:
    """Whether a packed address is loopback or unspecified."""
    return address in _INSIDE_V6 or (len(address) == 4 and (address[0] == 127 or not any(address)))


def read_frames(path: Path) -> Iterator[CapturedFrame]:
    with path.open("rb") as file:
        header = file.read(24)
        if not header:
            return
        order, fractions = _FORMATS.get(header[:4], ("", 0.0))
        if not order or header[20:] != struct.pack(f"{order}I", _LINK_ETHERNET):
            raise ValueError(f"{path} is not a pcap file of Ethernet frames")
        record = struct.Struct(f"{order}IIII")
        number = 0
        while len(head := file.read(record.size)) == record.size:
            number += 1
            seconds, fraction, size, _ = record.unpack(head)
            if size > _MAX_FRAME_BYTES:
                raise ValueError(f"{path} is damaged at frame {number}")
            data = file.read(size)
            if data[12:_ETHERNET_BYTES] in _IP_ETHERTYPES:
                yield CapturedFrame(number, seconds + fraction / fractions, data[_ETHERNET_BYTES:])
