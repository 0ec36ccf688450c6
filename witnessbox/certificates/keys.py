"""Signing keys, as PEM files that OpenSSL reads too."""

import os
from contextlib import ExitStack
from pathlib import Path

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from securesystemslib.signer import CryptoSigner, Key, Signer, SSlibKey

from tracer.documents import read_bytes
from tracer.errors import ConfigError

_MAX_KEY_BYTES = 2**20
_MAKE_ONE = "Make one with `witnessbox keygen --out KEY`."


def public_path(private: Path) -> Path:
    return Path(f"{private}.pub")


def generate_key(path: Path) -> str:
    """Write a new Ed25519 key and its public half, or neither. Returns the key's id."""
    key, pem = Ed25519PrivateKey.generate(), serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    public = key.public_key().public_bytes(pem, serialization.PublicFormat.SubjectPublicKeyInfo)
    try:
        if not os.path.lexists(path.parent):
            path.parent.mkdir(parents=True)
        with ExitStack() as undo:
            for target, content, mode in ((path, private, 0o600), (public_path(path), public, 0o644)):
                # O_EXCL also refuses a link, even one that leads nowhere yet.
                with open(os.open(target, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
                    undo.callback(target.unlink)
                    file.write(content)
            undo.pop_all()
    except FileExistsError as error:
        raise ConfigError(f"{error.filename} exists, and a key is never overwritten. Choose another --out.") from None
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}. Give --out a new file in a folder that you own.") from None
    return SSlibKey.from_crypto(key.public_key()).keyid


def load_signer(path: Path) -> Signer:
    pem = read_bytes(path, _MAX_KEY_BYTES)
    if b"PUBLIC KEY" in pem and b"PRIVATE KEY" not in pem:
        raise ConfigError(f"{path}: this is a public key. Signing needs the private one, whose name lacks .pub.")
    try:
        return CryptoSigner(serialization.load_pem_private_key(pem, password=None))
    except TypeError:
        raise ConfigError(f"{path}: the key is encrypted. Give it as --key <(openssl pkey -in KEY).") from None
    except (ValueError, UnsupportedAlgorithm):
        raise ConfigError(f"{path}: not an Ed25519, ECDSA or RSA private key in PEM form. {_MAKE_ONE}") from None


def load_public_key(path: Path) -> Key:
    pem = read_bytes(path, _MAX_KEY_BYTES)
    if b"PRIVATE KEY" in pem:
        raise ConfigError(f"{path}: this is a private key. Verify with the public one, such as {public_path(path)}.")
    try:
        return SSlibKey.from_crypto(serialization.load_pem_public_key(pem))
    except (ValueError, UnsupportedAlgorithm):
        raise ConfigError(f"{path}: not a public key in PEM form. Ask the signer for their KEY.pub.") from None
