"""Keep the web's links from leading into the networks behind this machine."""

from collections.abc import Iterable
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from squicrawl.model.errors import BadArgument

# IANA's special-purpose ranges. They are listed here because `is_global` differs from one Python to the next.
_NOT_PUBLIC = [
    ip_network(network)
    for networks in (
        ("0.0.0.0/8", "127.0.0.0/8", "169.254.0.0/16"),  # this machine and this link
        ("10.0.0.0/8", "100.64.0.0/10", "172.16.0.0/12", "192.168.0.0/16"),  # private
        ("192.0.0.0/24", "192.88.99.0/24", "198.18.0.0/15", "2001::/23"),  # protocols, relays and benchmarks
        ("192.0.2.0/24", "198.51.100.0/24", "203.0.113.0/24", "2001:db8::/32", "3fff::/20"),  # documentation
        ("224.0.0.0/3", "::/3", "4000::/2", "8000::/1"),  # all that is not global unicast
    )
    for network in networks
]
_NAT64 = ip_network("64:ff9b::/96")
_REMEMBERED_ADDRESSES = 4096


class Guard:
    """`Router` asks `allows` of each address. It passes public ones, and those in the given networks."""

    def __init__(self, networks: Iterable[str]) -> None:
        try:
            self._networks = [ip_network(network, strict=False) for network in networks]
        except ValueError as error:
            raise BadArgument(f"SQUICRAWL_ALLOW_NETWORKS: {error}") from None
        self.allows = lru_cache(_REMEMBERED_ADDRESSES)(self._allows)

    def _allows(self, text: str) -> bool:
        address = _unwrapped(ip_address(text))
        is_exempt = any(address in network for network in self._networks)
        return is_exempt or not any(address in network for network in _NOT_PUBLIC)


def _unwrapped(address: IPv4Address | IPv6Address) -> IPv4Address | IPv6Address:
    """An IPv6 address that only carries an IPv4 one is judged as that."""
    if isinstance(address, IPv4Address):
        return address
    if address in _NAT64:
        return IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address.sixtofour or address
