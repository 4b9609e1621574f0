"""All that the rest of the crawler needs of the network. It never waits for a site's turn: its caller does."""

import asyncio
import re
import resource
import sys
import time
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial

import pycurl
from scrapy.crawler import Crawler
from scrapy.http import Request, Response
from scrapy.settings import BaseSettings

from squicrawl.model.errors import BadArgument, Problem
from squicrawl.model.reasons import Reason
from squicrawl.net.bodies import Limits
from squicrawl.net.budget import ByteBudget
from squicrawl.net.cache import Cache
from squicrawl.net.certificates import TrustStore
from squicrawl.net.client import CONNECT_TIMEOUT, EXHAUSTED, Client, Options, Pool, TransferError
from squicrawl.net.failures import Failure, Postponed
from squicrawl.net.guard import Guard
from squicrawl.net.listeners import Listeners, anyone_listens
from squicrawl.net.nameservers import NameServers
from squicrawl.net.outage import PROBE_TIMEOUT, OutageWatch
from squicrawl.net.reply import Reply
from squicrawl.net.requests import RequestEncoder
from squicrawl.net.resolver import Resolver
from squicrawl.net.routes import Origin, Proxies, Proxy, Route, is_address, split_url
from squicrawl.net.tasks import Tasks

_UNLIMITED_CONCURRENCY = 4096
_UNLIMITED_DNS_TIMEOUT = 60.0
_UNLIMITED_SIZE = sys.maxsize // 2
_WANTED_FILES = 8192
_SPARE_FILES = 64  # for the store, the logs, name servers and the browser
_EXHAUSTION_PAUSE = 0.5
_REFUSES = "refuses us; check the user name and password"
_CERTIFICATE_SIZE = 64 * 1024
_REMEMBERED_ORIGINS, _REMEMBERED_FOR = 2000, 3600.0
# The body ends with the connection, whatever its headers say.
_UNFRAMED: Options = {
    pycurl.HTTP_VERSION: pycurl.CURL_HTTP_VERSION_1_0,
    pycurl.IGNORE_CONTENT_LENGTH: True,
    pycurl.FRESH_CONNECT: True,
    pycurl.FORBID_REUSE: True,
}


