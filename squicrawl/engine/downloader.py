"""Scrapy's DOWNLOADER: its downloader middlewares, over our client. Queueing is the scheduler's job, not this one's."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from scrapy.core.downloader.middleware import DownloaderMiddlewareManager
from scrapy.crawler import Crawler
from scrapy.http import Request, Response
from twisted.internet.defer import Deferred

from squicrawl.engine.errands import Errands
from squicrawl.engine.gate import Gate
from squicrawl.engine.private import wake
from squicrawl.frontier.records import Visit
from squicrawl.model.urls import site_of
from squicrawl.net.failures import Failure, Postponed
from squicrawl.spiders.base import crawl_of

MAX_ASIDE = 2000  # visits that may wait without counting against CONCURRENT_REQUESTS


class Downloader:
    def __init__(self, crawler: Crawler) -> None:
        spider = crawl_of(crawler)
        self._crawler, self._frontier = crawler, spider.frontier
        self._network = spider.network
        self._concurrency = self._network.concurrency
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
        return is_full or self._frontier.open - aside >= self._concurrency * 3 // 2 or self._network.needs_backout()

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
        gate = Gate(frontier, site, delay, visit, self._sleep)
        meta["any_body"] = meta.get("any_body") or "errand" in meta
        try:
            server = await self._network.locate(request)
            await gate.before_connect(server)
            await gate.before_send(server)
            return await self._network.download(request)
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
        pass

    async def shut_down(self) -> None:
        await self.stop()
        await self._network.close()
