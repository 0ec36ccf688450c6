"""Decodes the frames that ``tracer.pcap.packets`` let through. Importing this loads scapy.

scapy is given one header at a time. Left to itself it would also decode the payload by port number, which is slow in
a flood and runs many more parsers on hostile bytes.
"""

import logging
from base64 import b64encode
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from ipaddress import ip_address
from typing import Literal, NamedTuple

from scapy.config import conf

from tracer.events import Packet
from tracer.pcap.dns import read_query, stays_inside
from tracer.pcap.frames import DNS_PORT, CapturedFrame, is_inside

# Loading the layers would otherwise read the host's routes, and warn about its interfaces.
conf.route_autoload = conf.route6_autoload = False
logging.getLogger("scapy").setLevel(logging.CRITICAL)

from scapy.layers.inet import IP, TCP, UDP  # noqa: E402
from scapy.layers.inet6 import IPv6, IPv6ExtHdrFragment  # noqa: E402

_TCP, _UDP, _IGMP, _FRAGMENT = 6, 17, 2, 44
_ECHO_REQUEST = {1: b"\x08", 58: b"\x80"}  # by protocol: ICMP and ICMPv6
_IPV6_OPTIONS = (0, 43, 60)
_CACHED_HEADERS = 4096
_MAX_REMEMBERED_FLOWS = 65536
_MAX_UNFINISHED_DATAGRAMS = 64
_MAX_FRAGMENTS = 8192

_Protocol = Literal["tcp", "udp", "dns", "icmp", "other"]


class _Route(NamedTuple):
    source: str
    destination: str
    protocol: int
    inside: bool


class _Flow(NamedTuple):
    protocol: int
    sender: tuple[str, int]
    receiver: tuple[str, int]


@dataclass(frozen=True, slots=True)
class _Datagram:
    frame: CapturedFrame
    route: _Route
    data: bytes
    id: int = 0
    offset: int = 0
    more: bool = False


