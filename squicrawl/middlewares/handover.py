"""The last spider middleware: a short cut from the spider to the frontier."""

from collections.abc import AsyncIterator
from typing import Any, Self

from scrapy.crawler import Crawler
from scrapy.http import Request, Response

from squicrawl.spiders.base import Crawl, crawl_of


class HandoverMiddleware:
    """The engine spends a task and a signal on each request that it schedules, which is more than all else costs.

    Disable this to have `request_scheduled` sent for every link; the crawl is the same, only slower.
    """

    def __init__(self, spider: Crawl) -> None:
        self._spider = spider

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawl_of(crawler))

    async def process_spider_output(self, response: Response | None, result: AsyncIterator[Any]) -> AsyncIterator[Any]:
        async for output in result:
            if isinstance(output, Request):
                self._spider.offer(output)
            else:
                yield output
