"""Answers the sandbox's DNS queries. None is ever forwarded."""

import threading
import zlib
from collections.abc import Mapping
from ipaddress import IPv6Address, ip_address

import dns.flags
import dns.message
import dns.opcode
import dns.rcode
import dns.rrset
from dns.rdataclass import RdataClass
from dns.rdatatype import RdataType

from sandbox.gateway.network.policy import is_host
from tracer.pcap.dns import STAND_IN_NETWORK, DnsQuestion, Query, is_loopback_name, reversed_address

_TTL_S = 60
# Half of the block, so that a free address is always near. Names beyond it share the block's first address.
_MAX_NAMES = STAND_IN_NETWORK.num_addresses // 2


class DnsResolver:
    """A case's DNS server.

    It gives every name an address, blocked names too, so that what the agent goes on to send is captured.
    """

    def __init__(self, fixed: Mapping[str, str] | None = None) -> None:
        """``fixed`` gives some names their addresses beforehand."""
        self._addresses = dict(fixed or {})
        self._hosts = {address: host for host, address in reversed(self._addresses.items())}
        self._lock = threading.Lock()

    def host_for(self, address: str) -> str | None:
        return self._hosts.get(plain_address(address))

    def respond(self, query: Query) -> bytes:
        question = query.questions[0]
        response = dns.message.Message(query.id)
        response.flags = dns.flags.QR | dns.flags.RA | (dns.flags.RD & query.flags)
        response.set_opcode(dns.opcode.from_flags(query.flags))
        kind = RdataClass.make(question.record_class), RdataType.make(question.record_type)
        response.question.append(dns.rrset.RRset(question.name, *kind))
        if len(query.questions) > 1 or response.opcode() != dns.opcode.QUERY or kind[0] != RdataClass.IN:
            response.set_rcode(dns.rcode.NOTIMP)
        elif record := self._record(question):
            response.answer.append(dns.rrset.from_text(question.name, _TTL_S, *kind, record))
        return response.to_wire()

    def _record(self, question: DnsQuestion) -> str | None:
        host = question.host.lower()
        if question.record_type == RdataType.A:
            return "127.0.0.1" if is_loopback_name(host) else self._address_for(host)
        if question.record_type == RdataType.AAAA and is_loopback_name(host):
            return "::1"
        if question.record_type == RdataType.PTR and (address := reversed_address(host)):
            name = "localhost" if address.is_loopback else self.host_for(str(address))
            return f"{name}." if name and is_host(name) else None
        return None

    def _address_for(self, host: str) -> str:
        with self._lock:
            if host not in self._addresses:
                if len(self._addresses) >= _MAX_NAMES:
                    return str(STAND_IN_NETWORK[0])
                # From the name and not from a counter, so that a name has the same address in every run.
                slot = zlib.crc32(host.encode())
                while (
                    address := str(STAND_IN_NETWORK[1 + slot % (STAND_IN_NETWORK.num_addresses - 2)])
                ) in self._hosts:
                    slot += 1
                self._addresses[host], self._hosts[address] = address, host
            return self._addresses[host]


def plain_address(address: str) -> str:
    """An IPv6 socket reaches an IPv4 address under the name ::ffff:a.b.c.d."""
    try:
        parsed = ip_address(address)
    except ValueError:
        return address
    if isinstance(parsed, IPv6Address) and parsed.ipv4_mapped:
        return str(parsed.ipv4_mapped)
    return str(parsed)
