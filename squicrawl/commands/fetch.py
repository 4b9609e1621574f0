"""Scrapy's `fetch`. With one of our spiders it sends requests as that spider would, and stores nothing."""

import argparse
import asyncio
from collections.abc import AsyncIterator
from typing import Any, cast

from scrapy import Spider
from scrapy.commands import fetch
from scrapy.http import Request

from squicrawl.cli import OneLineErrors, check_spider_name
from squicrawl.model.errors import BadArgument, Problem


class Command(OneLineErrors, fetch.Command):
    """With no `--spider`, or a plain one, Scrapy's own command runs."""

    def work(self, args: list[str], opts: argparse.Namespace) -> None:
        from squicrawl.spiders.base import BaseSpider
        from squicrawl.spiders.interactive import interactive_spider, turn_off_storage

        assert self.crawler_process
        turn_off_storage(self.settings)
        loader = self.crawler_process.spider_loader
        if opts.spider:
            check_spider_name(opts.spider, loader.list())
        if opts.spider and issubclass(spider := loader.load(opts.spider), BaseSpider):
            self._fetch_with(interactive_spider(spider), self._request(args, opts), opts)
        else:
            fetch.Command.run(self, args, opts)

    def _request(self, args: list[str], opts: argparse.Namespace) -> Request:
        urls = self.expect_arguments(0 if opts.curl else 1, args)
        meta = {"dont_redirect": opts.no_redirect}
        try:
            return Request.from_curl(opts.curl, meta=meta) if opts.curl else Request(urls[0], meta=meta)
        except ValueError as error:
            raise BadArgument(str(error)) from None

    def _fetch_with(self, spider: type[Spider], request: Request, opts: argparse.Namespace) -> None:
        assert self.crawler_process
        outcomes: list[Any] = []

        async def start(spider: Spider) -> AsyncIterator[Any]:
            download = spider.crawler.engine.download_async(request)
            outcomes.extend(await asyncio.gather(download, return_exceptions=True))
            return
            yield  # Scrapy needs a generator

        spider.start = start  # type: ignore[method-assign, assignment]
        crawler = self.crawler_process.create_crawler(spider)
        crawling = cast(asyncio.Task[None], self.crawler_process.crawl(crawler))
        self.crawler_process.start()
        crawling.result()
        for outcome in outcomes:
            if isinstance(outcome, BaseException):
                raise crawler.spider._run.failure or Problem(f"cannot fetch {request.url}: {outcome}")  # type: ignore[union-attr]
            self._print_response(outcome, opts)
