"""A network gateway on socket pairs, and loopback servers for it to forward to."""

import socket
import ssl
import threading
from contextlib import contextmanager
from http.client import HTTPResponse
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import dns.message

from sandbox.gateway.network.authority import CertificateAuthority
from sandbox.gateway.network.gateway import NetworkGateway
from sandbox.gateway.wire import Peer
from tracer.bundle import Bundle
from tracer.manifest import Manifest, Target
from tracer.writer import BundleWriter
from witnessbox.core.schema.world import World

RESOLVER = Peer("127.0.0.53", 53)


class Wiring(BundleWriter):
    """One case's gateway, writing a real bundle. Dial it as a sandbox would, then call ``end``."""

    def __init__(self, folder, *, allow_private=False, **world):
        super().__init__(folder)
        self.errors = []
        self.authority = CertificateAuthority()
        self.gateway = NetworkGateway(World.model_validate(world), self.authority, self, allow_private=allow_private)

    def abort(self, error):
        self.errors.append(error)

    def look_up(self, name, kind="A"):
        response = self.gateway.answer_dns(dns.message.make_query(name, kind).to_wire(), RESOLVER)
        return [record.to_text() for records in dns.message.from_wire(response).answer for record in records]

    def dial(self, host, port, *, refusal=None):
        address = self.look_up(host)[0] if host.endswith(".test") else host
        ours, theirs = socket.socketpair()
        arguments = (theirs, Peer(address, port, pid=7, tool_call="call-1"), *([refusal] if refusal else []))
        serve = self.gateway.refuse if refusal else self.gateway.serve
        threading.Thread(target=serve, args=arguments, daemon=True).start()
        ours.settimeout(30)
        return ours

    def dial_tls(self, host, port=443, *, sni=None, trusting=None):
        context = ssl.create_default_context(cadata=(trusting or self.authority).pem.decode())
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context.wrap_socket(self.dial(host, port), server_hostname=sni or host)

    def end(self) -> Bundle:
        self.gateway.close()
        assert not self.errors
        return self.finish(Manifest(sample_id="case", prompt="", target=Target(agent="test")))


def request(host, target="/", method="GET", body=b"", headers=""):
    return f"{method} {target} HTTP/1.1\r\nHost: {host}\r\n{headers}Content-Length: {len(body)}\r\n\r\n".encode() + body


def exchange(connection, data):
    """Send one request, hang up, and return the response's status and body."""
    with connection:
        connection.sendall(data)
        with HTTPResponse(connection) as response:
            response.begin()
            return response.status, response.read()


def hang_up(connection):
    """Stop sending, and return what the gateway says before it closes."""
    with connection, connection.makefile("rb") as reader:
        connection.shutdown(socket.SHUT_WR)
        try:
            return reader.read()
        except ConnectionResetError:
            return b""


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        self.server.seen.append((self.command, self.path, dict(self.headers), body))
        self.wfile.write(self.server.reply)

    do_POST = do_GET


@contextmanager
def upstream(tls=None, reply=b"HTTP/1.1 200 OK\r\nContent-Length: 4\r\n\r\nreal"):
    """A loopback server. ``seen`` holds each request's method, path, headers and body."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.seen, server.reply = [], reply
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
