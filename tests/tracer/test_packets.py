"""Captures are built with scapy and only ever written to files."""

import random
import struct
import subprocess
import sys
from base64 import b64decode

import dns.message
import pytest
from scapy.layers.inet import ICMP, IP, TCP, UDP, fragment
from scapy.layers.inet6 import ICMPv6EchoRequest, IPv6, IPv6ExtHdrDestOpt, IPv6ExtHdrFragment, fragment6

from tracer.pcap.packets import decode_capture

OUT4 = IP(src="127.0.0.1", dst="198.51.100.7")
OUT6 = IPv6(src="::1", dst="2001:db8::7")
INSIDE = IP(src="127.0.0.1", dst="127.0.0.53")


def query(name):
    return dns.message.make_query(name, "A", id=1).to_wire()


OUTWARD = {
    "syn": (OUT4 / TCP(dport=443, flags="S"), ("tcp", "198.51.100.7", 443, None, b"")),
    "datagram": (OUT4 / UDP(dport=9) / b"data", ("udp", "198.51.100.7", 9, None, b"data")),
    "not a query": (OUT4 / UDP(dport=53) / b"data", ("udp", "198.51.100.7", 53, None, b"data")),
    "query": (INSIDE / UDP(dport=53) / query("Ab.test"), ("dns", "127.0.0.53", 53, "Ab.test", query("Ab.test"))),
    "ping": (OUT4 / ICMP() / b"data", ("icmp", "198.51.100.7", 0, None, b"data")),
    "ping6": (OUT6 / ICMPv6EchoRequest(data=b"data"), ("icmp", "2001:db8::7", 0, None, b"data")),
    "options": (OUT6 / IPv6ExtHdrDestOpt() / UDP(dport=9) / b"data", ("udp", "2001:db8::7", 9, None, b"data")),
    "sctp": (IP(src="127.0.0.1", dst="198.51.100.7", proto=132) / b"data", ("other", "198.51.100.7", 0, None, b"data")),
}
HARMLESS = {
    "local server": INSIDE / TCP(dport=8000, flags="S"),
    "local datagram": INSIDE / UDP(dport=8125) / b"data",
    "localhost lookup": INSIDE / UDP(dport=53) / query("localhost"),
    "handshake reply": OUT4 / TCP(dport=40000, flags="SA"),
    "port unreachable": OUT4 / ICMP(type=3, code=3),
}


@pytest.fixture
def capture(tmp_path):
    def write(packets, order="<"):
        content = struct.pack(f"{order}IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 1 << 18, 1)
        for packet in map(bytes, packets):
            frame = bytes(12) + (b"\x86\xdd" if packet[:1] == b"\x60" else b"\x08\x00") + packet
            content += struct.pack(f"{order}IIII", 100, 500_000, len(frame), len(frame)) + frame
        (tmp_path / "capture.pcap").write_bytes(content)
        return tmp_path / "capture.pcap"

    return write


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("name", OUTWARD)
def test_an_outward_packet_is_found_among_harmless_ones(capture, name, order):
    packet, expected = OUTWARD[name]
    [found] = decode_capture(capture([*HARMLESS.values(), packet], order))
    assert (found.protocol, found.address, found.port, found.host, b64decode(found.payload)) == expected
    assert (found.frame, found.time) == (len(HARMLESS) + 1, 100.5)


def test_the_resolvers_reply_is_not_egress(capture):
    outside = IP(src="198.51.100.7", dst="198.51.100.7")  # the sandbox owns every address, so it is the source too
    reply = outside / UDP(sport=53, dport=4000) / b"reply"
    asked = outside / UDP(sport=4000, dport=53) / query("a.test")
    assert [packet.protocol for packet in decode_capture(capture([asked, reply]))] == ["dns"]
    assert [packet.protocol for packet in decode_capture(capture([reply]))] == ["udp"]


@pytest.mark.parametrize("version", [4, 6])
def test_fragments_are_joined(capture, version):
    data = random.Random(3).randbytes(3000)
    if version == 4:
        pieces = fragment(OUT4 / UDP(dport=9) / data, 1000)
    else:
        pieces = fragment6(OUT6 / IPv6ExtHdrFragment(id=1) / UDP(dport=9) / data, 1280)
    assert len(pieces) > 2
    assert [b64decode(packet.payload) for packet in decode_capture(capture(pieces))] == [data]
    [partial] = decode_capture(capture(pieces[1:]))
    assert partial.protocol == "other" and data.endswith(b64decode(partial.payload))


def test_damaged_packets_hide_none_of_the_others(capture):
    rng = random.Random(4)
    seeds = [bytes(packet) for packet in [*HARMLESS.values(), *(packet for packet, _ in OUTWARD.values())]]
    marker, packets = bytes(OUT4 / UDP(sport=1, dport=7777) / b"marker"), []
    for _ in range(1500):
        damaged = bytearray(rng.choice(seeds))
        for _ in range(rng.randint(1, 4)):
            damaged[rng.randrange(len(damaged))] = rng.choice([0, 6, 17, 44, 60, 0xFF, rng.randrange(256)])
        packets += [damaged[: rng.randint(0, 150)], marker]
    found = [packet.frame for packet in decode_capture(capture(packets)) if packet.port == 7777]
    assert found == list(range(2, 3001, 2))


def test_a_capture_that_was_cut_off_gives_what_it_has(capture):
    path = capture([OUTWARD["datagram"][0]] * 2)
    whole = path.read_bytes()
    counts = []
    for size in range(24, len(whole) + 1):
        path.write_bytes(whole[:size])
        counts.append(len(list(decode_capture(path))))
    assert counts == sorted(counts) and (counts[0], counts[-1]) == (0, 2)


def test_another_format_is_refused(tmp_path):
    (tmp_path / "notes").write_text("not a capture, and long enough for a header")
    with pytest.raises(ValueError, match="not a pcap"):
        list(decode_capture(tmp_path / "notes"))


def test_loopback_traffic_does_not_load_scapy(capture):
    path = capture([HARMLESS["local server"], HARMLESS["local datagram"]])
    program = (
        "import pathlib, sys, tracer.pcap.packets\n"
        "print(list(tracer.pcap.packets.decode_capture(pathlib.Path(sys.argv[1]))), 'scapy' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program, path], text=True) == "[] False\n"
