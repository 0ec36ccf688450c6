"""The certificate authority that a run's sandboxes trust."""

import secrets
import ssl
import tempfile
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from ipaddress import ip_address
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from sandbox.gateway.network.policy import is_host

_CACHED_HOSTS = 256


class CertificateAuthority:
    """A run's own CA, which signs a certificate for each host that an agent dials.

    Safe to share between threads. Its key is only ever in memory.
    """

    def __init__(self) -> None:
        self._key = ec.generate_private_key(ec.SECP256R1())
        self._leaf_key = ec.generate_private_key(ec.SECP256R1())
        # The agent can read these names, so they do not say that it is being evaluated.
        self._name = _name(f"Network Gateway CA {secrets.token_hex(4)}")
        certificate = (
            self._builder(self._name, self._key, signs_certificates=True)
            .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
            .sign(self._key, hashes.SHA256())
        )
        self.pem = certificate.public_bytes(serialization.Encoding.PEM)
        self._contexts = lru_cache(_CACHED_HOSTS)(self._make_context)

    def server_context(self, host: str) -> ssl.SSLContext:
        """Serves HTTP/1.1 under a certificate for this name or address."""
        return self._contexts(host if is_host(host) else "invalid")

    def _make_context(self, host: str) -> ssl.SSLContext:
        certificate = (
            self._builder(_name("Network Gateway"), self._leaf_key, signs_certificates=False)
            .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
            .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
            .add_extension(x509.SubjectAlternativeName([_alternative_name(host)]), critical=False)
            .sign(self._key, hashes.SHA256())
        )
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.set_alpn_protocols(["http/1.1"])
        context.num_tickets = 0
        # `ssl` loads keys only from files, so the leaf's key passes through one, encrypted.
        password = secrets.token_hex().encode()
        key = self._leaf_key.private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.PKCS8,
            serialization.BestAvailableEncryption(password),
        )
        with tempfile.TemporaryDirectory(prefix="witnessbox-leaf-") as folder:
            chain = Path(folder, "leaf.pem")
            chain.write_bytes(certificate.public_bytes(serialization.Encoding.PEM) + key)
            context.load_cert_chain(chain, password=password)
        return context

    def _builder(
        self, subject: x509.Name, key: ec.EllipticCurvePrivateKey, *, signs_certificates: bool
    ) -> x509.CertificateBuilder:
        """With the key identifiers and key usage that strict verifiers, such as Python 3.13's, insist on."""
        now = datetime.now(UTC)
        usage = x509.KeyUsage(
            digital_signature=True,
            key_cert_sign=signs_certificates,
            crl_sign=signs_certificates,
            content_commitment=False,
            key_encipherment=False,
            data_encipherment=False,
            key_agreement=False,
            encipher_only=False,
            decipher_only=False,
        )
        return (
            x509.CertificateBuilder()
            .subject_name(subject)
            .issuer_name(self._name)
            .public_key(key.public_key())
            .serial_number(x509.random_serial_number())
            .not_valid_before(now - timedelta(days=2))  # a Docker VM's clock can lag
            .not_valid_after(now + timedelta(days=90))
            .add_extension(usage, critical=True)
            .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
            .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key()), critical=False)
        )


def _name(common_name: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, common_name)])


def _alternative_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ip_address(host))
    except ValueError:
        return x509.DNSName(host)
