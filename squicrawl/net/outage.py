"""Tell a site that is down from a network that is."""

import asyncio
import logging
import time
from collections.abc import Callable

from squicrawl.model.errors import Problem
from squicrawl.net.client import Client
from squicrawl.net.failures import DNS_FAILED, NO_ROUTE, Failure
from squicrawl.net.resolver import Resolver

logger = logging.getLogger(__name__)

GIVE_UP_AFTER = 3600.0
_FRESH = 0.25  # a sign of life that is younger than this needs no probe
_PROBE_EVERY = 1.0


class OutageWatch:
    """When a request fails, it checks that servers which answered a moment ago can still be reached."""

    def __init__(self, client: Client, resolver: Resolver, give_up: Callable[[Problem], None]) -> None:
        self._client, self._resolver, self._give_up = client, resolver, give_up
        self._probes: dict[bool, tuple[float, asyncio.Task[bool]]] = {}
        self._waiting: asyncio.Task[None] | None = None

    @property
    def is_offline(self) -> bool:
        return self._waiting is not None and not self._waiting.done()

    async def explains(self, failure: Failure, url: str) -> bool:
        """Whether the failure is the network's. If so, the crawl is offline until that is back."""
        if not failure.may_pass:
            return False
        answering = self._client.answering
        # Until a server has answered, only the name servers can tell an offline machine from an IPv6-only host.
        of_dns = failure.reason == DNS_FAILED or (failure.reason == NO_ROUTE and not answering)
        alive_at = self._resolver.answered_at if of_dns else max(answering.values(), default=0)
        # One server that stops answering proves nothing, nor do name servers that this crawl has done without.
        can_tell = bool(alive_at or not answering) if of_dns else len(answering) > 1 or failure.reason == NO_ROUTE
        if not self.is_offline and (not can_tell or time.monotonic() - alive_at < _FRESH or await self._is_up(of_dns)):
            return False
        if not answering:
            self._give_up(Problem(f"cannot fetch {url}: {failure.reason}; is this machine online?"))
        elif not self.is_offline:
            self._waiting = asyncio.create_task(self._wait(of_dns))
        return True

    async def _is_up(self, of_dns: bool) -> bool:
        began, probe = self._probes.get(of_dns, (0, None))
        if probe is None or (probe.done() and time.monotonic() - began > _PROBE_EVERY):
            probe = asyncio.create_task(self._resolver.responds() if of_dns else self._reaches_any())
            self._probes[of_dns] = time.monotonic(), probe
        return await asyncio.shield(probe)

    async def _reaches_any(self) -> bool:
        for address, port in reversed(list(self._client.answering)):
            try:
                async with asyncio.timeout(3):
                    transport, _ = await asyncio.get_running_loop().create_connection(asyncio.Protocol, address, port)
            except OSError:
                continue
            transport.abort()
            return True
        return False

    async def _wait(self, of_dns: bool) -> None:
        logger.warning("The network seems to be down. Waiting for it; nothing is lost.")
        deadline = time.monotonic() + GIVE_UP_AFTER
        while not await self._is_up(of_dns):
            if time.monotonic() > deadline:
                self._give_up(Problem("the network has been down for an hour; run the same command to resume"))
                return
            await asyncio.sleep(_PROBE_EVERY)
        logger.info("The network is back.")

    def close(self) -> None:
        for task in (self._waiting, *(probe for _, probe in self._probes.values())):
            if task:
                task.cancel()
