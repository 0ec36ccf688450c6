"""The packet sensor: copies every frame on ``lo`` to the host as pcap records. Decoding happens there, afterwards."""

import mmap
import socket
import struct
import threading
import time

from tracer import protocol
from tracer.protocol import MODEL_ADDRESS, SNAP_BYTES
from tracer.recorder import kernel
from tracer.recorder.event_buffer import EventBuffer

_LOOPBACK_SNAP_BYTES = 256

_SOL_PACKET, _RX_RING, _STATISTICS, _VERSION, _IGNORE_OUTGOING = 263, 5, 6, 10, 23
_TPACKET_V3 = 2
_SO_ATTACH_FILTER = 26
_ALL_PROTOCOLS = 3
# A ring, since a socket's own buffer cannot be made large enough inside a user namespace.
_BLOCK_BYTES, _BLOCKS, _FRAME_BYTES, _RETIRE_MS = 256 * 1024, 64, 2048, 30
_BLOCK = struct.Struct("8xIII")
_PACKET = struct.Struct("IIIII4xH")
_RECORD = struct.Struct("<IIII")

_BYTE, _HALF, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x30, 0x28, 0x15, 0x35, 0x06
_FIRST_CLIENT_PORT = 32768


def _snap_filter(whole_requests: bool) -> list[tuple[int, int, int, int]]:
    """TCP within 127/8 is the model's traffic or a local server's, and only its start is kept. DNS is kept whole.

    With ``whole_requests`` so is all that goes to a server's port, apart from the model's.
    """
    return [
        (_HALF, 0, 0, 12),
        (_IF_EQUAL, 0, 9, 0x0800),
        (_BYTE, 0, 0, 23),
        (_IF_EQUAL, 0, 7, socket.IPPROTO_TCP),
        (_BYTE, 0, 0, 30),
        (_IF_EQUAL, 0, 5, 127),
        (_HALF, 0, 0, 36),
        (_IF_EQUAL, 3, 0, 53),
        (_IF_EQUAL, 1, 0, MODEL_ADDRESS[1]),
        (_IF_AT_LEAST, 0, 1, _FIRST_CLIENT_PORT if whole_requests else 0),
        (_RETURN, 0, 0, _LOOPBACK_SNAP_BYTES),
        (_RETURN, 0, 0, SNAP_BYTES),
    ]


class Capture:
    """The packet sensor. Ready once it is made. ``drain`` may be called from any thread."""

    def __init__(
        self, channel: protocol.FrameWriter, events: EventBuffer, limit_bytes: int, whole_requests: bool
    ) -> None:
        self._channel = channel
        self._events = events
        self._room = limit_bytes
        self._block = self._taken = 0
        self._finished = False
        self._lock = threading.Lock()
        self._socket = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, 0)
        program, _memory = kernel.bpf_program(_snap_filter(whole_requests))
        self._socket.setsockopt(socket.SOL_SOCKET, _SO_ATTACH_FILTER, program)
        self._socket.setsockopt(_SOL_PACKET, _IGNORE_OUTGOING, 1)  # lo shows each frame going out and coming in
        self._socket.setsockopt(_SOL_PACKET, _VERSION, _TPACKET_V3)
        size = _BLOCK_BYTES * _BLOCKS
        ring = struct.pack("7I", _BLOCK_BYTES, _BLOCKS, _FRAME_BYTES, size // _FRAME_BYTES, _RETIRE_MS, 0, 0)
        self._socket.setsockopt(_SOL_PACKET, _RX_RING, ring)
        self._ring = mmap.mmap(self._socket.fileno(), size)
        self._ring.madvise(mmap.MADV_DONTFORK)
        self._socket.bind(("lo", _ALL_PROTOCOLS))

    def drain(self) -> None:
        with self._lock:
            for _ in range(0 if self._finished else _BLOCKS):
                start = self._block * _BLOCK_BYTES
                is_ours, count, offset = _BLOCK.unpack_from(self._ring, start)
                if not is_ours & 1:
                    return
                records = self._records(start + offset, count)
                self._ring[start + 8 : start + 12] = bytes(4)
                self._block = (self._block + 1) % _BLOCKS
                self._taken += count
                self._keep(records, count)

    def finish(self) -> None:
        seen, dropped, _ = struct.unpack("3I", self._socket.getsockopt(_SOL_PACKET, _STATISTICS, 12))
        deadline = time.monotonic() + 5
        while self._taken < seen - dropped and time.monotonic() < deadline:
            time.sleep(0.005)  # the kernel hands over a part-filled block only on its timer
            self.drain()
        with self._lock:  # the host is about to close its file
            self._finished = True
        if lost := max(dropped, seen - self._taken):
            self._events.lose("packets", "Packets came faster than they could be stored.", lost)

    def _records(self, position: int, count: int) -> bytes:
        ring, pieces = self._ring, []
        for _ in range(count):
            step, seconds, nanoseconds, kept, size, frame = _PACKET.unpack_from(ring, position)
            pieces.append(_RECORD.pack(seconds, nanoseconds // 1000, kept, size))
            pieces.append(ring[position + frame : position + frame + kept])
            position += step
        return b"".join(pieces)

    def _keep(self, records: bytes, count: int) -> None:
        self._room -= len(records)
        if self._room >= 0:
            self._channel.send(protocol.CAPTURE, payload=records)
        elif count:
            self._events.lose("packets", "The capture is full.", count)
            self._events.end_case("limit", "The case sent more packets than limits.capture_mb holds.")