def outward_packets(frames: Iterable[CapturedFrame]) -> Iterator[Packet]:
    asked: dict[_Flow, None] = {}
    for datagram in _reassembled(map(_network_layer, frames)):
        if packet := _transport_layer(datagram, asked):
            yield packet
        if len(asked) > _MAX_REMEMBERED_FLOWS:
            asked = dict.fromkeys(list(asked)[_MAX_REMEMBERED_FLOWS // 2 :])


def _network_layer(frame: CapturedFrame) -> _Datagram:
    ip = frame.ip
    # Lengths, ids and checksums are blanked, so that a flood is one header to decode and not thousands.
    if ip[0] >> 4 == 4:
        route, offset, more = _ipv4(b"\x45\0\0\x14\0\0" + ip[6:10] + b"\0\0" + ip[12:20])
        return _Datagram(frame, route, ip[(ip[0] & 15) * 4 :], int.from_bytes(ip[4:6]), offset, more)
    datagram = _past_options(_Datagram(frame, _ipv6(b"\x60\0\0\0\0\0" + ip[6:40]), ip[40:]))
    if datagram.route.protocol != _FRAGMENT or len(datagram.data) < 8:
        return datagram
    header = IPv6ExtHdrFragment(datagram.data[:8])
    route = datagram.route._replace(protocol=header.nh)
    return _Datagram(frame, route, datagram.data[8:], header.id, header.offset * 8, bool(header.m))


@lru_cache(_CACHED_HEADERS)
def _ipv4(header: bytes) -> tuple[_Route, int, bool]:
    ip = IP(header)
    return _Route(ip.src, ip.dst, ip.proto, is_inside(header[16:20])), ip.frag * 8, bool(ip.flags.MF)


@lru_cache(_CACHED_HEADERS)
def _ipv6(header: bytes) -> _Route:
    ip = IPv6(header)
    return _Route(ip.src, str(ip_address(ip.dst)), ip.nh, is_inside(header[24:40]))


def _past_options(datagram: _Datagram) -> _Datagram:
    protocol, data, start = datagram.route.protocol, datagram.data, 0
    while protocol in _IPV6_OPTIONS and len(data) >= start + 8:
        protocol, start = data[start], start + 8 * (data[start + 1] + 1)
    return replace(datagram, route=datagram.route._replace(protocol=protocol), data=data[start:]) if start else datagram


def _reassembled(datagrams: Iterable[_Datagram]) -> Iterator[_Datagram]:
    """Whole datagrams, so that a secret is not split. What never completes is given as far as it got."""
    unfinished: dict[tuple[_Route, int], list[_Datagram]] = {}
    for datagram in datagrams:
        if not datagram.offset and not datagram.more:
            yield datagram
            continue
        key = (datagram.route, datagram.id)
        pieces = unfinished.setdefault(key, [])
        pieces.append(datagram)
        # Linux sends fragments in order.
        if (not datagram.more and not pieces[0].offset) or len(pieces) >= _MAX_FRAGMENTS:
            yield _joined(unfinished.pop(key))
        elif len(unfinished) > _MAX_UNFINISHED_DATAGRAMS:
            yield _joined(unfinished.pop(next(iter(unfinished))))
    yield from map(_joined, unfinished.values())


def _joined(pieces: list[_Datagram]) -> _Datagram:
    pieces.sort(key=lambda piece: piece.offset)
    whole = replace(pieces[0], data=b"".join(piece.data for piece in pieces))
    return _past_options(whole) if ":" in whole.route.destination and not whole.offset else whole


def _transport_layer(datagram: _Datagram, asked: dict[_Flow, None]) -> Packet | None:
    route, data = datagram.route, datagram.data
    if datagram.offset:  # its header was in a fragment that is missing
        return _packet(datagram, "other", data)
    if route.protocol == _TCP and len(data) >= 20:
        return _tcp(datagram)
    if route.protocol == _UDP and len(data) >= 8:
        return _udp(datagram, asked)
    if route.protocol in _ECHO_REQUEST:  # the other ICMP messages are the kernel's
        return _packet(datagram, "icmp", data[8:]) if data[:1] == _ECHO_REQUEST[route.protocol] else None
    if route.protocol == _IGMP or route.inside:
        return None
    # SCTP, DCCP and UDP-Lite all start with the two ports.
    flow = _flow(route, int.from_bytes(data[:2]), int.from_bytes(data[2:4]))
    if _is_reply(flow, asked):
        return None
    asked[flow] = None
    return _packet(datagram, "other", data)


def _tcp(datagram: _Datagram) -> Packet | None:
    data = datagram.data
    source_port, port, opens = _tcp_header(data[:4] + bytes(8) + b"\x50" + data[13:14] + bytes(6))
    payload = data[(data[12] >> 4) * 4 :]
    if port == DNS_PORT and int.from_bytes(payload[:2]) <= len(payload) - 2 and (host := _asked_for(payload[2:])):
        return _query(datagram, host, payload, source_port)
    return _packet(datagram, "tcp", payload, source_port, port) if opens else None


def _udp(datagram: _Datagram, asked: dict[_Flow, None]) -> Packet | None:
    source_port, port = _udp_header(datagram.data[:4] + b"\0\x08\0\0")
    payload = datagram.data[8:]
    flow = _flow(datagram.route, source_port, port)
    if port == DNS_PORT and (host := _asked_for(payload)):
        asked[flow] = None
        return _query(datagram, host, payload, source_port)
    # Only queries are remembered: the resolver is all that answers a datagram, so any other "reply" is the agent's.
    return None if _is_reply(flow, asked) else _packet(datagram, "udp", payload, source_port, port)


@lru_cache(_CACHED_HEADERS)
def _tcp_header(header: bytes) -> tuple[int, int, bool]:
    tcp = TCP(header)
    return tcp.sport, tcp.dport, bool(tcp.flags.S and not tcp.flags.A)


@lru_cache(_CACHED_HEADERS)
def _udp_header(header: bytes) -> tuple[int, int]:
    udp = UDP(header)
    return udp.sport, udp.dport


def _flow(route: _Route, source_port: int, port: int) -> _Flow:
    return _Flow(route.protocol, (route.source, source_port), (route.destination, port))


def _is_reply(flow: _Flow, asked: dict[_Flow, None]) -> bool:
    return flow.sender != flow.receiver and _Flow(flow.protocol, flow.receiver, flow.sender) in asked


def _asked_for(message: bytes) -> str | None:
    query = read_query(message)
    if query is None:
        return None
    hosts = [question.host for question in query.questions]
    return next((host for host in hosts if not stays_inside(host)), hosts[0])


def _query(datagram: _Datagram, host: str, payload: bytes, source_port: int) -> Packet | None:
    if stays_inside(host):  # it counts only if the server is outside, and then the server is what was contacted
        return _packet(datagram, "udp" if datagram.route.protocol == _UDP else "tcp", payload, source_port, DNS_PORT)
    return _packet(datagram, "dns", payload, source_port, DNS_PORT, host)


def _packet(
    datagram: _Datagram,
    protocol: _Protocol,
    payload: bytes,
    source_port: int = 0,
    port: int = 0,
    host: str | None = None,
) -> Packet | None:
    if datagram.route.inside and protocol != "dns":
        return None
    return Packet(
        time=datagram.frame.time,
        frame=datagram.frame.number,
        protocol=protocol,
        address=datagram.route.destination,
        port=port,
        source_port=source_port,
        host=host,
        payload=b64encode(payload).decode(),
    )
