"""Take a response through the spider, its middlewares and the pipelines, by a short way if no user's code is on it."""

import logging
from collections.abc import Callable
from typing import Any

from scrapy.core.scraper import _aset_parent_id
from scrapy.crawler import Crawler
from scrapy.http import Request, Response
from scrapy.utils.python import global_object_name
from twisted.python.failure import Failure

from squicrawl.engine.private import Outputs

logger = logging.getLogger(__name__)

_OUR_COMPONENTS = (
    "squicrawl.middlewares.priority.DomainRootPriorityMiddleware",
    "squicrawl.pipelines.Pipelines",
    "squicrawl.pipelines.StorePipeline",
)


class Scraping:
    """`Dispatcher` gives it the result of each download, in place of Scrapy's `Scraper`.

    That one starts tasks for the items, in case a pipeline waits, and adds ten generators, in case a middleware takes
    exceptions. Our own components do neither, so it is needed only for the user's, and for failures.
    """

    def __init__(self, crawler: Crawler, wrap_outputs: Callable[[Outputs, Request], Outputs]) -> None:
        """What each callback and errback yields passes through `wrap_outputs`, after all spider middlewares.

        A spider middleware could not do that job, since it is not told which request an errback was called for.
        """
        scraper = crawler.engine.scraper
        self._scraper = scraper
        self._wrap_outputs = wrap_outputs
        self._our_callback: Callable[..., Any] = crawler.spider._on_response  # type: ignore[union-attr]
        self._output_methods = list(filter(None, scraper.spidermw.methods["process_spider_output"]))
        components = (*scraper.spidermw.middlewares, scraper.itemproc, *scraper.itemproc.middlewares)
        self._has_only_our_components = all(map(_is_ours, components))
        self._wrap_outputs_in_scraper()

    async def scrape(self, result: Response | Failure, request: Request) -> None:
        """Returns once the callback or errback, and the pipelines of all its items, have finished."""
        if isinstance(result, Response) and self._runs_only_our_code(result, request):
            await self._scrape_directly(result, request)
        else:
            await self._scraper._scrape(result, request)

    def _runs_only_our_code(self, response: Response, request: Request) -> bool:
        """A downloader middleware may have given the response another request, with another callback."""
        return self._has_only_our_components and response.request is request and request.callback == self._our_callback

    async def _scrape_directly(self, response: Response, request: Request) -> None:
        try:
            outputs = await self._our_callback(response, **request.cb_kwargs)
            outputs = _aset_parent_id(outputs, request.id)
            for process_spider_output in self._output_methods:
                outputs = process_spider_output(response, outputs)
            async for item in self._wrap_outputs(outputs, request):
                await self._process_item(item, response)
        except Exception as error:
            self._scraper._handle_spider_error(error, request, response)

    async def _process_item(self, item: Any, response: Response) -> None:
        """The user's log formatter may raise here. As in Scrapy, the page's other outputs still go on."""
        try:
            await self._scraper.start_itemproc_async(item, response=response)
        except Exception:
            logger.exception("Error processing an item")

    def _wrap_outputs_in_scraper(self) -> None:
        handle = self._scraper.handle_spider_output_async

        def handle_wrapped(outputs: Outputs, request: Request, response: Any) -> Any:
            return handle(self._wrap_outputs(outputs, request), request, response)

        self._scraper.handle_spider_output_async = handle_wrapped  # type: ignore[method-assign, assignment]


def _is_ours(component: object) -> bool:
    """The user may add a class to one of our modules, such as `pipelines.py`, so ours are named one by one."""
    return global_object_name(type(component)) in _OUR_COMPONENTS
