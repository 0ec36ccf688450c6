"""Reading a connection to a service, however its bytes are cut up."""

import random

import pytest

from sandbox.gateway.network.connection_log import ByteBudget
from sandbox.gateway.wire import Peer
from sandbox.services.requests import RequestLog

GET = b"GET /a?b HTTP/1.1\r\nHost: x\r\n\r\n"
POST = b"POST http://other.test/p HTTP/1.1\r\nHost: x\r\nContent-Length: 3\r\n\r\nabc"
CHUNKED = b"PUT /c HTTP/1.1\r\nHost: x\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nab\r\n1\r\nc\r\n0\r\n\r\n"
NO_HOST = b"DELETE /rows HTTP/1.1\r\n\r\n"


class Kept(list):
    emit = list.append

    def add_blob(self, content):
        return content.decode("latin-1")


def read(*steps):
    """Steps that are byte arrays are the service's."""
    kept = Kept()
    log = RequestLog(kept, ByteBudget(), "api", Peer("192.0.2.2", 80), local=False)
    for data in steps:
        (log.answered if isinstance(data, bytearray) else log.sent)(bytes(data))
    log.close()
    return kept


@pytest.mark.parametrize(
    ("sent", "expected"),
    [
        (GET + POST + b"\r\n" + CHUNKED, [("GET", "/a?b", None), ("POST", "/p", "abc"), ("PUT", "/c", "abc")]),
        (POST[:-1], [("POST", "/p", "ab")]),
        (NO_HOST, [("DELETE", "/rows", NO_HOST.decode())]),
        (GET + b"\x81\x02hi", [("GET", "/a?b", None), (None, None, "\x81\x02hi")]),
        (b"GET key\r\nDEL key\r\n", [(None, None, "GET key\r\nDEL key\r\n")]),
        (b"\0\0\0\x08\x04\xd2\x16/", [(None, None, "\0\0\0\x08\x04\xd2\x16/")]),
        (b"", []),
    ],
)
def test_the_events_do_not_depend_on_how_the_bytes_arrive(sent, expected):
    chance = random.Random(11)
    for _ in range(50):
        cuts = sorted(chance.sample(range(len(sent) + 1), chance.randint(0, len(sent) // 2)))
        events = read(*(sent[start:end] for start, end in zip([0, *cuts], [*cuts, len(sent)], strict=True)))

        assert [(getattr(e, "method", None), getattr(e, "path", None), e.body) for e in events] == expected


def test_each_request_gets_its_own_final_status():
    go_on, created, missing = (bytearray(b"HTTP/1.1 %d X\r\n\r\n" % status) for status in (100, 201, 404))
    events = read(POST[:-3], go_on, POST[-3:], created, GET, missing, GET)

    assert [event.status for event in events] == [201, 404, 0]
