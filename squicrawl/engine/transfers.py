"""The last step before a download handler. Every request waits for its turn here, and holds no socket until then."""

import asyncio
import logging
import time
from typing import Any

from scrapy import signals
from scrapy.core.downloader.handlers import DownloadHandlers
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest, StopDownload
from scrapy.http import Request, Response

from squicrawl.engine.attempt import ATTEMPT, Attempt
from squicrawl.engine.download_stats import DownloadStats
from squicrawl.engine.handler import as_scrapy_error, fit_for_another_handler, reason_of
from squicrawl.engine.run import Run
from squicrawl.engine.unsupported import has_only_our_handler, has_other_handlers
from squicrawl.frontier.frontier import Task
from squicrawl.frontier.turns import SHORT_WAIT
from squicrawl.model.errors import StoreUnreachable
from squicrawl.model.reasons import Reason
from squicrawl.model.urls import site_of
from squicrawl.net.failures import Failure, Postponed
from squicrawl.net.listeners import has_listeners
from squicrawl.net.responses import flaw_of, wait_asked_by

logger = logging.getLogger(__name__)

ROBOTS_FOR = "squicrawl_robots_for"  # in `meta`: the Task that a request for robots.txt is made for
CRAWL_DELAY = "squicrawl_crawl_delay"  # in `meta`: robots.txt's, for a request that the frontier did not schedule
_TIMER_STEP = 0.0005  # the loop's timers are rounded to milliseconds


class Transfers:
    """Takes a request from the last downloader middleware to its handler, and tells the frontier how it went."""

    def __init__(self, crawler: Crawler, run: Run) -> None:
        self._crawler = crawler
        self._run = run
        self._frontier = run.frontier
        self._turns = run.frontier.turns
        self._has_cookie_jar = crawler.settings.getbool("COOKIES_ENABLED")
        self._handlers = DownloadHandlers(crawler)
        self._has_other_handlers = has_other_handlers(crawler.settings)
        self._has_only_our_handler = has_only_our_handler(crawler.settings)
        self._stats = DownloadStats(crawler) if crawler.settings.getbool("DOWNLOADER_STATS") else None

    async def transfer(self, request: Request) -> Response:
        meta = request.meta
        attempt: Attempt | None = meta.get(ATTEMPT)
        page_task = attempt.task if attempt else None
        self._note_login(request, attempt)
        site = site_of(request.url)
        self._signal(signals.request_reached_downloader, request)
        try:
            response = await self._in_turn(request, site, page_task or meta.get(ROBOTS_FOR))
        except Postponed:
            raise
        except Exception as error:
            if self._stats:
                self._stats.count_error(error)
            if reason_of(error) is Reason.DOWNLOAD_ERROR and not isinstance(error, IgnoreRequest | StopDownload):
                logger.error("Cannot download %s: %r", request.url, error)
            if page_task:
                self._turns.back_off(page_task.site, page_task.record, reason_of(error), was_told_to_wait=False)
                if isinstance(error, Failure):
                    raise as_scrapy_error(error) from error
            raise
        finally:
            self._signal(signals.request_left_downloader, request)
        if page_task:
            trouble = Reason.of(response.status) if response.status >= 400 else flaw_of(response)
            self._turns.back_off(page_task.site, page_task.record, trouble, wait_asked_by(response) is not None)
            # A site with one request at a time waits for this page's links, which may outrank what it has queued.
            if page_task.site.concurrency > 1:
                self._frontier.note_downloaded(page_task)
        return response

    def _note_login(self, request: Request, attempt: Attempt | None) -> None:
        """This is the first place that sees all that middlewares have added to the request."""
        has_chain_cookies = attempt is not None and "has_cookies" in attempt.task.record.notes
        is_private = self._run.logins.note(request, has_cookie_jar=self._has_cookie_jar or has_chain_cookies)
        if attempt:
            attempt.is_private = is_private

    async def _in_turn(self, request: Request, site: int, task: Task | None) -> Response:
        """Check the address, wait for the site's turn, and download, unless something has changed in the meantime."""
        address = await self._run.network.locate(request)
        delay = max(self._turns.delay_at(site, request.url), request.meta.get(CRAWL_DELAY, 0))
        await self._wait_for_turn(site, address, delay, task)
        sync = self._frontier.sync
        if self._frontier.transaction.blocklist.covers(site, request.url):
            raise Failure(Reason.BLOCKED)
        if not sync.has_lease or (task and not self._frontier.active.holds(task.site)):
            raise Postponed
        if task:
            self._frontier.note_sent(task)
        status = None
        retry_after = None
        try:
            response = await self._download(request)
            status = response.status
            retry_after = wait_asked_by(response)
            return response
        finally:
            self._turns.note_answer(site, address, delay, status, retry_after)

    async def _wait_for_turn(self, site: int, address: str, delay: float, task: Task | None) -> None:
        """A task that would wait long goes back to the queue. Any other request has no queue, and waits here."""
        deadline = time.monotonic() + 2 * SHORT_WAIT
        try:
            while wait := self._turns.claim(site, address, delay):
                if task and wait > SHORT_WAIT:
                    self._turns.hold_back(task.site, wait)
                    raise Postponed
                if task and time.monotonic() > deadline:
                    self._turns.send_to_end_of_line(task.site)
                    raise Postponed
                await asyncio.sleep(wait + _TIMER_STEP)
        except StoreUnreachable:
            raise Postponed from None

    async def _download(self, request: Request) -> Response:
        if self._has_other_handlers:
            fit_for_another_handler(request, self._crawler.settings, self._run.user_agent)
        if self._stats:
            self._stats.count_request(request)
        if self._has_only_our_handler and "download_handler" not in request.meta:
            response = await self._run.network.download(request)  # Scrapy would parse the URL to choose the handler
        else:
            response = await self._handlers.download_request_async(request)
        if self._stats:
            self._stats.count_response(response)
        self._signal(signals.response_downloaded, request, response=response)
        return response

    def _signal(self, signal: object, request: Request, **arguments: Any) -> None:
        if has_listeners(self._crawler, signal):
            self._crawler.signals.send_catch_log(signal, request=request, spider=self._crawler.spider, **arguments)
