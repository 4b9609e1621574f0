"""The last spider middleware: a short cut from the spider to the frontier."""

from collections.abc import AsyncIterator
from typing import Any, Self

from scrapy.crawler import Crawler
from scrapy.http import Request, Response

from squicrawl.engine.requests import Requests
from squicrawl.engine.run import run_of


class HandoverMiddleware:
    """The engine spends a task and a signal on each request that it schedules, which is more than all else costs.

    Disable this to have `request_scheduled` sent for every link; the crawl is the same, only slower.
    """

    def __init__(self, requests: Requests) -> None:
        self._requests = requests

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(run_of(crawler).requests)

    async def process_spider_output(self, response: Response | None, result: AsyncIterator[Any]) -> AsyncIterator[Any]:
        async for output in result:
            if isinstance(output, Request):
                self._requests.enqueue(output)
            else:
                yield output
