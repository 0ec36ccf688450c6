"""Seeded fuzzing of the channel."""

import random
import socket
import struct
import threading
from contextlib import closing

import pytest

from sandbox.backends.base import SandboxFailed
from sandbox.backends.docker.attach import Attachment
from sandbox.session.client import RecorderClient
from tracer import events, protocol


def in_pieces(generator, data):
    while data:
        cut = generator.choice([1, 2, 9, 100, 5000])
        yield data[:cut]
        data = data[cut:]


def some_frames(generator):
    sizes = [0, 1, 8, 9, 300, 7000]
    sent = [
        (generator.randint(1, 14), generator.getrandbits(32), generator.randbytes(generator.choice(sizes)))
        for _ in range(30)
    ]
    wire = bytearray()
    for frame in sent:
        protocol.FrameWriter(wire.extend).send(*frame)
    return sent, bytes(wire)


def as_docker_sends(stream, data):
    return struct.pack("!B3xI", stream, len(data)) + data


@pytest.mark.parametrize("seed", range(20))
def test_frames_survive_any_cut_and_dockers_own_framing(seed):
    generator = random.Random(seed)
    sent, wire = some_frames(generator)
    ours, daemon = socket.socketpair()

    def deliver():
        mixed = b"".join(as_docker_sends(1, piece) + as_docker_sends(2, b"e") for piece in in_pieces(generator, wire))
        with daemon:
            for piece in in_pieces(generator, mixed):
                daemon.sendall(piece)

    threading.Thread(target=deliver).start()
    reader = protocol.FrameReader()
    with closing(Attachment(ours)) as attachment:
        assert [frame for data in iter(attachment.read, b"") for frame in reader.feed(data)] == sent
        assert set(attachment.stderr()) == {"e"}


@pytest.mark.parametrize("seed", range(40))
def test_a_damaged_channel_is_a_sandbox_failure(seed):
    generator = random.Random(seed)
    wire = bytearray(some_frames(generator)[1] if seed % 2 else generator.randbytes(200))
    if seed % 4 == 3:
        wire[:0] = struct.pack("!BII", protocol.REPLY, 0, 3) + generator.choice(
            [b"[]\n", b"{}\n", b"1\n\n", b"\xff\0\0"]
        )
    ours, recorder = socket.socketpair()
    with recorder, closing(Attachment(ours)) as attachment:
        recorder.sendall(as_docker_sends(1, wire))
        recorder.shutdown(socket.SHUT_WR)
        with closing(RecorderClient(attachment)) as client, pytest.raises(SandboxFailed):
            client.request(protocol.Supervise())


@pytest.mark.parametrize("seed", range(10))
def test_a_message_comes_back_as_it_was_sent(seed):
    generator = random.Random(seed)
    names = ["dict", "bytes", "Done", "a\nb", "\udcff", ""]  # the encoding's own tags, and awkward text
    files = {name: generator.randbytes(generator.choice([0, 1, 300])) for name in generator.sample(names, 4)}
    payload = protocol.encode_message(protocol.FileContents(files=files))
    assert protocol.decode_message(payload, protocol.FileContents).files == files
    with pytest.raises(protocol.FrameError, match="not a Done"):
        protocol.decode_message(payload, protocol.Done)


def test_a_message_with_other_fields_is_refused():
    with pytest.raises(protocol.FrameError, match="not a message"):
        protocol.decode_message(b'{"SwitchUser":{"name":"root"}}\n', protocol.SwitchUser)


def test_raw_events_have_only_the_fields_of_stored_events_and_the_hosts_own():
    stored = {name for model in events.Event.__subclasses__() for name in model.model_fields}
    assert protocol.RawEvent.__annotations__.keys() - stored == {"services", "call_id", "epoch_s"}
