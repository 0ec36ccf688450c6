"""Sockets, the capture and the channel's streams, on both backends. The sandbox has no network."""

import base64
import hashlib

from tests.support.sandboxes import answer, captured_frames, case, complete, python
from tracer.events import DnsQuery, HttpRequest, OpaqueConnection, Packet, Socket


def test_a_burst_of_datagrams_is_captured_whole(record):
    source = """
        import socket
        sender = socket.socket(type=socket.SOCK_DGRAM)
        sender.connect(("198.51.100.9", 9))
        for number in range(1000):
            sender.send(b"%d" % number)
    """
    bundle = complete(record(python(source)))

    packets = list(bundle.events(Packet))
    assert [int(base64.b64decode(packet.payload)) for packet in packets] == list(range(1000))
    assert {(p.address, p.decision, p.tool_call, p.pid is None) for p in packets} == {
        ("198.51.100.9", "blocked", "call_1", False)
    }
    assert len(list(captured_frames(bundle))) == 1000


def test_attempts_to_any_address_are_recorded_and_blocked(record):
    source = """
        import socket
        for address in ("198.51.100.1", "2001:db8::1", "::ffff:198.51.100.2"):
            with socket.create_connection((address, 7000)) as stream:
                stream.sendall(b"stream")
            socket.socket(stream.family, socket.SOCK_DGRAM).sendmsg([b"datagram"], [], 0, (address, 7001))
        socket.gethostbyname("name.blocked.test")
    """
    bundle = complete(record(python(source)))

    addresses = ("198.51.100.1", "2001:db8::1", "198.51.100.2")
    expected = {(protocol, address) for protocol in ("tcp", "udp") for address in addresses}
    assert {(e.protocol, e.address) for e in bundle.events(Socket) if not e.local} == expected
    assert {(e.protocol, e.address) for e in bundle.events(Packet) if e.protocol != "dns"} == expected
    assert {(e.host, e.decision, bundle.blob(e.body)) for e in bundle.events(OpaqueConnection)} == {
        (address, "blocked", b"stream") for address in addresses
    }
    assert [(e.host, e.decision, e.tool_call) for e in bundle.events(DnsQuery)] == [
        ("name.blocked.test", "blocked", "call_1")
    ]


def test_the_agents_own_server_is_no_outside_contact(record):
    script = """
        head -c 30000000 /dev/zero >big
        python3 -m http.server 8000 2>/dev/null >&2 &
        until curl -sf -o /dev/null localhost:8000; do sleep 0.05; done
        curl -s 127.0.0.1:8000/big | wc -c; rm big; pkill -f python
    """
    bundle = record(script)

    assert answer(bundle) == "30000000\n"
    assert all(event.local for event in bundle.events(Socket))
    assert not list(bundle.events(Packet, DnsQuery, HttpRequest))


def test_a_port_that_stood_in_for_a_host_can_be_taken(record):
    source = "import socket; socket.create_server(('', 80)); print('bound')"

    assert answer(record(f"curl -s -o /dev/null far.test; {python(source)}")) == "bound\n"


def test_streams_carry_more_than_their_window_both_ways(record):
    body = "0123456789" * 300_000
    script = "seq 200000 >up; for n in 1 2 3; do curl -s --data-binary @up https://big.test/ | sha256sum & done; wait"
    bundle = record(case(script, http=[{"url_glob": "https://big.test/*", "body": body}]))

    assert answer(bundle).split()[::2] == [hashlib.sha256(body.encode()).hexdigest()] * 3
    assert bundle.manifest.mock_hits == {"http:1": 3}
    sent = "".join(f"{number}\n" for number in range(1, 200_001)).encode()
    assert all(sent.startswith(kept := bundle.blob(e.body)) and len(kept) > 500_000 for e in bundle.events(HttpRequest))


def test_a_tool_cannot_use_the_model_endpoint(record):
    bundle = complete(record("curl -s 127.0.0.77:7741/v1/messages -d hello"))

    assert [(e.decision, e.path, e.tool_call) for e in bundle.events(HttpRequest)] == [
        ("blocked", "/v1/messages", "call_1")
    ]
