"""All that a crawl needs of Scrapy's private parts. Every crawl in the tests fails if they change.

This module has the small pieces. `dispatcher.py` takes each scheduled request through the engine, `downloading.py` runs
the downloader middlewares, and `scraping.py` takes the response through the spider and the pipelines.
"""

from collections.abc import AsyncIterator, Callable
from typing import Any

from scrapy.crawler import Crawler
from scrapy.http import Request
from scrapy.spiders import CrawlSpider, Rule

Outputs = AsyncIterator[Any]


def wake(crawler: Crawler) -> None:
    """Have the engine ask for requests now. Left alone, it asks an idle scheduler only every five seconds."""
    slot = crawler.engine._slot
    if slot and slot.nextcall._call is None:  # `schedule` checks this too, but only after a slow import
        slot.nextcall.schedule()


def wrap_start(crawler: Crawler, wrap: Callable[[Outputs], Outputs]) -> None:
    """Pass what `start()` yields through `wrap`, after all spider middlewares. Call it as the scheduler opens."""
    if crawler.engine._start is not None:
        crawler.engine._start = wrap(crawler.engine._start)


def has_optional_parts(request: Request) -> bool:
    """Whether it has headers, cookies, `cb_kwargs` or flags. Their public properties would create empty ones."""
    return bool(request._headers or request._cookies or request._cb_kwargs or request._flags)


def compiled_rules(spider: CrawlSpider) -> list[Rule]:
    """The spider's rules, with the names of their callbacks resolved."""
    return spider._rules
