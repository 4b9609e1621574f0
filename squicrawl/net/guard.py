"""Keep the web's links from leading into the networks behind this machine."""

from collections.abc import Iterable
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from squicrawl.model.errors import BadArgument
from squicrawl.net.failures import PRIVATE, Failure

_NAT64 = ip_network("64:ff9b::/96")
_GLOBAL_UNICAST = ip_network("2000::/3")


class Guard:
    def __init__(self, networks: Iterable[str], seed_hosts: Iterable[str]) -> None:
        try:
            self._networks = [ip_network(network, strict=False) for network in networks]
        except ValueError as error:
            raise BadArgument(f"SQUICRAWL_ALLOW_NETWORKS: {error}") from None
        self.seed_hosts = set(seed_hosts)

    def allowed(self, host: str, addresses: list[str]) -> list[str]:
        """The addresses that may be connected to. The caller connects to these, never to the name."""
        if host not in self.seed_hosts:
            addresses = [address for address in addresses if self._allows(_unwrapped(ip_address(address)))]
        if not addresses:
            raise Failure(PRIVATE)
        return addresses

    def _allows(self, address: IPv4Address | IPv6Address) -> bool:
        if any(address in network for network in self._networks):
            return True
        return address.is_global and not address.is_multicast and (address.version == 4 or address in _GLOBAL_UNICAST)


def _unwrapped(address: IPv4Address | IPv6Address) -> IPv4Address | IPv6Address:
    """An IPv6 address that only carries an IPv4 one is judged as that."""
    if isinstance(address, IPv4Address):
        return address
    return (
        IPv4Address(address.packed[-4:]) if address in _NAT64 else address.ipv4_mapped or address.sixtofour or address
    )
