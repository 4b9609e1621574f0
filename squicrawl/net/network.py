"""All that the rest of the crawler needs of the network. It never waits for a site's turn: its caller does."""

import asyncio
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial

from scrapy.crawler import Crawler
from scrapy.http import Request, Response

from squicrawl.model.errors import BadArgument, Problem
from squicrawl.model.reasons import Reason
from squicrawl.net.dns.nameservers import NameServers
from squicrawl.net.dns.resolver import Resolver
from squicrawl.net.failures import Failure, Postponed
from squicrawl.net.http.budget import ByteBudget
from squicrawl.net.http.certificates import TrustStore
from squicrawl.net.http.client import EXHAUSTED, Client, TransferError
from squicrawl.net.http.reply import Reply
from squicrawl.net.http.requests import RequestEncoder
from squicrawl.net.http.workarounds import Workarounds
from squicrawl.net.listeners import Listeners, has_listeners
from squicrawl.net.outage import PROBE_TIMEOUT, OutageWatch
from squicrawl.net.routing.guard import Guard
from squicrawl.net.routing.routes import Origin, Proxies, Proxy, Route, is_address, split_url
from squicrawl.net.settings import NetworkSettings
from squicrawl.net.tasks import Tasks

_EXHAUSTION_PAUSE = 0.5
_TLS_TROUBLE = (Reason.BAD_CERTIFICATE, Reason.TLS_FAILED)
_REFUSES = "refuses us; check the user name and password"


