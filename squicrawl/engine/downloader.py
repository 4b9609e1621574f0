"""Scrapy's DOWNLOADER: its middlewares and handlers, with no queue of its own. Waiting is the frontier's job."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Any

from scrapy.crawler import Crawler
from scrapy.http import Request, Response
from scrapy.utils.defer import maybe_deferred_to_future
from twisted.internet.defer import Deferred

from squicrawl.engine.attempt import Attempt
from squicrawl.engine.handler import as_scrapy_error
from squicrawl.engine.private import wake
from squicrawl.engine.private.downloading import DownloaderMiddlewares
from squicrawl.engine.robots import RobotsFetcher
from squicrawl.engine.run import run_of
from squicrawl.engine.transfers import Transfers
from squicrawl.engine.unscheduled import UnscheduledFetcher
from squicrawl.engine.unsupported import has_other_handlers, refusal_of_meta
from squicrawl.model.errors import BadArgument
from squicrawl.model.tasks import Tasks
from squicrawl.net.failures import Failure, Postponed

MAX_UNCOUNTED = 500  # requests that may wait, as for the browser, without counting against CONCURRENT_REQUESTS
_UNFINISHED_PER_DOWNLOAD = 1.5  # bounds the responses that wait in memory for the spider and the pipelines
# Requests that start in one turn of the loop while the reader's workers have pages. Hundreds at once would come back at
# once, and the workers would run dry meanwhile. On real pages, both 4 and 16 saved a tenth of the time.
_MOST_STARTS_PER_TURN = 16


class Downloader:
    """Downloads the requests that the scheduler has checked. Any other, such as an awaited one, is checked here."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._run = run_of(crawler)
        self._frontier = self._run.frontier
        self._concurrency = self._run.manners.concurrency
        self._transfers = Transfers(crawler, self._run)
        self._fetching: set[asyncio.Task[Any]] = set()  # the tasks that are inside `fetch_async`
        self._scheduled: dict[Request, Attempt] = {}  # until their downloads start, in the next turn of the loop
        self._uncounted = 0
        self._is_stopped = False
        self.robots = RobotsFetcher(self._run, self._download)
        self._unscheduled = UnscheduledFetcher(crawler.settings, self._run, self.robots, self._download)
        self.middleware = DownloaderMiddlewares.from_crawler(crawler)
        self.active: set[Request] = set()
        self.tasks = Tasks()  # for robots.txt and the browser; each counts as one download, and `stop` cancels it

    def needs_backout(self) -> bool:
        """Answered requests make room before they are parsed, so that the network and the CPU work at the same time."""
        uncounted = min(self._uncounted, MAX_UNCOUNTED)
        downloading = len(self.active) + len(self.tasks) - uncounted
        unfinished = self._frontier.under_way - uncounted
        if downloading >= self._concurrency or unfinished >= int(self._concurrency * _UNFINISHED_PER_DOWNLOAD):
            return True
        reader = self._run.reader
        if reader.is_behind or (reader.is_busy and len(self._scheduled) >= _MOST_STARTS_PER_TURN):
            return True
        return self._run.network.needs_backout()

    @contextmanager
    def uncounted(self) -> Iterator[None]:
        """Within the block, one request does not count against CONCURRENT_REQUESTS, as it mostly waits."""
        self._uncounted += 1
        wake(self._crawler)
        try:
            yield
        finally:
            self._uncounted -= 1

    def expect(self, request: Request, attempt: Attempt) -> None:
        """The scheduler has checked it. It is known by identity, since the user's code can copy its `meta`."""
        self._scheduled[request] = attempt
        self.active.add(request)
        if len(self._scheduled) == _MOST_STARTS_PER_TURN:
            wake(self._crawler)  # for the next turn's requests

    def fetch(self, request: Request) -> Deferred[Response | Request]:
        """Scrapy's engine calls this for a request that is awaited."""
        self.active.add(request)
        return Deferred.fromFuture(asyncio.create_task(self.fetch_async(request)))

    def fetch_function(self) -> Callable[[Request], Awaitable[Response | Request]]:
        """What to call for a scheduled request. That needs no Deferred, unless a subclass has its own `fetch`."""
        return self.fetch_async if type(self).fetch is Downloader.fetch else self._fetch_by_subclass

    async def _fetch_by_subclass(self, request: Request) -> Response | Request:
        try:
            return await maybe_deferred_to_future(self.fetch(request))
        finally:  # the subclass may have answered by itself
            self._scheduled.pop(request, None)
            self.active.discard(request)

    async def fetch_async(self, request: Request) -> Response | Request:
        """Download in the caller's task. If `stop` cancels that meanwhile, the task gets Postponed, and goes on."""
        task = asyncio.current_task()
        assert task
        self._fetching.add(task)
        try:
            attempt = self._scheduled.pop(request, None)
            result: Response | Request
            if attempt is None:
                self._check_awaited(request)
                result = await self.fetch_unscheduled(request)
            elif self._is_stopped:
                raise Postponed
            elif attempt.task.failure:
                raise as_scrapy_error(Failure(attempt.task.failure))
            else:
                result = await self.middleware.download_async(self._transfers.transfer, request)
        except asyncio.CancelledError:
            task.uncancel()
            raise Postponed from None
        finally:
            self._fetching.discard(task)
            self.active.discard(request)
        if isinstance(result, Response):
            self._crawler.stats.inc_value("response_received_count")
        elif attempt:
            self._run.intake.from_downloader(result, attempt)
        return result

    def _check_awaited(self, request: Request) -> None:
        """End the run if the request's `meta` asks for what cannot be done."""
        settings = self._crawler.settings
        refusal = refusal_of_meta(request.meta, settings)
        if request.meta.get("playwright") and not has_other_handlers(settings):
            refusal = BadArgument("meta['playwright'] is for a request that is yielded, not one that is awaited")
        if refusal:
            self._run.fail(refusal)
            raise Postponed

    async def fetch_unscheduled(self, request: Request) -> Response:
        """For the browser, and for user code that awaits a request."""
        with self.uncounted():
            return await self._unscheduled.fetch(request)

    async def _download(self, request: Request) -> Response:
        """A request that a middleware returns in place of a response is made at once, since it has no queue."""
        while not self._is_stopped:
            result = await self.middleware.download_async(self._transfers.transfer, request)
            if not isinstance(result, Request):
                return result
            request = result
        raise Postponed

    async def stop(self) -> None:
        """Drop what is under way. It stays in the queue."""
        self._is_stopped = True
        while self._fetching:
            self._fetching.pop().cancel()
        await self.tasks.cancel()

    def close(self) -> None:
        """Scrapy requires this method. Closing the network must be awaited, so the scheduler does that."""
