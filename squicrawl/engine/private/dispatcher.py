"""Give each scheduled request one task for its whole life, where Scrapy's engine spends several, and many Deferreds."""

import asyncio
import contextvars
import logging
from collections.abc import Awaitable, Callable

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.http import Request, Response
from scrapy.http.request import _active_crawler
from scrapy.logformatter import LogFormatter
from scrapy.utils.log import logformatter_adapter
from twisted.python.failure import Failure

from squicrawl.engine.private import wake
from squicrawl.engine.private.scraping import Scraping

logger = logging.getLogger("scrapy.core.engine")  # whose messages these are, so that a user's log filters hold


class Dispatcher:
    """Stands in for `ExecutionEngine._start_scheduled_request`. The scheduler installs it as it opens.

    The engine still decides when to ask for a request, when the spider is idle, and how it closes.
    """

    def __init__(
        self,
        crawler: Crawler,
        fetch: Callable[[Request], Awaitable[Response | Request]],
        scraping: Scraping,
        on_done: Callable[[Request], None],
    ) -> None:
        """`on_done` is called once a request's callback, and the pipelines of all its items, have finished."""
        assert crawler.engine._slot
        assert crawler.spider
        self._crawler = crawler
        self._spider = crawler.spider
        self._engine = crawler.engine
        self._slot = crawler.engine._slot
        self._fetch = fetch
        self._scraping = scraping
        self._on_done = on_done
        self._tasks: dict[Request, asyncio.Task[None]] = {}  # the loop itself does not keep a task alive
        # Scrapy's own line for a response is at the DEBUG level, and is costly to make even when it is not shown.
        self._logs_responses = logger.isEnabledFor(logging.DEBUG) or type(crawler.logformatter) is not LogFormatter
        self._context = contextvars.copy_context()
        self._context.run(_active_crawler.set, crawler)  # by which the user's code can await a Request

    def install(self) -> None:
        self._engine._start_scheduled_request = self._start_next_request  # type: ignore[method-assign]

    def _start_next_request(self) -> bool:
        """Returns whether the scheduler had one."""
        request = self._slot.scheduler.next_request()
        if request is None:
            self._crawler.signals.send_catch_log(signals.scheduler_empty)
            return False
        self._slot.add_request(request)
        self._tasks[request] = asyncio.create_task(self._process(request), context=self._context.copy())
        return True

    async def _process(self, request: Request) -> None:
        try:
            result = await self._download(request)
            wake(self._crawler)  # the downloader has room again
            if isinstance(result, Request):
                self._engine.crawl(result)
            else:
                await self._scraping.scrape(result, request)
        except (Exception, asyncio.CancelledError):  # the user's code may have awaited something that was cancelled
            if self._tasks[request].cancelling():
                raise
            logger.exception("Error while processing %s", request, extra={"spider": self._spider})
        self._finish(request)

    async def _download(self, request: Request) -> Response | Request | Failure:
        try:
            result = await self._fetch(request)
            if isinstance(result, Response):
                self._report_response(result, request)
            return result
        except Exception:
            return Failure()  # type: ignore[no-untyped-call]

    def _report_response(self, response: Response, request: Request) -> None:
        """Log it and send its signal, as the engine does."""
        spider = self._spider
        if response.request is None:
            response.request = request
        if self._logs_responses and (message := self._engine.logformatter.crawled(response.request, response, spider)):
            logger.log(*logformatter_adapter(message), extra={"spider": spider})
        self._crawler.signals.send_catch_log(
            signals.response_received, response=response, request=response.request, spider=spider
        )

    def _finish(self, request: Request) -> None:
        try:
            self._on_done(request)
        finally:
            del self._tasks[request]
            wake(self._crawler)
            self._slot.remove_request(request)
