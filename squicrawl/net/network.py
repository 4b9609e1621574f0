"""All that the rest of the crawler needs of the network. It never waits for a site's turn: its caller does."""

from collections.abc import Callable
from contextlib import closing
from functools import partial

from scrapy.crawler import Crawler
from scrapy.http import Request, Response

from squicrawl.model.errors import Problem
from squicrawl.model.tasks import Tasks
from squicrawl.net.dns.nameservers import NameServers
from squicrawl.net.http.budget import ByteBudget
from squicrawl.net.http.certificates import TrustStore
from squicrawl.net.http.client import Client
from squicrawl.net.http.fetcher import HttpFetcher
from squicrawl.net.http.reply import Reply
from squicrawl.net.http.requests import RequestEncoder
from squicrawl.net.http.workarounds import Workarounds
from squicrawl.net.listeners import Listeners, has_listeners
from squicrawl.net.outage import PROBE_TIMEOUT, OutageWatch
from squicrawl.net.routing.guard import Guard
from squicrawl.net.routing.proxies import Proxies
from squicrawl.net.routing.router import Router
from squicrawl.net.routing.routes import split_url
from squicrawl.net.settings import NetworkSettings


class Network:
    """Each run has one, which builds the parts of this package. The engine asks it to locate and to download.

    Both raise Failure for what is the site's doing, and Postponed for our own trouble. If that trouble does not
    pass, `give_up` is called.
    """

    def __init__(self, crawler: Crawler, user_agent: str, give_up: Callable[[Problem], None]) -> None:
        settings = NetworkSettings(crawler.settings)
        guard = Guard(settings.allowed_networks)
        proxies = Proxies(settings.reads_proxy_variables)
        encoder = RequestEncoder(crawler.settings, user_agent)
        trust = TrustStore()
        tasks = Tasks()
        self.concurrency = settings.concurrency
        self._crawler = crawler
        self._settings = settings
        self._tasks = tasks
        self._seed_hosts: dict[str, None] = {}  # a set, in order
        self._budget = ByteBudget()
        self._client = Client(trust, settings.verifies_certificates, settings.pool, tasks)
        self._servers = NameServers(settings.dns_servers, settings.dns_timeout, self._seed_hosts, tasks)
        try_to_connect = partial(self._client.try_to_connect, timeout=PROBE_TIMEOUT)
        self._watch = OutageWatch(self._servers, try_to_connect, self._seed_hosts, give_up, tasks)
        self._router = Router(guard, proxies, self._servers, self._watch, self._seed_hosts, tasks)
        workarounds = Workarounds(self._client, trust, self.download, tasks)
        self._fetcher = HttpFetcher(settings, encoder, self._client, workarounds, self._router, self._watch)

    def trust(self, host: str) -> None:
        """A host that the user named may have any address."""
        self._seed_hosts[host] = None

    def needs_backout(self) -> bool:
        """Whether new requests should wait, in the sense of Scrapy's downloader."""
        return self._watch.is_down or self._servers.throttle.is_backed_up or self._budget.is_spent()

    async def locate(self, request: Request) -> str:
        """The address of the request's server, or its host if only a proxy can resolve that."""
        origin, _ = split_url(request.url)
        route = await self._router.route(request, origin)
        return route.server

    async def download(self, request: Request) -> Response:
        """A body that is not whole has the reason as the response's flag."""
        origin, path = split_url(request.url)
        route = await self._router.route(request, origin)
        listeners = Listeners(self._crawler) if has_listeners(self._crawler, *Listeners.SIGNALS) else None
        with closing(Reply(request, self._settings.limits_for(request.meta), listeners)) as reply:
            self._budget.arriving.add(reply)
            try:
                await self._fetcher.fetch(route, path, reply)
                response = await self._budget.admit(reply)
            finally:
                self._budget.arriving.discard(reply)
        if listeners:
            listeners.finish(response)
        return response

    async def close(self) -> None:
        await self._tasks.cancel()
        await self._client.close()
        self._servers.close()
