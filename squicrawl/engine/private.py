"""All that a crawl needs of Scrapy's private parts. Every crawl in the tests fails if they change."""

from collections.abc import AsyncIterator, Callable
from typing import Any

from scrapy.crawler import Crawler
from scrapy.http import Request
from scrapy.spiders import CrawlSpider, Rule

Outputs = AsyncIterator[Any]


def wake(crawler: Crawler) -> None:
    """Have the engine ask for requests now. Left alone, it asks an idle scheduler only every five seconds."""
    if slot := crawler.engine._slot:
        slot.nextcall.schedule()


def wrap_start(crawler: Crawler, wrap: Callable[[Outputs], Outputs]) -> None:
    """Pass what `start()` yields through `wrap`, after all spider middlewares. Call it as the scheduler opens."""
    if crawler.engine._start is not None:
        crawler.engine._start = wrap(crawler.engine._start)


def wrap_spider_output(crawler: Crawler, wrap: Callable[[Outputs, Request], Outputs]) -> None:
    """Pass what each callback and errback yields through `wrap`, after all spider middlewares.

    A spider middleware could not do this job, since it is not told which request an errback was called for.
    """
    scraper = crawler.engine.scraper
    handle = scraper.handle_spider_output_async

    def handle_wrapped(result: Outputs, request: Request, response: Any) -> Any:
        return handle(wrap(result, request), request, response)

    scraper.handle_spider_output_async = handle_wrapped  # type: ignore[method-assign, assignment]


def when_request_is_done(crawler: Crawler, callback: Callable[[Request], None]) -> None:
    """Call back once a request's callback, and the pipelines of all its items, have finished. No signal tells that."""
    slot = crawler.engine._slot
    assert slot
    remove = slot.remove_request

    def remove_request(request: Request) -> None:
        try:
            callback(request)
        finally:
            remove(request)

    slot.remove_request = remove_request  # type: ignore[method-assign]


def has_optional_parts(request: Request) -> bool:
    """Whether it has headers, cookies, `cb_kwargs` or flags. Their public properties would create empty ones."""
    return bool(request._headers or request._cookies or request._cb_kwargs or request._flags)


def compiled_rules(spider: CrawlSpider) -> list[Rule]:
    """The spider's rules, with the names of their callbacks resolved."""
    return spider._rules
