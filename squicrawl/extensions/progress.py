"""For the person watching: a live line on a terminal, a periodic one in a log, and a summary at the end."""

import asyncio
import logging
import shutil
import sys
import time
from contextlib import suppress
from typing import Self

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.settings import BaseSettings

from squicrawl.engine.run import Run, run_of
from squicrawl.extensions.summary import Summary
from squicrawl.model.errors import StoreError
from squicrawl.model.progress import CLEAR_LINE
from squicrawl.model.runs import Opening
from squicrawl.model.text import counted
from squicrawl.store.reports import overview

logger = logging.getLogger(__name__)

_OPENINGS = {
    Opening.RESUMED: "Resuming, with %s queued.",
    Opening.EDITED: "Going on with the new seeds and filters, and %s queued.",
    Opening.NEW_PASS: "A new pass, over %s.",
}
_LIVE_INTERVAL = 0.5  # seconds, which is how often a commit changes the figures


def is_watched(settings: BaseSettings) -> bool:
    """Whether the log goes to a terminal."""
    return sys.stderr.isatty() and settings.getbool("LOG_ENABLED") and not settings["LOG_FILE"]


class Progress:
    """The extension that tells how a run begins, goes and ends. It stands in for Scrapy's `LogStats`."""

    def __init__(self, run: Run, crawler: Crawler) -> None:
        self._run = run
        self._crawl = run.context.run.crawl
        self._summary = Summary(run, crawler.settings, reads_feeds=getattr(crawler.spider, "_wants_feeds", False))
        self._is_live = is_watched(crawler.settings)
        self._interval = _LIVE_INTERVAL if self._is_live else crawler.settings.getfloat("LOGSTATS_INTERVAL")
        self._began = time.monotonic()
        self._reporter: asyncio.Task[None] | None = None

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        progress = cls(run_of(crawler), crawler)
        crawler.signals.connect(progress.spider_opened, signals.spider_opened)
        crawler.signals.connect(progress.spider_closed, signals.spider_closed)
        return progress

    def spider_opened(self) -> None:
        if line := _OPENINGS.get(self._run.context.run.opening):
            logger.info(line, counted(overview.figures(self._run.database, self._crawl)["queued"], "URL"))
        if self._interval:
            self._reporter = asyncio.create_task(self._report())

    def spider_closed(self, reason: str) -> None:
        if self._reporter:
            self._reporter.cancel()
        if self._is_live:
            _show_live("")
        with suppress(StoreError):
            for line in self._summary.lines(reason, time.monotonic() - self._began):
                logger.info(line)

    async def _report(self) -> None:
        show = _show_live if self._is_live else logger.info
        while True:
            await asyncio.sleep(self._interval)
            with suppress(StoreError):  # the frontier reports trouble with the store
                show(self._progress_line())

    def _progress_line(self) -> str:
        figures = overview.figures(self._run.database, self._crawl)
        parts = (
            counted(figures["sites"], "site"),
            counted(figures["pages"], "page"),
            f"{figures['queued']:,} queued",
            f"{self._run.frontier.sync.rate:.1f} pages/s",
            counted(sum(figures["errors"].values()), "error"),
        )
        return ", ".join(parts)


def _show_live(line: str) -> None:
    """It replaces the last one, and so it must not wrap."""
    width = shutil.get_terminal_size().columns - 1
    print(CLEAR_LINE + line[:width], end="", file=sys.stderr, flush=True)
