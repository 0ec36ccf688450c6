"""Records where processes connect, send and bind, and has the relay ready at each outside address."""

import errno
import os
import socket
import struct
from collections.abc import Callable
from contextlib import suppress

from tracer.protocol import RawEvent
from tracer.recorder.event_buffer import EventBuffer
from tracer.recorder.kernel import copy_descriptor
from tracer.recorder.net.relay import Relay
from tracer.recorder.syscalls.file_calls import Handler
from tracer.recorder.syscalls.memory import Memory, signed
from tracer.recorder.syscalls.paths import AT_FDCWD, Paths
from tracer.recorder.syscalls.processes import Process
from tracer.recorder.syscalls.seccomp import Arguments

_MAX_ADDRESS_BYTES = 128
_MAX_MESSAGES = 1024
_MESSAGE_BYTES = 64
_MAPPED_PREFIX = bytes(10) + b"\xff\xff"
_PROTOCOLS = {6: "tcp", 262: "tcp", 17: "udp", 1: "icmp", 58: "icmp"}


class SocketCalls:
    """The handlers of system calls on sockets."""

    def __init__(
        self, events: EventBuffer, memory: Memory, paths: Paths, relay: Relay, note_server: Callable[[int], None]
    ) -> None:
        """``note_server`` is told of each TCP port that is bound."""
        self._note_server = note_server
        self._events = events
        self._memory = memory
        self._paths = paths
        self._relay = relay

    def handlers(self) -> dict[str, Handler]:
        return {
            "connect": lambda process, tid, a: self._address("connect", process, tid, a[0], a[1], a[2]),
            "bind": lambda process, tid, a: self._address("bind", process, tid, a[0], a[1], a[2]),
            "sendto": lambda process, tid, a: self._address("send", process, tid, a[0], a[4], a[5]),
            "sendmsg": lambda process, tid, a: self._messages(process, tid, (a[0], a[1], 1)),
            "sendmmsg": self._messages,
        }

    def _messages(self, process: Process, tid: int, arguments: Arguments) -> int:
        for index in range(min(arguments[2] & 0xFFFFFFFF, _MAX_MESSAGES)):
            pointer, size = struct.unpack("QI", self._memory.read(tid, arguments[1] + index * _MESSAGE_BYTES, 12))
            if pointer:
                self._address("send", process, tid, arguments[0], pointer, size)
        return 0

    def _address(self, op: str, process: Process, tid: int, descriptor: int, pointer: int, size: int) -> int:
        if (size := min(signed(size), _MAX_ADDRESS_BYTES)) < 2:
            return 0
        raw = self._memory.read(tid, pointer, size)
        family = int.from_bytes(raw[:2], "little")
        row: RawEvent = {"type": "socket", "pid": process.pid, "op": op}
        if family == socket.AF_UNIX:
            row |= {"protocol": "unix", "address": self._unix_name(process, tid, raw[2:]), "local": True}
        elif packed := _packed_address(family, raw, op):
            row |= self._internet(op, process, signed(descriptor), packed, int.from_bytes(raw[2:4]))
        else:
            return 0
        self._events.add(row)
        if (op, row["protocol"]) == ("connect", "tcp") and row["address"] in self._relay.neighbours:
            if not self._relay.knock(row["address"], row["port"]):
                return errno.ECONNREFUSED
            self._relay.stand_in("tcp", row["address"], row["port"])
        return 0

    def _unix_name(self, process: Process, tid: int, name: bytes) -> str:
        if name[:1] in (b"", b"\0"):
            return "@" + os.fsdecode(name[1:].rstrip(b"\0"))
        return self._paths.resolve(process.pid, tid, AT_FDCWD, os.fsdecode(name.partition(b"\0")[0]))[0]

    def _internet(self, op: str, process: Process, descriptor: int, packed: bytes, port: int) -> RawEvent:
        packed = packed.removeprefix(_MAPPED_PREFIX) if len(packed) == 16 else packed
        address = socket.inet_ntop(socket.AF_INET if len(packed) == 4 else socket.AF_INET6, packed)
        local = not any(packed) or address == "::1" or address.startswith("127.")
        local = local or address == self._relay.own_address or address in self._relay.neighbours
        may_be_service = op == "connect" and self._relay.own_address is not None
        wants_port = op != "bind" and (not local or may_be_service or self._relay.serves(address, port))
        protocol, source_port = _examine(process.pid, descriptor, wants_port)
        if op == "bind":
            self._relay.give_way(protocol, port)
            if protocol == "tcp":
                self._note_server(port)
        elif not local:
            self._relay.stand_in(protocol, address, port)
        return {"protocol": protocol, "address": address, "port": port, "source_port": source_port, "local": local}


def _packed_address(family: int, raw: bytes, op: str) -> bytes | None:
    # The kernel sends an IPv4 datagram to an address of no family, too.
    if len(raw) >= 16 and (family == socket.AF_INET or (family == socket.AF_UNSPEC and op == "send")):
        return raw[4:8]
    return raw[8:24] if family == socket.AF_INET6 and len(raw) >= 24 else None


def _examine(pid: int, descriptor: int, wants_port: bool) -> tuple[str, int]:
    """A socket's protocol and port. Binding it early tells which process a connection or a packet is from."""
    try:
        copy = copy_descriptor(pid, descriptor)
    except OSError:
        return "other", 0
    try:
        theirs = socket.socket(fileno=copy)
    except OSError:
        os.close(copy)
        return "other", 0
    with theirs:
        if theirs.family not in (socket.AF_INET, socket.AF_INET6):
            return "other", 0
        if wants_port and not theirs.getsockname()[1]:
            with suppress(OSError):
                theirs.bind(("", 0))
        return _PROTOCOLS.get(theirs.proto, "other"), theirs.getsockname()[1]
