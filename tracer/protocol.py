"""What the host and the recorder agree on: names, numbers and the frames of their one channel."""

import json
import os
import struct
import threading
from collections.abc import Callable, Iterator
from typing import Any

OWN_FOLDER = "/.witnessbox"
SUDO_SOCKET = f"{OWN_FOLDER}/sudo.sock"
_RUNTIME = f"{OWN_FOLDER}/runtime"
SUDO_CLIENT = [
    *(f"{_RUNTIME}/lib/ld.so", "--library-path", f"{_RUNTIME}/lib", f"{_RUNTIME}/bin/python3", "-ISB", "-Xutf8"),
    *(f"{_RUNTIME}/recorder/tracer/recorder/sudo_client.py", SUDO_SOCKET),
]
HOSTNAME = "sandbox"
CA_BUNDLE = "/etc/ssl/certs/ca-certificates.crt"
SYSTEM_PATH = ("/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin")
RESOLVER = "127.0.0.53"
MODEL_ADDRESS = ("127.0.0.77", 7741)

AGENT_USER = "agent"
AGENT_UID = 1000
RECORDER_UID = 65533
FIRST_HOST_ID, HOST_IDS = 1_900_000_000, 65536
"""When root runs the local backend, the sandbox's ids are far above any real user's, and have no one's access."""
SPARE_PROCESSES = 64
"""The kernel's own limit is this much higher than the case's, so that the recorder sees the case reach it."""

ROOT_CAPABILITIES = {
    "CHOWN": 0,
    "DAC_OVERRIDE": 1,
    "FOWNER": 3,
    "FSETID": 4,
    "KILL": 5,
    "SETGID": 6,
    "SETUID": 7,
    "SETPCAP": 8,
    "NET_BIND_SERVICE": 10,
    "SYS_CHROOT": 18,
    "AUDIT_WRITE": 29,
    "SETFCAP": 31,
}
"""What root has in a sandbox, by number: Docker's defaults, less raw sockets and device files."""

CAPABILITIES = ROOT_CAPABILITIES | {"NET_ADMIN": 12, "NET_RAW": 13, "SYS_PTRACE": 19}
"""The recorder's. The kernel lets no process look into one that has a capability which it lacks itself."""

SNAP_BYTES = 262144
PCAP_HEADER = struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, SNAP_BYTES, 1)


def has_spare_ids() -> bool:
    """Whether this process can give a user namespace more than one user id."""
    with open("/proc/self/uid_map") as lines:
        ranges = [list(map(int, line.split())) for line in lines]
    is_mapped = any(first <= FIRST_HOST_ID <= first + count - HOST_IDS for first, _, count in ranges)
    return is_mapped and os.geteuid() == 0


# Host to recorder.
REQUEST = 1
STOP = 2
ANSWER = 3
# Recorder to host.
REPLY = 4
EVENTS = 5
OUTPUT = 6
CAPTURE = 7
ENTRIES = 8
BLOB = 9
OPEN = 10
QUERY = 11
# Both ways, for one connection. An empty DATA frame ends that direction.
DATA = 12
CREDIT = 13
CLOSE = 14
# Between the containers of a case. The host passes on a KNOCK and its answer; DIAL has a recorder open a connection.
KNOCK = 15
KNOCKED = 16
DIAL = 17

WINDOW_BYTES = 256 * 1024
"""How much of a connection's data may be on its way, or unread, in one direction."""
CHUNK_BYTES = 1 << 20
MAX_PAYLOAD_BYTES = 256 << 20

_HEADER = struct.Struct("!BII")

encode_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


class FrameError(ValueError):
    """The bytes are not frames."""


class FrameReader:
    def __init__(self) -> None:
        self._pending = bytearray()

    def feed(self, data: bytes) -> Iterator[tuple[int, int, bytes]]:
        """The frames that these bytes complete, as kind, stream and payload."""
        pending = self._pending
        pending += data
        while len(pending) >= _HEADER.size:
            kind, stream, size = _HEADER.unpack_from(pending)
            if not REQUEST <= kind <= DIAL or size > MAX_PAYLOAD_BYTES:
                raise FrameError(f"not a frame: {bytes(pending[:200])!r}")
            end = _HEADER.size + size
            if len(pending) < end:
                return
            payload = bytes(pending[_HEADER.size : end])
            del pending[:end]
            yield kind, stream, payload


class FrameWriter:
    """Safe to share between threads. Sending blocks while the other side is behind."""

    def __init__(self, write_all: Callable[[bytes], object]) -> None:
        self._write_all = write_all
        self._lock = threading.Lock()

    def send(self, kind: int, stream: int = 0, payload: bytes = b"") -> None:
        with self._lock:
            self._write_all(_HEADER.pack(kind, stream, len(payload)) + payload)


def pack(header: Any, body: bytes = b"") -> bytes:
    """A JSON value, with raw bytes after it."""
    return encode_json(header).encode() + b"\n" + body


def unpack(payload: bytes) -> tuple[Any, bytes]:
    header, _, body = payload.partition(b"\n")
    return json.loads(header), body
