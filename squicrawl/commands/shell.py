"""Scrapy's `shell`. With one of our spiders it sends requests as that spider would, and stores nothing."""

import argparse

from scrapy import Spider
from scrapy.commands import shell
from scrapy.core.engine import ExecutionEngine
from scrapy.crawler import Crawler

from squicrawl.cli import NamedCommand, exit_with
from squicrawl.model.errors import Problem


class Command(NamedCommand, shell.Command):
    """Runs Scrapy's command, and gives it a spider of ours in the form that `spiders.interactive` makes."""

    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        from squicrawl.spiders.base import BaseSpider
        from squicrawl.spiders.interactive import interactive_spider

        assert self.crawler_process
        loader = self.crawler_process.spider_loader
        load = loader.load

        def load_interactive(spider_name: str) -> type[Spider]:
            spider = load(spider_name)
            return interactive_spider(spider) if issubclass(spider, BaseSpider) else spider

        loader.load = load_interactive  # type: ignore[method-assign]
        try:
            super().run(args, opts)
        except Problem as problem:
            exit_with(problem)

    def _init_with_reactor(self, crawler: Crawler) -> None:
        """Our downloader needs its spider first, and the database must be opened in the thread that will use it."""
        from twisted.internet import reactor, threads

        def build() -> None:
            crawler.spider = crawler.spidercls.from_crawler(crawler)
            crawler.engine = ExecutionEngine(crawler)

        self._start_crawler_thread()
        threads.blockingCallFromThread(reactor, build)
