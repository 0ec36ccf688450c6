"""The sandbox's only route to other hosts: it answers DNS, reads HTTP and HTTPS, and records all of it."""

from sandbox.gateway.network.authority import CertificateAuthority
from sandbox.gateway.network.gateway import NetworkGateway

__all__ = ["CertificateAuthority", "NetworkGateway"]
