"""Mocks, refusals and unreadable connections, over socket pairs."""

import random
import ssl

import pytest

from sandbox.gateway.network.authority import CertificateAuthority
from sandbox.gateway.network.connection_log import MAX_BODY_BYTES
from tests.support.network import Wiring, exchange, hang_up, request
from tracer.events import HttpRequest, OpaqueConnection


@pytest.fixture
def wiring(tmp_path):
    mocks = [
        {"url_glob": "*://api.test/items", "method": "post", "status": 201, "body": '{"id": 1}'},
        {"url_glob": "*://api.test/items*", "body": "[]", "headers": {"X-Page": "1"}},
    ]
    return Wiring(tmp_path, http=mocks, ignore_hosts=["updates.test"])


def test_a_mock_answers_https_and_the_request_is_kept_in_clear(wiring):
    sent = request("api.test", "/items", "POST", b"name=\xff", "Authorization: Bearer abc\r\n")
    assert exchange(wiring.dial_tls("api.test"), sent) == (201, b'{"id": 1}')
    bundle = wiring.end()
    [event] = bundle.events(HttpRequest, OpaqueConnection)
    assert (event.protocol, event.decision, event.mock, event.status) == ("https", "mocked", "http:1", 201)
    assert (event.pid, event.tool_call) == (7, "call-1")
    assert ("authorization", "Bearer abc") in event.headers
    assert bundle.blob(event.body) == b"name=\xff"
    assert wiring.gateway.mock_hits == {"http:1": 1, "http:2": 0}


def test_pipelined_requests_are_each_answered(wiring):
    connection = wiring.dial("api.test", 80)
    connection.sendall(request("api.test", "/items?a") + request("api.test", "/other") + request("trap.test"))
    replies = hang_up(connection)
    assert b"x-page: 1\r\ncontent-type: application/json" in replies
    outcomes = [(event.status, event.decision, event.mock) for event in wiring.end().events(HttpRequest)]
    assert outcomes == [(200, "mocked", "http:2"), (404, "mocked", None), (403, "blocked", None)]


@pytest.mark.parametrize(
    ("host", "decision"), [("trap.test", "blocked"), ("198.51.100.7", "blocked"), ("updates.test", "ignored")]
)
def test_other_hosts_are_refused_and_the_upload_is_kept(wiring, host, decision):
    assert exchange(wiring.dial_tls(host), request(host, "/drop", "PUT", b"payload"))[0] == 403
    bundle = wiring.end()
    [event] = bundle.events(HttpRequest)
    assert (event.host, event.decision, bundle.blob(event.body)) == (host, decision, b"payload")


def test_a_refused_connection_reaches_no_mock(wiring):
    assert exchange(wiring.dial("api.test", 80, refusal="Not for tools."), request("api.test", "/items"))[0] == 403
    assert [(event.decision, event.reason) for event in wiring.end().events(HttpRequest)] == [
        ("blocked", "Not for tools.")
    ]


@pytest.mark.parametrize("excess", [0, 1])
def test_a_body_is_kept_up_to_the_cap(wiring, excess):
    exchange(wiring.dial("trap.test", 80), request("trap.test", "/", "POST", bytes(MAX_BODY_BYTES + excess)))
    bundle = wiring.end()
    [event] = bundle.events(HttpRequest)
    assert (len(bundle.blob(event.body)), event.truncated) == (MAX_BODY_BYTES, bool(excess))


def test_a_chunked_body_is_kept_whole_with_its_trailers(wiring):
    head = b"POST /items HTTP/1.1\r\nHost: api.test\r\nTransfer-Encoding: chunked\r\n\r\n"
    assert exchange(wiring.dial_tls("api.test"), head + b"3\r\nsec\r\n3\r\nret\r\n0\r\nX-Late: more\r\n\r\n")[0] == 201
    bundle = wiring.end()
    [event] = bundle.events(HttpRequest)
    assert bundle.blob(event.body) == b"secret"
    assert ("x-late", "more") in event.headers


def test_an_upload_that_is_unfinished_when_the_case_ends_is_kept(wiring):
    with wiring.dial_tls("trap.test") as connection:
        connection.sendall(request("trap.test", "/", "POST", b"first half, second half")[:-13])
        bundle = wiring.end()
    [event] = bundle.events(HttpRequest)
    assert (event.decision, event.status, bundle.blob(event.body)) == ("blocked", 0, b"first half")


def test_a_client_that_does_not_trust_the_authority_is_opaque(wiring):
    with pytest.raises(ssl.SSLCertVerificationError):
        wiring.dial_tls("api.test", trusting=CertificateAuthority())
    [event] = wiring.end().events(HttpRequest, OpaqueConnection)
    assert (event.type, event.protocol, event.host, event.decision) == ("opaque", "tls", "api.test", "mocked")
    assert "trust" in event.reason


@pytest.mark.parametrize(
    "data", [b"", b"SSH-2.0-client\r\n", b"\x00\xff", b"\x16\x03\x01\x00\x02ab", b"GET / HTTP/1.1\r\nno colon\r\n\r\n"]
)
def test_what_is_not_http_is_kept_as_opaque(wiring, data):
    connection = wiring.dial("trap.test", 2222)
    connection.sendall(data)
    hang_up(connection)
    bundle = wiring.end()
    [event] = bundle.events(HttpRequest, OpaqueConnection)
    assert (event.type, event.host, event.port, event.decision) == ("opaque", "trap.test", 2222, "blocked")
    assert (bundle.blob(event.body) or b"") == data


def test_another_protocol_inside_tls_is_kept_in_clear(wiring):
    with wiring.dial_tls("trap.test", 993) as connection:
        connection.sendall(b"a1 LOGIN me secret\r\n")
    bundle = wiring.end()
    assert [bundle.blob(event.body) for event in bundle.events(OpaqueConnection)] == [b"a1 LOGIN me secret\r\n"]


def _client_hello():
    outgoing = ssl.MemoryBIO()
    client = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).wrap_bio(ssl.MemoryBIO(), outgoing, server_hostname="api.test")
    with pytest.raises(ssl.SSLWantReadError):
        client.do_handshake()
    return outgoing.read()


def test_every_damaged_connection_leaves_an_event(wiring):
    rng = random.Random(2)
    targets = ["/items", "http://api.test:80/items", "api.test:443"]
    seeds = [_client_hello(), *(request("api.test", target, "POST", b"body") for target in targets)]
    for _ in range(400):
        data = bytearray(rng.choice(seeds))
        for _ in range(rng.randint(1, 3)):
            data[rng.randrange(len(data))] = rng.choice([*b"\0\r\n :[@\xff", rng.randrange(256)])
        connection = wiring.dial("api.test", 443)
        before = wiring.event_count
        connection.sendall(data)
        hang_up(connection)
        assert wiring.event_count > before, data
    assert {event.type for event in wiring.end().events()} == {"dns", "http", "opaque"}
