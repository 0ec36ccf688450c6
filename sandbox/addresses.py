"""Keeps connections that the host makes for a suite or an agent away from the host's own networks."""

import os
import socket
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

RESOLVE_VARIABLE = "WITNESSBOX_RESOLVE"
"""Holds name=address pairs, separated by commas, which are used in place of the host's DNS."""

# Spelled out, since what `ipaddress` calls global differs between Python's patch releases.
_NOT_PUBLIC = tuple(
    ip_network(block)
    for block in (
        "0.0.0.0/8",  # this network
        "10.0.0.0/8",
        "100.64.0.0/10",  # carrier-grade NAT, and some clouds' metadata services
        "127.0.0.0/8",
        "168.63.129.16/32",  # Azure's host agent, which has a public-looking address
        "169.254.0.0/16",  # link-local
        "172.16.0.0/12",
        "192.0.0.0/24",  # protocol assignments
        "192.0.2.0/24",
        "192.88.99.0/24",  # 6to4 relays
        "192.168.0.0/16",
        "198.18.0.0/15",  # benchmarks, and the network gateway's stand-in addresses
        "198.51.100.0/24",
        "203.0.113.0/24",
        "224.0.0.0/3",  # multicast, reserved and broadcast
        "2001::/23",  # protocol assignments, Teredo among them
        "2001:db8::/32",
        "3fff::/20",
    )
)
_GLOBAL_UNICAST = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")


class AddressRefused(OSError):
    """A host that may not be connected to: it does not resolve, or its address is not public."""


class PrivateAddress(AddressRefused):
    """A host that resolves to a private address, which only ``allow_private`` lets through."""


def is_public(address: str) -> bool:
    """Whether an IP address is on the open internet. One that wraps an IPv4 address is judged by that address."""
    parsed = _unwrapped(ip_address(address))
    if isinstance(parsed, IPv6Address) and parsed not in _GLOBAL_UNICAST:
        return False
    return parsed.is_global and not any(parsed in block for block in _NOT_PUBLIC)


def public_addresses(host: str, port: int, *, allow_private: bool) -> list[str]:
    """Resolve a host once, and refuse it unless every address is public.

    Connect to one of the returned addresses and not to the name, which could resolve differently a second time.
    """
    name = _overrides().get(host.lower().rstrip("."), host).removeprefix("[").removesuffix("]")
    try:
        found = socket.getaddrinfo(name, port, type=socket.SOCK_STREAM)
    except (OSError, ValueError, OverflowError) as error:
        raise AddressRefused(f"{host} does not resolve: {error}") from error
    addresses = list(dict.fromkeys(str(entry[4][0]) for entry in found))
    if not allow_private and (private := [address for address in addresses if not is_public(address)]):
        raise PrivateAddress(
            f"{host} resolves to {private[0]}, which is not a public address. Pass --allow-private if that is intended."
        )
    return addresses


def is_overridden(host: str) -> bool:
    return host.lower().rstrip(".") in _overrides()


def _overrides() -> dict[str, str]:
    overrides = {}
    for pair in os.environ.get(RESOLVE_VARIABLE, "").replace(",", " ").split():
        name, _, address = pair.partition("=")
        try:
            overrides[name.lower().rstrip(".")] = str(ip_address(address))
        except ValueError:
            raise AddressRefused(f"{RESOLVE_VARIABLE}: write {pair!r} as name=address, with an IP address") from None
    return overrides


def _unwrapped(address: IPv4Address | IPv6Address) -> IPv4Address | IPv6Address:
    if isinstance(address, IPv4Address):
        return address
    if address in _NAT64:
        return IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address.sixtofour or address
