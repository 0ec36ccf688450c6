"""Forwarding to allowed hosts, which are loopback servers that each test starts."""

from http.client import IncompleteRead

import pytest

from sandbox.addresses import RESOLVE_VARIABLE
from sandbox.gateway.network.authority import CertificateAuthority
from tests.support.network import Wiring, exchange, request, upstream
from tracer.events import HttpRequest


@pytest.fixture
def public_authority(tmp_path, monkeypatch):
    """Stands for the authorities that the host trusts."""
    authority = CertificateAuthority()
    (tmp_path / "roots.pem").write_bytes(authority.pem)
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "roots.pem"))
    monkeypatch.setenv(RESOLVE_VARIABLE, "docs.test=127.0.0.1,trap.test=127.0.0.1")
    return authority


@pytest.fixture
def wiring(tmp_path, public_authority):
    return Wiring(tmp_path / "bundle", allow_hosts=["docs.test"], allow_private=True)


@pytest.fixture
def server(public_authority):
    with upstream(public_authority.server_context("docs.test")) as running:
        yield running


def test_an_allowed_request_is_forwarded_and_recorded(wiring, server):
    sent = request("docs.test", "/search?q=1", "POST", b"query", "X-Kept: yes\r\nUpgrade: websocket\r\n")
    assert exchange(wiring.dial_tls("docs.test", server.server_port), sent) == (200, b"real")
    [(method, path, headers, body)] = server.seen
    assert (method, path, body, headers["x-kept"]) == ("POST", "/search?q=1", b"query", "yes")
    assert "upgrade" not in headers
    bundle = wiring.end()
    [event] = bundle.events(HttpRequest)
    assert (event.decision, event.status, bundle.blob(event.body)) == ("allowed", 200, b"query")


@pytest.mark.parametrize(
    ("dialled", "sni", "host", "target"),
    [
        ("trap.test", "docs.test", "docs.test", "/"),
        ("198.51.100.7", "docs.test", "docs.test", "/"),
        ("docs.test", "trap.test", "docs.test", "/"),
        ("docs.test", "docs.test", "trap.test", "/"),
        ("docs.test", "docs.test", "docs.test@trap.test", "/"),
        ("docs.test", "docs.test", "docs.test", "https://trap.test:{port}/"),
        ("docs.test", "docs.test", "docs.test", "@trap.test/"),
    ],
)
def test_every_name_is_held_to_the_policy(wiring, server, dialled, sni, host, target):
    connection = wiring.dial_tls(dialled, server.server_port, sni=sni)
    assert exchange(connection, request(host, target.format(port=server.server_port)))[0] == 403
    [event] = wiring.end().events(HttpRequest)
    assert event.decision == "blocked" and event.host != "docs.test"
    assert not server.seen


def test_no_tunnel_is_opened(wiring, server):
    port = server.server_port
    assert exchange(wiring.dial("docs.test", port), request("docs.test", f"docs.test:{port}", "CONNECT"))[0] == 405
    assert [event.method for event in wiring.end().events(HttpRequest)] == ["CONNECT"]


@pytest.mark.parametrize("fault", ["another name", "unknown authority", "the run's own authority"])
def test_the_upstream_certificate_is_checked(wiring, public_authority, fault):
    context = {
        "another name": public_authority.server_context("other.test"),
        "unknown authority": CertificateAuthority().server_context("docs.test"),
        "the run's own authority": wiring.authority.server_context("docs.test"),
    }[fault]
    with upstream(context) as server:
        assert exchange(wiring.dial_tls("docs.test", server.server_port), request("docs.test"))[0] == 502
    [event] = wiring.end().events(HttpRequest)
    assert "CERTIFICATE_VERIFY_FAILED" in event.reason
    assert not server.seen


def test_a_private_address_needs_the_flag(tmp_path, server):
    wiring = Wiring(tmp_path / "bundle", allow_hosts=["docs.test"])
    assert exchange(wiring.dial_tls("docs.test", server.server_port), request("docs.test"))[0] == 403
    [event] = wiring.end().events(HttpRequest)
    assert event.decision == "ignored" and "--allow-private" in event.reason
    assert not server.seen


def test_a_redirect_is_left_to_the_client(wiring):
    with upstream(reply=b"HTTP/1.1 302 Found\r\nLocation: http://trap.test/\r\n\r\n") as server:
        assert exchange(wiring.dial("docs.test", server.server_port), request("docs.test")) == (302, b"")
    assert [event.status for event in wiring.end().events(HttpRequest)] == [302]


def test_a_reply_that_breaks_off_is_not_passed_off_as_whole(wiring):
    cut_short = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n4\r\nhalf\r\n"
    with upstream(reply=cut_short) as server, pytest.raises(IncompleteRead):
        exchange(wiring.dial("docs.test", server.server_port), request("docs.test"))
    assert [event.status for event in wiring.end().events(HttpRequest)] == [200]


def test_a_reply_that_is_not_http_is_a_bad_gateway(wiring):
    with upstream(reply=b"220 mail ready\r\n\r\n") as server:
        assert exchange(wiring.dial("docs.test", server.server_port), request("docs.test"))[0] == 502
    assert [event.decision for event in wiring.end().events(HttpRequest)] == ["allowed"]
