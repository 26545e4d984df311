"""The pure check only: nothing here opens a socket."""

import pytest

from crawl_assets.errors import InputError
from crawl_assets.web.http import AddressGuard

NOT_PUBLIC = """
    127.0.0.1 127.9.9.9 10.0.0.1 172.16.0.1 192.168.1.1 169.254.169.254 100.64.0.1 100.100.100.200
    168.63.129.16 192.0.0.192 0.0.0.0 0.1.2.3 224.0.0.1 240.0.0.1 255.255.255.255 198.18.0.1
    :: ::1 fe80::1%eth0 fd00:ec2::254 fec0::1 ff0e::1 ::ffff:127.0.0.1 ::ffff:100.64.0.1 ::10.0.0.1
    64:ff9b::a9fe:a9fe 64:ff9b:1::1 2002:7f00:1:: 2001::1 2001:db8::1 nonsense
"""
PUBLIC = "93.184.216.34 172.32.0.1 2606:2800::1 ::ffff:93.184.216.34 64:ff9b::5db8:d822"


@pytest.mark.parametrize("address", NOT_PUBLIC.split())
def test_an_address_that_is_not_public_is_refused(address):
    assert not AddressGuard().allows("a.example", address)


@pytest.mark.parametrize("address", PUBLIC.split())
def test_a_public_address_is_allowed(address):
    assert AddressGuard().allows("a.example", address)


def test_trust_covers_one_host_and_not_its_subdomains_or_its_address():
    guard = AddressGuard(["a.example", "[::1]"])
    assert guard.allows("a.example", "10.0.0.1")
    assert guard.allows("::1", "::1")
    assert not guard.allows("x.a.example", "10.0.0.1")
    assert not guard.allows("10.0.0.1", "10.0.0.1")


def test_an_allowed_network_covers_only_its_addresses():
    guard = AddressGuard(allowed_networks=["10.1.0.0/16"])
    assert guard.allows("a.example", "10.1.2.3")
    assert guard.allows("a.example", "::ffff:10.1.2.3")
    assert not guard.allows("a.example", "10.2.0.1")


def test_a_bad_network_is_named():
    with pytest.raises(InputError, match="'intranet' is not an address"):
        AddressGuard(allowed_networks=["intranet"])
