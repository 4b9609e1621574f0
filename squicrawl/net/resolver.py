"""Names to addresses, without threads, so that names that stall hold up no others."""

import secrets
import socket
import time
from collections import OrderedDict
from collections.abc import Sequence

import aiodns
import pycares

from squicrawl.net.failures import DNS_FAILED, NO_SUCH_HOST, Failure

_LIFETIME = 600.0
_CACHE_SIZE = 10_000
_NO_SORT = 1 << 7  # ARES_AI_NOSORT: sorting would open a socket for each address
_NO_ADDRESS = (pycares.errno.ARES_ENOTFOUND, pycares.errno.ARES_ENODATA, pycares.errno.ARES_EBADNAME)


class Resolver:
    def __init__(self, servers: Sequence[str], timeout: float) -> None:
        self._servers, self._timeout = servers, timeout
        self._channel: aiodns.DNSResolver | None = None
        self._known: OrderedDict[str, tuple[float, list[str]]] = OrderedDict()
        self.answered_at = 0.0

    async def addresses(self, host: str) -> list[str]:
        if host.startswith("[") or host.rpartition(".")[2].isdigit():
            return [host.strip("[]")]
        now = time.monotonic()
        expires_at, addresses = self._known.get(host, (0, []))
        if expires_at < now:
            addresses = await self._look_up(host)
            self._known[host] = now + _LIFETIME, addresses
            if len(self._known) > _CACHE_SIZE:
                self._known.popitem(last=False)
        if not addresses:
            raise Failure(NO_SUCH_HOST)
        return addresses

    async def _look_up(self, host: str) -> list[str]:
        """IPv4 where a host has it: that is one question for nearly every host."""
        if self._channel is None:
            self._channel = aiodns.DNSResolver(
                self._servers, timeout=self._timeout / 3, tries=2, flags=pycares.ARES_FLAG_NOSEARCH
            )
        for family in (socket.AF_INET, socket.AF_INET6):
            try:
                answer = await self._channel.getaddrinfo(host, family, type=socket.SOCK_STREAM, flags=_NO_SORT)
            except UnicodeError:
                return []
            except aiodns.error.DNSError as error:
                if error.args[0] not in _NO_ADDRESS:
                    raise Failure(DNS_FAILED) from None
                self.answered_at = time.monotonic()
                if error.args[0] != pycares.errno.ARES_ENODATA:
                    break
            else:
                self.answered_at = time.monotonic()
                return [node.addr[0].decode() for node in answer.nodes]
        return []

    async def responds(self) -> bool:
        """Whether the name servers answer at all, asked with a name that no cache can hold."""
        try:
            await self._look_up(f"{secrets.token_hex(6)}.example")
        except Failure:
            return False
        return True

    async def close(self) -> None:
        if self._channel:
            await self._channel.close()