class Network:
    """`locate` and `download` raise Failure for what is the site's doing, and Postponed for our own trouble."""

    def __init__(self, crawler: Crawler, user_agent: str, give_up: Callable[[Problem], None]) -> None:
        self._crawler, settings = crawler, crawler.settings
        sockets = max(_raise_file_limit() - _SPARE_FILES, 2)
        wanted = int(_number(settings, "CONCURRENT_REQUESTS")) or _UNLIMITED_CONCURRENCY
        self.concurrency = min(wanted, sockets * 2 // 3)
        self._timeout = _number(settings, "DOWNLOAD_TIMEOUT")
        most = int(_number(settings, "DOWNLOAD_MAXSIZE")) or _UNLIMITED_SIZE
        self._limits = Limits(min(int(_number(settings, "SQUICRAWL_PAGE_MAXSIZE")) or most, most), most)
        self._guard = Guard(_words(settings, "SQUICRAWL_ALLOW_NETWORKS"))
        self._proxies = Proxies(settings.getbool("HTTPPROXY_ENABLED"))
        try:
            headers = {"User-Agent": user_agent, **settings.getdict("DEFAULT_REQUEST_HEADERS")}
            self._encoder = RequestEncoder(headers, settings["DOWNLOAD_BIND_ADDRESS"])
        except (TypeError, ValueError) as error:
            raise BadArgument(f"DEFAULT_REQUEST_HEADERS: {error}") from None
        self._seeds: dict[str, None] = {}  # a set, in order
        self._tasks, self._budget, self._trust_store = Tasks(), ByteBudget(), TrustStore()
        self._workarounds = Cache[Options](_REMEMBERED_ORIGINS, _REMEMBERED_FOR)  # by origin
        self._issuers = Cache[bytes](_REMEMBERED_ORIGINS, _REMEMBERED_FOR)  # by URL
        kept = min(sockets - self.concurrency, int(_number(settings, "CONCURRENT_CONNECTIONS_PER_HANDLER")))
        pool = Pool(kept, _number(settings, "CONNECTION_KEEPALIVE_TIMEOUT"))
        verifies = settings.getbool("DOWNLOAD_VERIFY_CERTIFICATES")
        self._client = Client(self._trust_store, verifies, pool, self._tasks)
        dns_timeout = _number(settings, "DNS_TIMEOUT") or _UNLIMITED_DNS_TIMEOUT
        self._servers = NameServers(_words(settings, "SQUICRAWL_DNS_SERVERS"), dns_timeout, self._seeds, self._tasks)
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
        listeners = Listeners(self._crawler) if anyone_listens(self._crawler) else None
        with closing(Reply(request, self._limits_for(request), listeners)) as reply:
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

    def _limits_for(self, request: Request) -> Limits:
        meta = request.meta
        if "download_maxsize" in meta:
            return Limits(0, meta["download_maxsize"] or _UNLIMITED_SIZE, takes_any=True)
        return Limits(0, self._limits.document, takes_any=True) if meta.get("any_body") else self._limits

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
        request.meta["download_latency"] = time.monotonic() - began
        if route.proxy and reply.status == 407:
            self._watch.give_up_on_proxy(route.proxy, _REFUSES)
        if error:
            await self._judge(error, route, reply, began)
        else:
            self._watch.note_answer(route)

    async def _transfer(self, route: Route, path: str, reply: Reply) -> TransferError | None:
        request = reply.request
        options = self._encoder.options(request, bool(route.proxy))
        options.update(self._workarounds.get(route.origin.url) or ())
        timeout = float(request.meta.get("download_timeout", self._timeout) or 0)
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
            return await self._complete_chain(route)
        if error.reason in (Reason.REFUSED, Reason.NO_ROUTE, Reason.CANNOT_CONNECT) and not error.is_exhaustion:
            host = (route.proxy or route.origin).host
            return await self._resolver.add_ipv6(host, is_typed=bool(route.proxy) or host in self._seeds)
        return False

    async def _complete_chain(self, route: Route) -> bool:
        try:
            sent = await self._client.certificates_of(route)
        except TransferError as error:
            await self._watch.check_transfer(route, error.reason, time.monotonic())
            raise Failure(error.reason) from None
        if issuers := await self._trust_store.complete(sent, partial(self._fetch_issuer, route.proxy)):
            self._work_around(route, {pycurl.CAINFO_BLOB: issuers, pycurl.SSL_OPTIONS: pycurl.SSLOPT_NO_PARTIALCHAIN})
        return bool(issuers)

    async def _fetch_issuer(self, proxy: Proxy | None, url: str) -> bytes:
        """Through the guard, like any link. Passing trouble here is not held against the certificate."""
        if (body := self._issuers.get(url)) is None:
            meta = {"download_maxsize": _CERTIFICATE_SIZE, "download_timeout": CONNECT_TIMEOUT}
            try:
                response = await self.download(Request(url, meta=meta | ({"proxy": proxy.url} if proxy else {})))
            except ValueError:
                return b""
            except Failure as failure:
                if failure.may_pass:
                    raise Failure(Reason.CANNOT_CONNECT) from None
                return b""
            body = response.body
            if response.status == 200 and not response.flags:
                self._issuers.put(url, body)
        return body

    def _work_around(self, route: Route, options: Options) -> None:
        self._workarounds.put(route.origin.url, {**(self._workarounds.get(route.origin.url) or {}), **options})

    async def _judge(self, error: TransferError, route: Route, reply: Reply, began: float) -> None:
        """Returns only if part of the body came, and is kept."""
        if error.is_exhaustion or (reply.disk_error and reply.disk_error.errno in EXHAUSTED):
            await asyncio.sleep(_EXHAUSTION_PAUSE)
            raise Postponed
        if reply.disk_error:
            self._watch.give_up(f"cannot keep a large download in the temporary folder: {reply.disk_error.strerror}")
        if error.is_bad_trust_store:
            self._watch.give_up(f"cannot read the trusted certificates: {error}")
        if route.proxy and (error.is_refusal_by_proxy or error.distrusts_proxy):
            self._watch.give_up_on_proxy(route.proxy, "has a bad certificate" if error.distrusts_proxy else _REFUSES)
        if error.is_about_framing and pycurl.HTTP_VERSION not in (self._workarounds.get(route.origin.url) or ()):
            self._work_around(route, _UNFRAMED)
            raise Failure(Reason.RESET)  # which is tried again, after the site's delay
        await self._watch.check_transfer(route, error.reason, began)
        if not reply.status or (error.reason is Reason.BAD_RESPONSE and not reply.size):
            raise Failure(error.reason)
        reply.flaw = Reason.TIMEOUT if error.reason is Reason.TIMEOUT else Reason.INCOMPLETE


def _number(settings: BaseSettings, name: str) -> float:
    with suppress(TypeError, ValueError):
        if 0 <= (number := float(settings[name])) <= _UNLIMITED_SIZE:
            return number
    raise BadArgument(f"{name} must be a number from 0, not {settings[name]!r}")


def _words(settings: BaseSettings, name: str) -> list[str]:
    """A setting that lists things between commas or spaces."""
    return re.findall(r"[^\s,]+", ",".join(settings.getlist(name)))


def _raise_file_limit() -> int:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        wanted = min(hard, _WANTED_FILES) if hard > 0 else _WANTED_FILES
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
    return resource.getrlimit(resource.RLIMIT_NOFILE)[0]