class Network:
    """`locate` and `download` raise Failure for what is the site's doing, and Postponed for our own trouble."""

    def __init__(self, crawler: Crawler, user_agent: str, give_up: Callable[[Problem], None]) -> None:
        self._crawler = crawler
        self._settings = settings = NetworkSettings(crawler.settings)
        self.concurrency = settings.concurrency
        self._seeds: dict[str, None] = {}  # a set, in order
        self._guard = Guard(settings.allowed_networks)
        self._proxies = Proxies(crawler.settings.getbool("HTTPPROXY_ENABLED"))
        self._encoder = RequestEncoder(crawler.settings, user_agent)
        self._tasks, self._budget, trust = Tasks(), ByteBudget(), TrustStore()
        verifies = crawler.settings.getbool("DOWNLOAD_VERIFY_CERTIFICATES")
        self._client = Client(trust, verifies, settings.pool, self._tasks)
        self._workarounds = Workarounds(self._client, trust, self.download, self._tasks)
        self._servers = NameServers(settings.dns_servers, settings.dns_timeout, self._seeds, self._tasks)
        connects = partial(self._client.connects, timeout=PROBE_TIMEOUT)
        self._watch = OutageWatch(self._servers, connects, self._seeds, give_up, self._tasks)
        self._resolver = Resolver(self._servers, self._watch, self._tasks)

    def trust(self, host: str) -> None:
        """A host that the user named may have any address."""
        self._seeds[host] = None

    def needs_backout(self) -> bool:
        return self._watch.is_down or self._servers.throttle.is_backed_up or self._budget.is_spent()

    async def locate(self, request: Request) -> str:
        """The address of the request's server, or its host if only a proxy can resolve that."""
        return (await self._route(request, split_url(request.url)[0])).server

    async def download(self, request: Request) -> Response:
        """A body that is not whole has the reason as the response's flag."""
        origin, path = split_url(request.url)
        route = await self._route(request, origin)
        listeners = Listeners(self._crawler) if has_listeners(self._crawler, *Listeners.SIGNALS) else None
        with closing(Reply(request, self._settings.limits_for(request.meta), listeners)) as reply:
            self._budget.arriving.add(reply)
            try:
                await self._fetch(route, path, reply)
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

    async def _route(self, request: Request, origin: Origin) -> Route:
        began, host = time.monotonic(), origin.host
        self._watch.postpone_if_down(began)
        try:
            proxy = self._proxies.for_request(request, origin)
        except BadArgument as error:
            self._watch.give_up(str(error))
        if proxy and proxy.resolves_names:
            found = await self._resolver.addresses_if_any(host)
        else:
            found = await self._resolver.addresses(host, is_typed=host in self._seeds)
        allowed = found if host in self._seeds else tuple(filter(self._guard.allows, found))
        if found and not allowed:
            if not is_address(host) and self._servers.has_resolved:
                await self._watch.check_name_servers(began)
            raise Failure(Reason.PRIVATE)
        return Route(origin, allowed, proxy, await self._locate_proxy(proxy) if proxy else ())

    async def _locate_proxy(self, proxy: Proxy) -> tuple[str, ...]:
        try:
            return await self._resolver.addresses(proxy.host, is_typed=True)
        except Failure:
            self._watch.pause_for_proxy(proxy, partial(self._servers.ask, proxy.host, searches=True, afresh=True))

    async def _fetch(self, route: Route, path: str, reply: Reply) -> None:
        request, began = reply.request, time.monotonic()
        error = await self._transfer(route, path, reply)
        if error and not error.was_sent and await self._finds_another_way(route, error):
            route = await self._route(request, route.origin)
            error = await self._transfer(route, path, reply)
        request.meta["download_latency"] = (reply.answered_at or time.monotonic()) - began
        if route.proxy and reply.status == 407:
            self._watch.give_up_on_proxy(route.proxy, _REFUSES)
        if error:
            await self._judge(error, route, reply, began)
        else:
            self._watch.note_answer(route)

    async def _transfer(self, route: Route, path: str, reply: Reply) -> TransferError | None:
        request = reply.request
        options = self._encoder.options(request, bool(route.proxy))
        options.update(self._workarounds.options_for(route))
        timeout = self._settings.timeout_for(request.meta)
        try:
            await self._client.perform(route, path, self._encoder.headers(request), timeout, options, reply)
        except TransferError as error:
            is_framed = b"Content-Length" in reply.headers or b"Transfer-Encoding" in reply.headers
            is_whole = reply.status and error.is_abrupt_close and not is_framed and reply.protocol != "HTTP/2"
            return None if reply.is_stopped or is_whole else error.with_traceback(None)
        return None

    async def _finds_another_way(self, route: Route, error: TransferError) -> bool:
        """For a request that could not be sent."""
        if error.reason is Reason.BAD_CERTIFICATE and error.lacks_issuer:
            try:
                return await self._workarounds.complete_chain(route)
            except TransferError:
                raise Failure(Reason.CANNOT_CONNECT) from None
        if error.reason in (Reason.REFUSED, Reason.NO_ROUTE, Reason.CANNOT_CONNECT) and not error.is_exhaustion:
            host = (route.proxy or route.origin).host
            return await self._resolver.add_ipv6(host, is_typed=bool(route.proxy) or host in self._seeds)
        return False

    async def _judge(self, error: TransferError, route: Route, reply: Reply, began: float) -> None:
        """Returns only if part of the body came, and is kept."""
        if error.is_exhaustion or (reply.disk_error and reply.disk_error.errno in EXHAUSTED):
            await asyncio.sleep(_EXHAUSTION_PAUSE)
            raise Postponed
        if reply.disk_error:
            self._watch.give_up(f"cannot keep a large download in the temporary folder: {reply.disk_error.strerror}")
        if error.is_bad_trust_store:
            self._watch.give_up(f"cannot read the trusted certificates: {error}")
        if route.proxy and error.is_refusal_by_proxy:
            self._watch.give_up_on_proxy(route.proxy, _REFUSES)
        if route.proxy and route.proxy.scheme == "https" and error.reason in _TLS_TROUBLE and not error.tunnel_status:
            self._watch.give_up_on_proxy(route.proxy, f"cannot be used: {error.reason}")
        await self._watch.check_transfer(route, error.reason, began)
        if self._workarounds.change_protocol(route, error) and not reply.size:
            raise Failure(Reason.RESET)  # so that it is tried again
        if not reply.status or (error.reason is Reason.BAD_RESPONSE and not reply.size):
            raise Failure(error.reason)
        reply.flaw = Reason.TIMEOUT if error.reason is Reason.TIMEOUT else Reason.INCOMPLETE
