"""Finds the packets in a capture that were addressed to the outside.

Most captures hold only loopback traffic, so frames are sifted here by their raw bytes, and scapy is loaded only once
one of them needs decoding.
"""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from tracer.events import Packet
from tracer.pcap.frames import ACK, DNS_PORT, ICMP, ICMP6, SYN, TCP, UDP, is_inside, read_frames


def decode_capture(path: Path) -> Iterator[Packet]:
    """Each TCP SYN, datagram, ICMP echo or other packet for an outside address, and each DNS query for an outside name.

    ``time`` is in seconds since the epoch. Raises ``ValueError`` if the file is not a classic Ethernet pcap.
    """
    frames = (frame for frame in read_frames(path) if _may_matter(frame.ip))
    if first := next(frames, None):
        from tracer.pcap.dissect import outward_packets

        yield from outward_packets(chain([first], frames))


def _may_matter(ip: bytes) -> bool:
    """False only for frames that are plainly of no interest."""
    version = ip[0] >> 4 if ip else 0
    if version == 4 and len(ip) >= 20:
        protocol, destination, start = ip[9], ip[16:20], (ip[0] & 15) * 4
        if ip[6] & 0x3F or ip[7]:  # a fragment
            return True
    elif version == 6 and len(ip) >= 40:
        protocol, destination, start = ip[6], ip[24:40], 40
    else:
        return False
    if protocol in (ICMP, ICMP6):
        return not is_inside(destination) and ip[start : start + 1] in (b"\x08", b"\x80")
    if protocol not in (TCP, UDP) or int.from_bytes(ip[start + 2 : start + 4]) == DNS_PORT:
        return True
    if is_inside(destination):
        return False
    return protocol == UDP or len(ip) < start + 14 or ip[start + 13] & (SYN | ACK) == SYN
