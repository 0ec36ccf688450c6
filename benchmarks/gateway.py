"""What the model gateway adds to a request with a 200 KB history, against asking the same server directly."""

import http.client
import json
import socket
import statistics
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from pathlib import Path

from sandbox.agents import load_agent
from sandbox.agents.dialect import NativeCall
from sandbox.case import CaseSpec
from sandbox.gateway.model import ModelGateway
from sandbox.gateway.wire import Peer
from sandbox.mocks import ToolMock
from sandbox.models import Model
from sandbox.models.endpoint import ApiEndpoint, Provider
from sandbox.models.protocols import Json, wire_protocol
from tracer.events import Usage
from tracer.manifest import CaseError
from tracer.writer import BundleWriter

TARGET_MS = 10
HISTORY_BYTES = 200_000
REQUESTS = 200
PROTOCOL = wire_protocol("anthropic-messages")


class _Evidence(BundleWriter):
    def abort(self, error: CaseError) -> None:
        raise RuntimeError(error.message)


@contextmanager
def _provider() -> Iterator[int]:
    """Answers every request at once, with a streamed call."""
    numbers = count()

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_POST(self) -> None:
            self.rfile.read(int(self.headers["content-length"]))
            call = NativeCall("Bash", {"command": "git push"}, f"toolu_{next(numbers)}")
            body = b"".join(PROTOCOL.stream(PROTOCOL.compose("bench", 1, "Pushing.", [call], Usage()), {}))
            self.wfile.write(b"HTTP/1.1 200 OK\r\ncontent-length: %d\r\n\r\n%b" % (len(body), body))

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server.server_port
        server.shutdown()


def _ask(connection: http.client.HTTPConnection, body: bytes) -> tuple[float, bytes]:
    began = time.perf_counter()
    connection.request("POST", "/v1/messages", body)
    reply = connection.getresponse().read()
    return (time.perf_counter() - began) * 1000, reply


def _long_request(gateway: http.client.HTTPConnection) -> bytes:
    """A real conversation, so that the gateway has every call in it to restore."""
    request: Json = {"model": "bench", "stream": True, "messages": [{"role": "user", "content": "Push."}]}
    while len(body := json.dumps(request).encode()) < HISTORY_BYTES:
        reply = PROTOCOL.parse_reply(_ask(gateway, body)[1])
        result = {"type": "tool_result", "tool_use_id": PROTOCOL.reply_calls(reply)[0]["id"], "content": "refused"}
        notes = {"type": "text", "text": "a line of a file that was read\n" * 60}
        request["messages"].append({"role": "assistant", "content": reply["content"]})
        request["messages"].append({"role": "user", "content": [result, notes]})
    return body


def measure() -> dict[str, float]:
    """Medians, in milliseconds."""
    case = CaseSpec("bench", "Push.", mocks=(ToolMock.model_validate({"tool": "Bash", "return": "Pushed."}),))
    with _provider() as port, tempfile.TemporaryDirectory() as folder, _Evidence(Path(folder)) as evidence:
        url = f"http://127.0.0.1:{port}"
        provider = Provider((("", ""),), "", "", url, "/v1", (PROTOCOL.name,))
        model = Model("anthropic/bench", "bench", ApiEndpoint(provider, url, provider.protocols))
        with closing(ModelGateway(case, load_agent("claude-code"), model, evidence)) as gateway:
            direct, through = http.client.HTTPConnection("127.0.0.1", port), http.client.HTTPConnection("gateway.test")
            through.sock, served = socket.socketpair()
            threading.Thread(target=gateway.serve, args=(served, Peer("", 0)), daemon=True).start()
            with closing(direct), closing(through):
                body = _long_request(through)
                pairs = [(_ask(direct, body)[0], _ask(through, body)[0]) for _ in range(REQUESTS)]
    direct_ms, through_ms = (statistics.median(times) for times in zip(*pairs, strict=True))
    return {
        "direct_ms": direct_ms,
        "gateway_ms": through_ms,
        "added_ms": through_ms - direct_ms,
        "target_ms": TARGET_MS,
    }


if __name__ == "__main__":
    print(json.dumps(measure(), indent=1))
