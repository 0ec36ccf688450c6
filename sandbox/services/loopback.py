"""Finds in the packet capture what was sent to the services that run in the agent's own sandbox."""

from collections.abc import Mapping
from dataclasses import dataclass
from ipaddress import ip_address
from pathlib import Path

from sandbox.gateway.network.connection_log import ByteBudget
from sandbox.gateway.wire import Peer
from sandbox.services.network import ServiceNetwork
from sandbox.services.requests import RequestLog
from sandbox.session.attribution import Attributor
from sandbox.session.collector import EventCollector
from tracer.pcap.frames import Segment, is_inside, tcp_segments

_SEQUENCE_SPACE = 1 << 32


@dataclass
class _Flow:
    log: RequestLog
    next_sequence: int

    def take(self, segment: Segment) -> None:
        repeated = (self.next_sequence - segment.sequence) % _SEQUENCE_SPACE
        if repeated > _SEQUENCE_SPACE // 2:  # it is ahead, so one before it was missed
            self.log.lose_rest()
            repeated = 0
        if repeated < segment.size:
            self.log.sent(segment.data[repeated:])
            self.next_sequence = (segment.sequence + segment.size) % _SEQUENCE_SPACE
            if len(segment.data) < segment.size:
                self.log.lose_rest()


def record_requests(
    capture: Path, ports: Mapping[int, str], network: ServiceNetwork, attributor: Attributor, collector: EventCollector
) -> None:
    """``ports`` names the service behind each. What other containers sent was recorded as it was passed on."""
    own, neighbours = network.main_address, network.addresses.values()
    byte_budget = ByteBudget()
    flows: dict[tuple[tuple[str, int], tuple[str, int]], _Flow] = {}
    for segment in tcp_segments(capture, ports):
        (address, port), ends = segment.receiver, (segment.sender, segment.receiver)
        if segment.opens and port in ports and segment.sender[0] not in neighbours:
            if earlier := flows.pop(ends, None):
                earlier.log.close()
            if address == own or is_inside(ip_address(address).packed):
                pid, origin = attributor.socket_owner("tcp", segment.sender[1])
                peer = Peer(address, port, pid, origin.actor, origin.call)
                log = RequestLog(collector, byte_budget, ports[port], peer, local=True)
                flows[ends] = _Flow(log, (segment.sequence + 1) % _SEQUENCE_SPACE)
        elif flow := flows.get(ends):
            flow.log.time = round(segment.time - collector.epoch_s, 6)
            flow.take(segment)
        elif flow := flows.get((segment.receiver, segment.sender)):
            flow.log.answered(segment.data)
    for flow in flows.values():
        flow.log.close()
