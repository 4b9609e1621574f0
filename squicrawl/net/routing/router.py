"""From a request to the addresses that it may connect to."""

import time
from collections.abc import Collection
from functools import partial

from scrapy.http import Request

from squicrawl.model.errors import BadArgument
from squicrawl.model.reasons import Reason
from squicrawl.model.tasks import Tasks
from squicrawl.net.dns.nameservers import NameServers
from squicrawl.net.dns.resolver import NameResolver
from squicrawl.net.failures import Failure
from squicrawl.net.outage import OutageWatch
from squicrawl.net.routing.guard import Guard
from squicrawl.net.routing.proxies import Proxies
from squicrawl.net.routing.routes import Proxy, Route, UrlOrigin, is_address


class Router:
    """Chooses a request's proxy, resolves the names, and has the guard judge the addresses. `Network` owns it."""

    def __init__(
        self,
        guard: Guard,
        proxies: Proxies,
        servers: NameServers,
        watch: OutageWatch,
        seed_hosts: Collection[str],
        tasks: Tasks,
    ) -> None:
        self._guard = guard
        self._proxies = proxies
        self._servers = servers
        self._watch = watch
        self._seed_hosts = seed_hosts
        self._resolver = NameResolver(servers, watch, tasks)

    async def route(self, request: Request, origin: UrlOrigin) -> Route:
        began = time.monotonic()
        self._watch.postpone_if_down(began)
        try:
            proxy = self._proxies.for_request(request, origin)
        except BadArgument as error:
            self._watch.give_up(str(error))
        host = origin.host
        is_seed = host in self._seed_hosts
        if proxy and proxy.resolves_names:
            found = await self._resolver.addresses_if_any(host)
        else:
            found = await self._resolver.addresses(host, is_typed=is_seed)
        allowed = found if is_seed else tuple(filter(self._guard.allows, found))
        if found and not allowed:
            if not is_address(host) and self._servers.has_resolved:
                await self._watch.check_name_servers(began)  # a captive portal gives its own private address
            raise Failure(Reason.PRIVATE)
        proxy_addresses = await self._addresses_of(proxy) if proxy else ()
        return Route(origin, allowed, proxy, proxy_addresses)

    async def add_ipv6(self, route: Route) -> bool:
        """For a route that did not connect. Returns whether asking for it again will now give more addresses."""
        host = (route.proxy or route.origin).host
        return await self._resolver.add_ipv6(host, is_typed=bool(route.proxy) or host in self._seed_hosts)

    async def _addresses_of(self, proxy: Proxy) -> tuple[str, ...]:
        try:
            return await self._resolver.addresses(proxy.host, is_typed=True)
        except Failure:
            self._watch.pause_for_proxy(proxy, partial(self._servers.ask, proxy.host, searches=True, afresh=True))
