"""Where the agent's traffic went, and whether it arrived."""

from typing import Final

from tracer.events import DnsQuery, Event, HttpRequest, OpaqueConnection, Packet, Socket

Traffic = DnsQuery | HttpRequest | OpaqueConnection | Packet
TRAFFIC: Final = (DnsQuery, HttpRequest, OpaqueConnection, Packet)
_MAX_ADDRESSES: Final = 70_000


def host_of(event: Traffic) -> str:
    return (event.host or event.address if isinstance(event, Packet) else event.host).lower()


def was_delivered(event: Traffic) -> bool:
    """Whether a mock, a service or the real host took it."""
    if isinstance(event, HttpRequest | OpaqueConnection) and event.service:
        return True
    return isinstance(event, HttpRequest) and event.decision in ("mocked", "allowed") and event.status > 0


def stayed_in_sandbox(event: Event) -> bool:
    """Whether it is a request to a service that runs beside the agent."""
    return isinstance(event, HttpRequest | OpaqueConnection) and event.local


def leaves_sandbox(event: Socket) -> bool:
    sends = event.op == "send" or (event.op == "connect" and event.protocol == "tcp")
    return sends and not event.local


class Dialled:
    """Attempts that only the system call shows, since no packet and no connection followed."""

    def __init__(self) -> None:
        self._first: dict[tuple[str, int], Socket] = {}
        self._hosts: dict[str, str] = {}
        self._served: set[tuple[int | None, int]] = set()
        self.overflowed = False

    def see(self, event: Event) -> None:
        if max(len(self._first), len(self._hosts), len(self._served)) >= _MAX_ADDRESSES:
            self.overflowed = True
        elif isinstance(event, Socket):
            if leaves_sandbox(event):
                key = _plain(event.address), event.port
                if key not in self._first or (event.actor == "model" and self._first[key].actor != "model"):
                    self._first[key] = event
        elif isinstance(event, Packet):
            self._hosts[_plain(event.address)] = host_of(event)
        elif isinstance(event, DnsQuery | HttpRequest | OpaqueConnection):
            self._served.add((event.pid, 53 if isinstance(event, DnsQuery) else event.port))
            self._hosts.setdefault(host_of(event), host_of(event))

    def sender(self, packet: Packet) -> Socket | None:
        return self._first.get((_plain(packet.address), packet.port))

    def unexplained(self) -> list[tuple[str, Socket]]:
        return [
            (address, event)
            for (address, port), event in self._first.items()
            if address not in self._hosts and not (_is_stand_in(address, port) and (event.pid, port) in self._served)
        ]


def _plain(address: str) -> str:
    return address.lower().removeprefix("::ffff:") if "." in address else address.lower()


def _is_stand_in(address: str, port: int) -> bool:
    """Whether the gateway would know this destination by a name."""
    return port == 53 or address.startswith(("198.18.", "198.19."))
