"""Names to addresses. A name is blamed only for a failure that came while the name servers were sound."""

import asyncio
import socket
import time

from cachetools import TTLCache

from squicrawl.model.reasons import Reason
from squicrawl.model.tasks import Tasks
from squicrawl.net.dns.nameservers import NameServers
from squicrawl.net.failures import Failure
from squicrawl.net.outage import OutageWatch
from squicrawl.net.routing.routes import is_address

Addresses = tuple[str, ...]

_LIFETIME = 600.0
_CACHE_SIZE = 10_000  # more than the sites that the frontier holds in memory
_ATTEMPTS = 8
_CONFIRMATIONS_UNDER_LOAD = 3  # as a rate limit may let the control question through by chance
_RETRY_WITHOUT_DNS = 60.0  # seconds


class NameResolver:
    """`Router` asks it for each request's addresses. It caches them, and looks a name up once however many ask."""

    def __init__(self, servers: NameServers, watch: OutageWatch, tasks: Tasks) -> None:
        self._servers = servers
        self._watch = watch
        self._tasks = tasks
        # With the time of each lookup. A name that does not exist has no addresses.
        self._known: TTLCache[str, tuple[float, Addresses]] = TTLCache(_CACHE_SIZE, _LIFETIME)
        self._left_to_proxy: TTLCache[str, bool] = TTLCache(_CACHE_SIZE, _LIFETIME)
        self._is_truly_shared: TTLCache[str, bool] = TTLCache(_CACHE_SIZE, _LIFETIME)  # by address
        self._under_way: dict[str, asyncio.Task[Addresses]] = {}
        self._last_answer: Addresses = ()
        self._without_dns_until = 0.0

    async def addresses(self, host: str, is_typed: bool) -> Addresses:
        """IPv4 where a host has it: that is one question for nearly every host.

        The search domains are tried only for a host that the user typed, never for one that a page links to.
        """
        addresses = self._cached(host)
        if addresses is None:
            if host not in self._under_way:
                self._under_way[host] = self._tasks.start(self._look_up(host, is_typed))
            addresses = await asyncio.shield(self._under_way[host])
        if not addresses:
            raise Failure(Reason.NO_SUCH_HOST)
        return addresses

    async def addresses_if_any(self, host: str) -> Addresses:
        """For a host behind a proxy, where names often resolve only for the proxy."""
        if (known := self._cached(host)) is not None:
            return known
        if host in self._left_to_proxy or time.monotonic() < self._without_dns_until:
            return ()
        await self._servers.throttle.wait()
        began = time.monotonic()
        if addresses := await self._servers.ask(host):
            self._remember(host, addresses)
            return addresses
        self._left_to_proxy[host] = True
        if self._lacks_dns(began):
            self._without_dns_until = time.monotonic() + _RETRY_WITHOUT_DNS
        return ()

    async def add_ipv6(self, host: str, is_typed: bool) -> bool:
        """For a host whose IPv4 addresses do not answer. Returns whether it has others."""
        known = self._cached(host)
        if not known or is_address(host) or ":" in known[-1]:
            return False
        await self._servers.throttle.wait()
        more = await self._servers.ask(host, socket.AF_INET6, searches=is_typed and "." not in host)
        if more:
            self._remember(host, known + more)
        return bool(more)

    def _cached(self, host: str) -> Addresses | None:
        """An answer from before the last outage is not believed: a captive portal may have given it."""
        if is_address(host):
            return (host.strip("[]"),)
        try:
            looked_up_at, addresses = self._known[host]
        except KeyError:
            return None
        return addresses if looked_up_at >= self._watch.ended_at else None

    def _remember(self, host: str, addresses: Addresses) -> None:
        self._known[host] = (time.monotonic(), addresses)

    def _lacks_dns(self, since: float) -> bool:
        """No name server has ever answered, as where only a proxy or the hosts file knows names."""
        return not (self._servers.answered_at or self._servers.has_resolved) and self._servers.doubted_at > since

    async def _look_up(self, host: str, is_typed: bool) -> Addresses:
        try:
            addresses = await self._ask_until_sure(host, is_typed)
        finally:
            del self._under_way[host]
        self._remember(host, addresses)
        return addresses

    async def _ask_until_sure(self, host: str, is_typed: bool) -> Addresses:
        """A first denial is only a suspicion. A later one confirms it, if no control question failed meanwhile."""
        servers = self._servers
        first_began = time.monotonic()
        confirmations = 0
        for attempt in range(_ATTEMPTS):
            await servers.throttle.wait()
            self._watch.postpone_if_down(first_began)
            began = time.monotonic()
            if attempt == 0:
                answer = await servers.ask(host, searches=is_typed and "." not in host)
            else:
                answer = await servers.ask_with_control(host, searches=is_typed)
            if answer:
                await self._rule_out_hijack(answer, first_began)
                return answer

            has_timed_out = answer is None and time.monotonic() - began >= servers.timeout
            may_confirm = (attempt > 0 or has_timed_out) and servers.doubted_at < began
            checks = [self._watch.check_name_servers(first_began)]
            if may_confirm:
                checks.append(self._watch.check_lookup(host, is_typed, first_began))
            await asyncio.gather(*checks)
            if self._lacks_dns(began):
                break

            # `doubted_at` is read again, as other lookups may since have shown that the servers were overloaded.
            if may_confirm and servers.doubted_at < began:
                confirmations += 1
            else:
                confirmations = 0
            needed = _CONFIRMATIONS_UNDER_LOAD if servers.throttle.is_on and not has_timed_out else 1
            if confirmations >= needed:
                if answer is None:
                    break
                return ()
        raise Failure(Reason.DNS_FAILED)

    async def _rule_out_hijack(self, addresses: Addresses, began: float) -> None:
        """Two names in a row with one address are on a shared server, or else every name is given that address."""
        is_repeated = addresses == self._last_answer
        self._last_answer = addresses
        if is_repeated and self._servers.has_resolved and not self._is_truly_shared.get(addresses[0]):
            await self._watch.check_name_servers(began)
            self._is_truly_shared[addresses[0]] = self._servers.doubted_at < began
