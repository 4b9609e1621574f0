"""Scrapy's SCHEDULER: the frontier, on the engine's event loop."""

import asyncio
import logging
import math
import time
from typing import Self, cast

from scrapy import Spider
from scrapy.core.engine import EngineState
from scrapy.core.scheduler import BaseScheduler
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider
from scrapy.http import Request
from scrapy.utils.defer import deferred_from_coro
from twisted.internet.defer import Deferred

from squicrawl.engine.attempt import Attempt
from squicrawl.engine.crashes import NO_PAGE
from squicrawl.engine.downloader import Downloader
from squicrawl.engine.private import Outputs, wake, wrap_start
from squicrawl.engine.private.dispatcher import Dispatcher
from squicrawl.engine.private.scraping import Scraping
from squicrawl.engine.run import MAX_PAGES, Run, run_of
from squicrawl.frontier.frontier import Task
from squicrawl.model.errors import Problem
from squicrawl.model.outcome import Ending, Outcome
from squicrawl.model.reasons import Reason
from squicrawl.model.urls import origin_of
from squicrawl.net.failures import Postponed

logger = logging.getLogger(__name__)

_TICK = 0.2  # seconds between checks on whether to commit or to stop
_GRACE = 1.5  # seconds for requests under way when the crawl is told to stop
_TIMER_MARGIN = 0.001  # seconds, so that a timer which is rounded down does not fire before its moment


class Scheduler(BaseScheduler):
    """Passes the engine's requests to `Intake`, gives it those whose turn has come, and commits on time."""

    supports_skip_dupefilter_once = True

    def __init__(self, crawler: Crawler, run: Run) -> None:
        self._crawler = crawler
        self._run = run
        self._frontier = run.frontier
        self._downloader = cast(Downloader, crawler.engine.downloader)
        self._attempts: dict[Request, Attempt] = {}
        self._timer: asyncio.TimerHandle | None = None
        self._timer_at = 0.0

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler, run_of(crawler))

    def open(self, spider: Spider) -> None:
        wrap_start(self._crawler, self._run.intake.from_start)
        scraping = Scraping(self._crawler, self._classify_outputs)
        Dispatcher(self._crawler, self._downloader.fetch_function(), scraping, self._on_request_done).install()
        self._ticker = asyncio.create_task(self._tick())

    def enqueue_request(self, request: Request) -> bool:
        return self._run.intake.enqueue(request)

    def _classify_outputs(self, outputs: Outputs, request: Request) -> Outputs:
        return self._run.intake.from_page(outputs, self._attempts[request])

    def has_pending_requests(self) -> bool:
        return bool(self._frontier.under_way) or not self._frontier.sync.is_drained

    def next_request(self) -> Request | None:
        self._run.crash_guard.note_page(NO_PAGE)
        try:
            while not self._run.failure and (task := self._frontier.next_task()):
                if task.is_for_robots:
                    self._downloader.tasks.start(self._read_robots(task))
                    if self._downloader.needs_backout():
                        return None
                elif request := self._begin(task):
                    return request
        except Problem as problem:
            self._run.fail(problem)
        if not self._frontier.has_reached_max_pages:
            self._set_timer(self._frontier.sync.wakes_at())
        elif not self._frontier.under_way:
            self._run.stop(MAX_PAGES)
        return None

    def _begin(self, task: Task) -> Request | None:
        """Open the task's attempt and return its request. Skip a task that the user's code must first yield again."""
        data = self._run.requests.data(task.record)
        is_outdated = self._run.requests.is_outdated(task.record)
        if data is None or is_outdated:
            reason = Reason.NOT_YIELDED if is_outdated else Reason.LOST
            self._frontier.complete(task, Outcome(task.record, Ending.SKIPPED, reason))
            return None
        attempt = Attempt(task)
        request = self._run.requests.request_for(attempt, data)
        self._attempts[request] = attempt
        self._downloader.expect(request, attempt)
        return request

    def _set_timer(self, moment: float) -> None:
        """Have the engine ask for requests at that moment, unless it is to do so sooner."""
        now = time.monotonic()
        if self._timer and now < self._timer_at <= moment:
            return
        if self._timer:
            self._timer.cancel()
        self._timer_at = moment
        delay = max(moment - now, 0) + _TIMER_MARGIN
        self._timer = asyncio.get_running_loop().call_later(delay, wake, self._crawler)

    async def _read_robots(self, task: Task) -> None:
        trouble = None
        try:
            trouble = await self._downloader.robots.step(origin_of(task.record.url), task)
        except Postponed:
            pass
        except CloseSpider as request_to_close:  # from a downloader middleware
            self._run.stop(request_to_close.reason)
        except Exception:
            logger.exception("Error while reading the robots.txt of %s", task.record.url)
        finally:
            self._frontier.complete_robots(task, trouble)
            wake(self._crawler)

    def _on_request_done(self, request: Request) -> None:
        self._run.crash_guard.note_page(NO_PAGE)
        if attempt := self._attempts.pop(request, None):
            self._run.has_fetched |= attempt.was_fetched
            self._frontier.complete(attempt.task, attempt.close())

    async def _tick(self) -> None:
        """Commit on time even when the engine is too busy to ask for requests, and keep a stop prompt."""
        stop_at = math.inf
        while True:
            self._run.crash_guard.heartbeat()
            await asyncio.sleep(_TICK)
            try:
                if not self._run.failure:
                    self._run.crash_guard.note_page(NO_PAGE)
                    self._frontier.sync.sync_if_due()
            except Problem as problem:
                self._run.fail(problem)
            if self._crawler.engine.state is EngineState.SPIDER_CLOSING:
                stop_at = min(stop_at, time.monotonic() + _GRACE - _TICK)
                if time.monotonic() > stop_at or self._run.failure:
                    await self._downloader.stop()
            else:
                wake(self._crawler)

    def close(self, reason: str) -> Deferred[None]:
        return deferred_from_coro(self._close(reason))

    async def _close(self, reason: str) -> None:
        self._ticker.cancel()
        if self._timer:
            self._timer.cancel()
        self._run.crash_guard.close()
        await self._downloader.stop()
        await self._run.network.close()
        self._run.end(reason)
