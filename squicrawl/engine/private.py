"""All that a crawl needs of Scrapy's private parts. tests/test_extending.py fails if they change."""

from collections.abc import Callable

from scrapy.crawler import Crawler
from scrapy.http import Request
from scrapy.spiders import CrawlSpider, Rule


def wake(crawler: Crawler) -> None:
    """Have the engine ask for requests now. Left alone, it asks an idle scheduler only every five seconds."""
    if slot := crawler.engine._slot:
        slot.nextcall.schedule()


def when_request_is_done(crawler: Crawler, callback: Callable[[Request], None]) -> None:
    """No signal tells that a request's callback, and the pipelines of all its items, have finished."""
    slot = crawler.engine._slot
    assert slot
    remove = slot.remove_request

    def remove_request(request: Request) -> None:
        try:
            callback(request)
        finally:
            remove(request)

    slot.remove_request = remove_request  # type: ignore[method-assign]


def compiled_rules(spider: CrawlSpider) -> list[Rule]:
    """The spider's rules, with the names of their callbacks resolved."""
    return spider._rules
