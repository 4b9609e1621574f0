"""Scrapy's SCHEDULER: the frontier, on the engine's event loop."""

import asyncio
import logging
from typing import Self, cast

from scrapy import Spider
from scrapy.core.engine import EngineState
from scrapy.core.scheduler import BaseScheduler
from scrapy.crawler import Crawler
from scrapy.http import Request
from scrapy.utils.defer import deferred_from_coro
from twisted.internet.defer import Deferred

from squicrawl.engine.downloader import Downloader
from squicrawl.engine.private import wake, when_request_is_done
from squicrawl.frontier.records import Visit
from squicrawl.model.errors import StoreError
from squicrawl.model.urls import origin_of
from squicrawl.net.failures import Failure, Postponed
from squicrawl.spiders.base import crawl_of

logger = logging.getLogger(__name__)

_TICK = 0.2
_GRACE = 1.5  # for requests under way when the crawl is told to stop


class Scheduler(BaseScheduler):
    supports_skip_dupefilter_once = True

    def __init__(self, crawler: Crawler) -> None:
        self._crawler, self._spider = crawler, crawl_of(crawler)
        self._frontier = self._spider.frontier
        self._downloader = cast(Downloader, crawler.engine.downloader)
        self._visits: dict[Request, Visit] = {}
        self._alarm: asyncio.TimerHandle | None = None
        self._alarm_at = 0.0

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def open(self, spider: Spider) -> None:
        when_request_is_done(self._crawler, self._done)
        self._ticker = asyncio.create_task(self._tick())

    def enqueue_request(self, request: Request) -> bool:
        return self._spider.offer(request)

    def has_pending_requests(self) -> bool:
        return bool(self._frontier.open) or not self._frontier.journal.is_drained

    def next_request(self) -> Request | None:
        try:
            while not self._spider.failure and (visit := self._frontier.next_visit()):
                if not visit.for_robots:
                    request = self._spider.request_for(visit)
                    self._visits[request] = visit
                    return request
                self._downloader.spawn(self._read_robots(visit))
                if self._downloader.needs_backout():
                    return None
        except StoreError as error:
            self._spider.fail(error)
        if self._frontier.is_spent and not self._frontier.open:
            self._spider.stop("max_pages")
        elif not self._frontier.is_spent:
            self._set_alarm(self._frontier.journal.wakes_at())
        return None

    def _set_alarm(self, moment: float) -> None:
        now = self._frontier.clock()
        if self._alarm and now < self._alarm_at <= moment:
            return
        if self._alarm:
            self._alarm.cancel()
        self._alarm_at = moment
        self._alarm = asyncio.get_running_loop().call_later(max(moment - now, 0) + 0.001, wake, self._crawler)

    async def _read_robots(self, visit: Visit) -> None:
        robots = trouble = None
        try:
            robots, trouble = await self._downloader.errands.read_robots(origin_of(visit.lead.url), visit)
        except Postponed:
            pass
        except Exception as error:  # from a user's downloader middleware
            logger.error("Cannot read the robots.txt of %s: %r", visit.site.root, error)
            robots = self._frontier.robots.failed(origin_of(visit.lead.url), Failure(type(error).__name__))
        finally:
            self._frontier.finish_robots(visit, robots, trouble)
            wake(self._crawler)

    def _done(self, request: Request) -> None:
        if visit := self._visits.pop(request, None):
            self._frontier.finish(visit)

    async def _tick(self) -> None:
        """Commit on time even when the engine is too busy to ask for requests, and keep a stop prompt."""
        closing_for = 0.0
        while True:
            await asyncio.sleep(_TICK)
            self._downloader.tidy()
            try:
                if not self._spider.failure:
                    self._frontier.journal.sync_if_due()
            except StoreError as error:
                self._spider.fail(error)
            if self._crawler.engine.state is EngineState.SPIDER_CLOSING:
                closing_for += _TICK
                if closing_for > _GRACE or self._spider.failure:
                    await self._downloader.stop()
            else:
                wake(self._crawler)

    def close(self, reason: str) -> Deferred[None]:
        return deferred_from_coro(self._close(reason))

    async def _close(self, reason: str) -> None:
        self._ticker.cancel()
        if self._alarm:
            self._alarm.cancel()
        await self._downloader.shut_down()
        self._spider.end_run(reason)
