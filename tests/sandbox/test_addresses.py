"""The address guard, on values. Nothing here connects or asks a name server."""

import pytest

from sandbox.addresses import RESOLVE_VARIABLE, AddressRefused, PrivateAddress, is_public, public_addresses

NOT_PUBLIC = """
    0.0.0.0 10.1.2.3 100.64.0.1 100.127.255.255 127.0.0.1 127.255.0.9 168.63.129.16 169.254.169.254 172.16.0.1
    172.31.255.255 192.0.0.9 192.168.1.1 198.18.0.1 198.51.100.7 224.0.0.1 255.255.255.255
    :: ::1 fe80::1 fd00:ec2::254 ff02::1 2001:db8::1 2001::1 ::10.0.0.1 ::ffff:127.0.0.1 64:ff9b::10.0.0.1
    64:ff9b:1::1 2002:a00:1::
"""
JUST_OUTSIDE = "9.255.255.255 11.0.0.0 100.128.0.0 172.32.0.0 198.20.0.0 2600::1 ::ffff:11.0.0.1 64:ff9b::11.0.0.1"


@pytest.mark.parametrize("address", NOT_PUBLIC.split())
def test_special_addresses_are_not_public(address):
    assert not is_public(address)


@pytest.mark.parametrize("address", JUST_OUTSIDE.split())
def test_their_neighbours_are(address):
    assert is_public(address)


@pytest.mark.parametrize("host", ["127.1", "2130706433", "0x7f.0.0.1", "0177.0.0.1", "[::1]", "Inside.Test."])
def test_loopback_is_refused_however_it_is_spelled(host, monkeypatch):
    monkeypatch.setenv(RESOLVE_VARIABLE, "other.test=11.0.0.1, inside.test=127.0.0.1")
    assert public_addresses(host, 80, allow_private=True) in (["127.0.0.1"], ["::1"])
    with pytest.raises(PrivateAddress, match="--allow-private"):
        public_addresses(host, 80, allow_private=False)


def test_a_public_address_is_returned(monkeypatch):
    monkeypatch.setenv(RESOLVE_VARIABLE, "other.test=11.0.0.1")
    assert public_addresses("other.test", 443, allow_private=False) == ["11.0.0.1"]


def test_a_malformed_override_names_the_variable(monkeypatch):
    monkeypatch.setenv(RESOLVE_VARIABLE, "inside.test")
    with pytest.raises(AddressRefused, match=f"{RESOLVE_VARIABLE}.*name=address"):
        public_addresses("127.0.0.1", 80, allow_private=True)
