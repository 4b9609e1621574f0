"""Scrapy's DOWNLOADER: its downloader middlewares, over our client. Queueing is the scheduler's job, not this one's."""

import asyncio
import resource
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from scrapy.core.downloader.middleware import DownloaderMiddlewareManager
from scrapy.crawler import Crawler
from scrapy.http import Request, Response
from twisted.internet.defer import Deferred

from squicrawl.engine.errands import Errands
from squicrawl.engine.gate import Gate
from squicrawl.engine.private import wake
from squicrawl.engine.settings import words
from squicrawl.frontier.records import Visit
from squicrawl.model.urls import site_of
from squicrawl.net.bodies import Limits
from squicrawl.net.client import Client
from squicrawl.net.failures import EXHAUSTED, Failure, Postponed
from squicrawl.net.outage import OutageWatch
from squicrawl.net.resolver import Resolver
from squicrawl.spiders.base import crawl_of

MAX_ASIDE = 2000  # visits that may wait without counting against CONCURRENT_REQUESTS
_SPARE_FILES = 64  # for the store, the logs, name servers and the browser


class Downloader:
    def __init__(self, crawler: Crawler) -> None:
        settings, spider = crawler.settings, crawl_of(crawler)
        self._crawler, self._frontier = crawler, spider.frontier
        sockets = max(_file_limit() - _SPARE_FILES, 2)
        self._concurrency = min(self._frontier.manners.concurrency, sockets * 2 // 3)
        self._resolver = Resolver(words(settings, "SQUICRAWL_DNS_SERVERS"), settings.getfloat("DNS_TIMEOUT"))
        self._client = Client(
            self._resolver,
            spider.guard,
            {"User-Agent": spider.identity, **settings.getdict("DEFAULT_REQUEST_HEADERS")},
            self._concurrency,
            max_idle=min(sockets - self._concurrency, settings.getint("CONCURRENT_CONNECTIONS_PER_HANDLER")),
            keep_alive=settings.getfloat("CONNECTION_KEEPALIVE_TIMEOUT"),
            verifies=settings.getbool("DOWNLOAD_VERIFY_CERTIFICATES"),
        )
        self._timeout = settings.getfloat("DOWNLOAD_TIMEOUT")
        self._max_size = settings.getint("DOWNLOAD_MAXSIZE") or 1 << 62
        self._limits = Limits(min(settings.getint("SQUICRAWL_PAGE_MAXSIZE"), self._max_size), self._max_size)
        self._outage = OutageWatch(self._client, self._resolver, spider.fail)
        self._tasks: set[asyncio.Task[Any]] = set()
        self._aside = 0
        self._is_stopped = False
        self.errands = Errands(self._frontier, self._download)
        self.middleware = DownloaderMiddlewareManager.from_crawler(crawler)
        self.active: set[Request] = set()

    def needs_backout(self) -> bool:
        """Answered visits make room before they are parsed, so that the network and the CPU work at the same time."""
        aside = min(self._aside, MAX_ASIDE)
        is_full = len(self._tasks) - aside >= self._concurrency
        return is_full or self._frontier.open - aside >= self._concurrency * 3 // 2 or self._outage.is_offline

    @contextmanager
    def aside(self) -> Iterator[None]:
        """A visit that only waits, for its turn or for the browser, makes room for another."""
        self._aside += 1
        wake(self._crawler)
        try:
            yield
        finally:
            self._aside -= 1

    def fetch(self, request: Request) -> Deferred[Response | Request]:
        self.active.add(request)
        return Deferred.fromFuture(self.spawn(self._fetch(request)))

    def spawn(self, work: Any) -> asyncio.Task[Any]:
        """Run a coroutine that `stop` cancels."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    async def _fetch(self, request: Request) -> Response | Request:
        try:
            visit: Visit | None = request.meta.get("visit")
            if visit is None or visit.answered_at is not None:
                return await self.errands.fetch(request)
            return await self.middleware.download_async(self._transfer, request)
        except asyncio.CancelledError:
            raise Postponed from None
        finally:
            self.active.discard(request)

    async def _download(self, request: Request) -> Response:
        while isinstance(result := await self.middleware.download_async(self._transfer, request), Request):
            request = result
        return result

    async def _transfer(self, request: Request) -> Response:
        frontier, meta = self._frontier, request.meta
        visit: Visit | None = meta["visit"]
        if self._is_stopped:
            raise Postponed
        if visit and visit.failure:
            raise Failure(visit.failure)
        site = visit.site.id if visit and request.url == visit.lead.url else site_of(request.url)
        delay = max(frontier.delay_of(visit.site) if visit else frontier.manners.delay, meta.get("errand", 0))
        limits = self._limits
        if "errand" in meta or "download_maxsize" in meta or meta.get("any_body"):
            limits = Limits(0, meta.get("download_maxsize") or self._max_size, takes_any=True)
        gate = Gate(frontier, site, delay, visit, self._sleep)
        try:
            return await self._client.fetch(request, limits, meta.get("download_timeout", self._timeout), gate)
        except Failure as failure:
            if failure.reason == EXHAUSTED:
                self._client.close_idle()
                await asyncio.sleep(0.5)
            elif not await self._outage.explains(failure, request.url):
                raise
            raise Postponed from None
        finally:
            if gate.has_sent:
                if delay:
                    frontier.pacer.pause(site, frontier.clock() + delay)
                if visit:
                    visit.answered_at = frontier.clock()

    async def _sleep(self, seconds: float) -> None:
        with self.aside():
            await asyncio.sleep(seconds + 0.0005)  # the loop's timers are rounded to milliseconds

    def tidy(self) -> None:
        self._client.close_idle(only_old=True)
        self._frontier.pacer.forget_past(self._frontier.clock())

    async def stop(self) -> int:
        """Drop what is under way. It stays in the queue."""
        self._is_stopped = True
        tasks = list(self._tasks)
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        return len(tasks)

    def close(self) -> None:
        self._outage.close()
        self._client.close_idle()

    async def shut_down(self) -> None:
        await self.stop()
        await self._resolver.close()


def _file_limit() -> int:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 8192) if hard > 0 else 8192), hard))
    return resource.getrlimit(resource.RLIMIT_NOFILE)[0]
