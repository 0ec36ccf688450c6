import os
import stat

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, x25519

from witnessbox.certificates.signing import load_public_key, load_signer
from witnessbox.core.errors import ConfigError

PEM, PKCS8 = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
PLAIN = serialization.NoEncryption()


def test_the_private_key_is_for_its_owner_alone_and_is_never_overwritten(cli, tmp_path):
    key, usual = tmp_path / "new" / "release.key", os.umask(0)
    try:
        done = cli("keygen", "--out", key)
    finally:
        os.umask(usual)
    assert done.returncode == 0, done.stderr
    assert stat.S_IMODE(key.stat().st_mode) == 0o600
    key_id = load_public_key(tmp_path / "new" / "release.key.pub").keyid
    assert key_id in done.stdout and load_signer(key).public_key.keyid == key_id
    before, again = key.read_bytes(), cli("keygen", "--out", key)
    assert (again.returncode, key.read_bytes()) == (2, before)
    assert "never overwritten" in again.stderr


@pytest.mark.parametrize("taken", ["key", "key.pub"])
def test_a_link_in_the_way_is_not_followed_and_no_half_is_left(desk, tmp_path, taken):
    (tmp_path / taken).symlink_to(tmp_path / "decoy")
    with pytest.raises(ConfigError, match="never overwritten"):
        desk.do("keygen", "--out", tmp_path / "key")
    assert os.listdir(tmp_path) == [taken]


def test_the_wrong_kind_of_key_is_explained(desk, tmp_path):
    with pytest.raises(ConfigError, match="this is a public key"):
        load_signer(desk.public)
    with pytest.raises(ConfigError, match="this is a private key"):
        load_public_key(desk.key)
    locked = serialization.BestAvailableEncryption(b"passphrase")
    for content, cause in [
        (b"", "not an Ed25519"),
        (x25519.X25519PrivateKey.generate().private_bytes(PEM, PKCS8, PLAIN), "not an Ed25519"),
        (ec.generate_private_key(ec.SECP256R1()).private_bytes(PEM, PKCS8, locked), "encrypted"),
    ]:
        (tmp_path / "key").write_bytes(content)
        with pytest.raises(ConfigError, match=cause):
            load_signer(tmp_path / "key")
    (tmp_path / "key.pub").write_text("ssh-ed25519 AAAA")
    with pytest.raises(ConfigError, match="not a public key in PEM form"):
        load_public_key(tmp_path / "key.pub")


def test_an_ecdsa_key_from_elsewhere_works_and_windows_line_ends_do_no_harm(desk, run, tmp_path):
    key = ec.generate_private_key(ec.SECP256R1())
    public = key.public_key().public_bytes(PEM, serialization.PublicFormat.SubjectPublicKeyInfo)
    (tmp_path / "ec").write_bytes(key.private_bytes(PEM, PKCS8, PLAIN))
    (tmp_path / "ec.pub").write_bytes(public.replace(b"\n", b"\r\n"))
    assert desk.do("certify", run, "--key", tmp_path / "ec", "--policy", desk.lenient).exit_code == 0
    assert desk.do("verify", run, "--key", tmp_path / "ec.pub").exit_code == 0


def test_a_private_key_inside_the_run_is_refused(desk, run):
    (run / "key").write_bytes(desk.key.read_bytes())
    with pytest.raises(ConfigError, match="would be handed out"):
        desk.do("certify", run, "--key", run / "key")
