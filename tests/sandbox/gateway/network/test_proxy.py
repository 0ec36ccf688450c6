"""The network gateway behind a company's proxy, which here is a loopback server that answers for every host."""

import socketserver
import threading

import pytest

from sandbox.gateway.network.authority import CertificateAuthority
from tests.support.network import Wiring, exchange, request


@pytest.fixture
def tunnels(monkeypatch, tmp_path):
    """The head of each CONNECT request that the proxy got."""
    authority, heads = CertificateAuthority(), []

    class Proxy(socketserver.BaseRequestHandler):
        def handle(self):
            with self.request.makefile("rb") as reader:
                heads.append(b"".join(iter(reader.readline, b"\r\n")).decode())
            self.request.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            with authority.server_context("docs.test").wrap_socket(self.request, server_side=True) as tls:
                tls.recv(65536)
                tls.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 4\r\n\r\nreal")

    (tmp_path / "roots.pem").write_bytes(authority.pem)
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "roots.pem"))
    with socketserver.TCPServer(("127.0.0.1", 0), Proxy) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("https_proxy", f"http://me:p%40ss@127.0.0.1:{server.server_address[1]}")
        monkeypatch.setenv("no_proxy", "")
        yield heads
        server.shutdown()


def test_an_allowed_host_is_reached_through_the_proxy_and_no_other(tunnels, tmp_path):
    wiring = Wiring(tmp_path / "bundle", allow_hosts=["docs.test"], allow_private=True)
    assert exchange(wiring.dial_tls("docs.test"), request("docs.test")) == (200, b"real")
    assert exchange(wiring.dial_tls("other.test"), request("other.test"))[0] == 403
    wiring.end()
    (head,) = tunnels
    assert head.startswith("CONNECT docs.test:443 ") and "Basic bWU6cEBzcw==" in head


def test_the_proxy_is_no_way_round_the_address_guard(tunnels, tmp_path, monkeypatch):
    monkeypatch.setattr("socket.getaddrinfo", lambda *_, **__: [(0, 0, 0, "", ("127.0.0.1", 443))])
    wiring = Wiring(tmp_path / "bundle", allow_hosts=["docs.test"])
    status, _ = exchange(wiring.dial_tls("docs.test"), request("docs.test"))
    wiring.end()
    assert (status, tunnels) == (403, [])
