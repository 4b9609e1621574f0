"""Tell a site that is down from trouble on our side, and wait until ours is over."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Awaitable, Callable, Collection
from functools import partial
from typing import NoReturn

from squicrawl.model.errors import Problem
from squicrawl.model.reasons import Reason
from squicrawl.model.tasks import SharedCheck, Tasks
from squicrawl.model.urls import root_of
from squicrawl.net.dns.nameservers import NameServers
from squicrawl.net.failures import Failure, Postponed
from squicrawl.net.routing.routes import Proxy, Route

logger = logging.getLogger(__name__)

Probe = Callable[[], Awaitable[object]]

# The times are in seconds. They and the counts are judgements.
GIVE_UP_AFTER = 3600.0
GIVE_UP_AT_START = 40.0  # on a proxy that has never worked, and so may be mistyped
PROBE_TIMEOUT = 3.0
_PROBE_INTERVAL = 1.0
_WAIT_FOR_TRAFFIC = 0.3  # for an answer to another request, which saves a probe
_RECENT_SERVERS = 3
_FEW_SEEDS = 100  # more than these are not all mistyped or gone


class OutageWatch:
    """Each `check_` method returns if the failure that it is told of is the site's own, and else raises Postponed.

    It remembers the last few servers that answered: if none of them can be reached, the fault is ours. While the
    network is down, every request is postponed, and a probe runs each second.
    """

    def __init__(
        self,
        name_servers: NameServers,
        try_to_connect: Callable[[Route], Awaitable[bool]],
        seed_hosts: Collection[str],
        give_up: Callable[[Problem], None],
        tasks: Tasks,
    ) -> None:
        self._name_servers = name_servers
        self._try_to_connect = try_to_connect
        self._seed_hosts = seed_hosts
        self._give_up = give_up
        self._tasks = tasks
        self._recent_routes: deque[Route] = deque(maxlen=_RECENT_SERVERS)
        self._uplink = SharedCheck(self._probe_recent_servers, _PROBE_INTERVAL, tasks)
        self._proxy_checks: dict[Proxy, SharedCheck] = {}
        self._answered_at = 0.0
        self.is_down = False
        self.ended_at = 0.0  # of the last outage

    def note_answer(self, route: Route) -> None:
        self._answered_at = time.monotonic()
        server = route.server
        for recent in self._recent_routes:
            if recent.server == server:
                return
        self._recent_routes.append(route)

    def postpone_if_down(self, began: float) -> None:
        """Also if the network was down at any time since `began`."""
        if self.is_down or self.ended_at > began:
            raise Postponed

    def give_up(self, why: str) -> NoReturn:
        """End the run."""
        if not self.is_down:
            self.is_down = True
            self._give_up(Problem(why))
        raise Postponed

    def pause(self, why: str, is_over: Probe, patience: float | None = None) -> NoReturn:
        """Hold all requests until `is_over` says so, and end the run if that takes more than `patience` seconds."""
        if not self.is_down:
            self.is_down = True
            self._tasks.start(self._wait(why, is_over, patience or GIVE_UP_AFTER))
        raise Postponed

    def pause_for_proxy(self, proxy: Proxy, is_over: Probe) -> NoReturn:
        if self._is_dispensable(proxy):
            raise Failure(Reason.CANNOT_CONNECT)
        patience = GIVE_UP_AFTER if self._recent_routes else GIVE_UP_AT_START
        self.pause(f"the proxy {proxy} does not answer", is_over, patience)

    def give_up_on_proxy(self, proxy: Proxy, complaint: str) -> NoReturn:
        if self._is_dispensable(proxy):
            raise Failure(Reason.CANNOT_CONNECT)
        self.give_up(f"the proxy {proxy} {complaint}")

    async def check_name_servers(self, began: float) -> None:
        self.postpone_if_down(began)
        servers = self._name_servers
        if not await servers.check.run():
            if servers.has_resolved:
                self.pause("the DNS resolver fails for names that exist", servers.check.run)
            if not self._recent_routes:
                self.give_up("the DNS resolver does not answer; is this machine online?")
        self.postpone_if_down(began)

    async def check_lookup(self, host: str, is_typed: bool, began: float) -> None:
        """A router that has lost its uplink may still answer for the names in its cache, and deny all others."""
        await self._check_uplink(began)
        if self._name_servers.has_resolved or self._recent_routes:
            return
        if not is_typed or len(self._seed_hosts) > _FEW_SEEDS:
            await asyncio.sleep(PROBE_TIMEOUT)  # for the other lookups under way
            if not self._name_servers.has_resolved:
                self.give_up(f"neither {host} nor any other name resolves; is this machine online?")

    async def check_transfer(self, route: Route, reason: Reason, began: float) -> None:
        self.postpone_if_down(began)
        if route.proxy:
            await self._check_proxy(route, route.proxy)
        elif self._name_servers.has_resolved or (reason is Reason.NO_ROUTE and not self._recent_routes):
            await self.check_name_servers(began)
        await self._check_uplink(began, is_suspect=reason is Reason.NO_ROUTE)

    def _is_dispensable(self, proxy: Proxy) -> bool:
        """One of several proxies that the user's code chooses from must not stop the crawl."""
        return proxy.is_for_one_request and any(recent.proxy != proxy for recent in self._recent_routes)

    async def _check_proxy(self, route: Route, proxy: Proxy) -> None:
        if proxy not in self._proxy_checks:
            self._proxy_checks[proxy] = SharedCheck(partial(_probe_proxy, route, proxy), _PROBE_INTERVAL, self._tasks)
        check = self._proxy_checks[proxy]
        if not await check.run():
            self.pause_for_proxy(proxy, check.run)
        self._proxy_checks.pop(proxy, None)

    async def _check_uplink(self, began: float, is_suspect: bool = False) -> None:
        """Pause if no recent server can be reached. It takes two sites to show that, unless the error is suspect."""
        failed_at = time.monotonic()
        recent_sites = {root_of(recent.origin.host) for recent in self._recent_routes}
        if len(recent_sites) >= (1 if is_suspect else 2):
            await asyncio.sleep(_WAIT_FOR_TRAFFIC)
            # An answer just after the failure may have been under way before it.
            has_traffic = self._answered_at >= failed_at + _WAIT_FOR_TRAFFIC / 2
            if not has_traffic and not await self._uplink.run():
                self.pause("servers that answered a moment ago cannot be reached", self._uplink.run)
        self.postpone_if_down(began)

    async def _probe_recent_servers(self) -> bool:
        for recent in reversed(list(self._recent_routes)):
            if await self._try_to_connect(recent):
                return True
        return False

    async def _wait(self, why: str, is_over: Probe, patience: float) -> None:
        logger.warning("The network seems to be down: %s. Waiting for it; nothing is lost.", why)
        deadline = time.monotonic() + patience
        while time.monotonic() < deadline:
            await asyncio.sleep(_PROBE_INTERVAL)
            if await is_over():
                self.is_down = False
                self.ended_at = time.monotonic()
                logger.info("The network is back.")
                return
        self._give_up(Problem(f"gave up after {patience:,.0f} s: {why}; the next run resumes"))


async def _probe_proxy(route: Route, proxy: Proxy) -> bool:
    """A forwarded port with nothing behind it accepts a connection too, but closes it at once."""
    for address in route.proxy_addresses:
        try:
            reader, writer = await asyncio.wait_for(asyncio.open_connection(address, proxy.port), PROBE_TIMEOUT)
        except OSError:
            continue
        try:
            await asyncio.wait_for(reader.read(1), _WAIT_FOR_TRAFFIC)
        except TimeoutError:
            return True  # it waits for our request, as a proxy does
        except OSError:
            continue
        finally:
            writer.transport.abort()
    return False
