"""Which addresses a crawl may connect to."""

from collections.abc import Iterable
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network

from crawl_assets.errors import InputError

_GLOBAL_UNICAST = IPv6Network("2000::/3")
_NAT64 = IPv6Network("64:ff9b::/96")
# Ranges that `is_global` lets through, in some or all Python versions.
_NOT_PUBLIC = [
    ip_network("168.63.129.16/32"),  # Azure's host agent
    ip_network("192.0.0.0/24"),  # protocol assignments
    ip_network("192.88.99.0/24"),  # 6to4 relays
    ip_network("2001::/23"),  # protocol assignments, with Teredo
    ip_network("3fff::/20"),  # documentation
]


class AddressGuard:
    """Lets through public addresses, allowed networks, and any address of a trusted host."""

    def __init__(
        self, trusted_hosts: Iterable[str] = (), allowed_networks: Iterable[str] = ()
    ) -> None:
        self._trusted = frozenset(map(_host_key, trusted_hosts))
        self._allowed = [_network(text) for text in allowed_networks]

    def trusts(self, host: str) -> bool:
        return _host_key(host) in self._trusted

    def allows(self, host: str, address: str) -> bool:
        """Whether a URL on `host` may be fetched from `address`. Touches no network."""
        try:
            written = ip_address(address)
        except ValueError:
            return False
        meant = _unwrap(written)
        return (
            self.trusts(host)
            or _is_public(meant)
            or any(written in network or meant in network for network in self._allowed)
        )


def _host_key(host: str) -> str:
    return host.lower().strip("[]").removesuffix(".")


def _network(text: str) -> IPv4Network | IPv6Network:
    try:
        return ip_network(text.strip(), strict=False)
    except ValueError:
        raise InputError(
            f"{text!r} is not an address or a network. Write it like 10.1.2.3 or 10.0.0.0/8."
        ) from None


def _unwrap(address: IPv4Address | IPv6Address) -> IPv4Address | IPv6Address:
    """The IPv4 address that an IPv6 one stands for, if any."""
    if isinstance(address, IPv4Address):
        return address
    if address in _NAT64:
        return IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address.sixtofour or address


def _is_public(address: IPv4Address | IPv6Address) -> bool:
    if address.version == 6 and address not in _GLOBAL_UNICAST:
        return False
    return (
        address.is_global
        and not address.is_multicast
        and not any(address in network for network in _NOT_PUBLIC)
    )
