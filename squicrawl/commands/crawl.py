"""Scrapy's `crawl`, with one-line errors and honest exit statuses."""

import argparse
import asyncio
import gc
import os
from contextlib import suppress
from pathlib import Path
from typing import cast

from scrapy.commands import crawl
from scrapy.crawler import Crawler

from squicrawl.cli import OneLineErrors
from squicrawl.model.allocator import tune_allocator
from squicrawl.model.errors import AlreadyRunning, BadArgument, Problem, StoreError
from squicrawl.model.progress import CLEAR_LINE
from squicrawl.model.runs import RunState


class Command(OneLineErrors, crawl.Command):
    def process_options(self, args: list[str], opts: argparse.Namespace) -> None:
        from squicrawl.extensions.progress import is_watched

        super().process_options(args, opts)
        if is_watched(self.settings):
            self.settings.set("LOG_FORMAT", f"{CLEAR_LINE}%(message)s", "project")
            self.settings.set("LOG_COLOR", False, "project")
        if str(self.settings["LOG_LEVEL"]).upper() == "DEBUG":
            self.settings["LOG_LEVELS"].pop("scrapy", None)

    def work(self, args: list[str], opts: argparse.Namespace) -> None:
        (name,) = self.exactly(1, args)
        try:
            crawler = self._crawl(name, opts.spargs)
        except Problem as problem:
            if (job := opts.spargs.get("_job")) or name in self._spiders():  # a mistyped name is no run of anything
                self._record_false_start(name, job, problem)
            raise
        if (run := getattr(crawler.spider, "_run", None)) and (failure := getattr(run, "failure", None)):
            raise failure
        self.exitcode = int(bool(crawler.stats.get_value("finish_reason_error")))

    def _spiders(self) -> list[str]:
        assert self.crawler_process
        return self.crawler_process.spider_loader.list()

    def _crawl(self, name: str, arguments: dict[str, str]) -> Crawler:
        assert self.crawler_process
        process = self.crawler_process
        if name not in (names := self._spiders()):
            raise BadArgument(f"there is no spider {name!r}; choose from {', '.join(sorted(names))}")
        for feed in self.settings.getdict("FEEDS"):
            _check_writable(str(feed))
        crawler = process.create_crawler(name)
        crawling = cast(asyncio.Task[None], process.crawl(crawler, **arguments))
        _tune_memory()
        process.start()
        if crawling.done() and not crawling.cancelled():
            crawling.result()
        return crawler

    def _record_false_start(self, spider: str, job: str | None, problem: Problem) -> None:
        """So that `status` tells of it. Only a scheduled run, which no one watches, makes a database for that."""
        from squicrawl.store import open_database, runs

        state = RunState.REFUSED if isinstance(problem, AlreadyRunning) else RunState.FAILED
        if not isinstance(problem, StoreError):
            with (
                suppress(Problem),
                open_database(self.settings["SQUICRAWL_DB"], "crawl" if job else "edit") as database,
            ):
                runs.record_false_start(database, spider, job, state, str(problem))


def _tune_memory() -> None:
    # A crawl makes millions of small objects and few cycles, so Python need not look for those so often.
    gc.freeze()
    gc.set_threshold(50_000, 20, 20)
    tune_allocator()


def _check_writable(feed: str) -> None:
    """Scrapy would find out at the first item, and crawl on with a traceback for each."""
    if ":" not in feed and "%" not in feed:
        path = Path(feed).absolute()
        existing = next(place for place in (path, *path.parents) if place.exists())
        if existing.is_dir() == (existing == path) or not os.access(existing, os.W_OK):
            raise BadArgument(f"cannot write to {feed}")
