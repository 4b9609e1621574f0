"""For the person watching: a live line on a terminal, a periodic one in a log, and a summary at the end."""

import asyncio
import logging
import os
import shlex
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Self

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.settings import BaseSettings

from squicrawl.model.errors import StoreError
from squicrawl.model.text import counted, listed_counts
from squicrawl.spiders.base import Crawl, crawl_of
from squicrawl.store import overview

logger = logging.getLogger(__name__)

CLEAR_LINE = "\r\x1b[K"
_LISTED = 10


def is_watched(settings: BaseSettings) -> bool:
    return sys.stderr.isatty() and settings.getbool("LOG_ENABLED") and not settings["LOG_FILE"]


class Progress:
    def __init__(self, spider: Crawl, is_live: bool, interval: float) -> None:
        self._spider, self._journal = spider, spider.frontier.journal
        self._is_live, self._interval = is_live, 0.5 if is_live else interval
        self._began = time.monotonic()
        self._reporter: asyncio.Task[None] | None = None

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        progress = cls(crawl_of(crawler), is_watched(crawler.settings), crawler.settings.getfloat("LOGSTATS_INTERVAL"))
        crawler.signals.connect(progress.opened, signals.spider_opened)
        crawler.signals.connect(progress.closed, signals.spider_closed)
        return progress

    def opened(self) -> None:
        run = self._journal.run
        if run.opening != "new":
            queued = counted(overview.figures(self._spider.database, run.crawl)["queued"], "URL")
            logger.info("Resuming, with %s queued." if run.opening == "resumed" else "A new pass, over %s.", queued)
        if self._interval:
            self._reporter = asyncio.create_task(self._report())

    async def _report(self) -> None:
        marks = [(self._began, 0)]
        while True:
            await asyncio.sleep(self._interval)
            now, pages = time.monotonic(), self._journal.counts["pages"]
            marks = [*(mark for mark in marks[:-1] if mark[0] > now - 10), marks[-1], (now, pages)]
            rate = (pages - marks[0][1]) / (now - marks[0][0])
            with suppress(StoreError):  # the frontier tells of that
                figures = overview.figures(self._spider.database, self._journal.run.crawl)
                sites, errors = counted(figures["sites"], "site"), counted(sum(figures["errors"].values()), "error")
                queue = f"{figures['queued']:,} queued"
                line = f"{sites}, {counted(figures['pages'], 'page')}, {queue}, {rate:.1f} pages/s, {errors}"
                if self._is_live:
                    print(
                        CLEAR_LINE + line[: shutil.get_terminal_size().columns - 1], end="", file=sys.stderr, flush=True
                    )
                else:
                    logger.info(line)

    def closed(self, reason: str) -> None:
        if self._reporter:
            self._reporter.cancel()
        if self._is_live:
            print(CLEAR_LINE, end="", file=sys.stderr, flush=True)
        if not self._spider.failure or self._spider.wants_feeds:
            with suppress(StoreError):
                for line in self._feed_troubles() if self._spider.failure else self._summary(reason):
                    logger.info(line)

    def _summary(self, reason: str) -> Iterator[str]:
        database, crawl, counts = self._spider.database, self._journal.run.crawl, self._journal.counts
        figures = overview.figures(database, crawl)
        ending = {"finished": "Finished", "shutdown": "Stopped"}.get(reason, f"Stopped by {reason}")
        entries = f", {counts['entries']:,} new or changed entries" if self._spider.wants_feeds else ""
        yield (
            f"{ending} after {time.monotonic() - self._began:,.0f} s: {counted(counts['pages'], 'page')}{entries}. "
            f"The crawl has reached {counted(figures['sites'], 'site')} and has {figures['queued']:,} URLs queued."
        )
        for name in ("errors", "flawed", "skipped"):
            if figures[name]:
                yield f"{name.title()}: {listed_counts(figures[name])}."
        sites, urls = overview.count_put_off(database, crawl)
        if sites:
            first = ", ".join(
                f"{site['root']} until {site['until']}" for site in overview.waiting_sites(database, crawl, 3)
            )
            yield f"Put off: {counted(urls, 'URL')} on {counted(sites, 'site')} that must wait ({first})."
        yield from self._feed_troubles()
        for place, (url, keyword, count, summary) in enumerate(overview.top_hits(database, crawl, _LISTED)):
            yield from ["Top hits:"] if place == 0 else []
            yield f"{count:>5} {keyword}  {url}  {summary or ''}"
        yield from self._next_steps(reason)

    def _feed_troubles(self) -> Iterator[str]:
        if self._spider.wants_feeds:
            troubles = overview.feed_troubles(self._spider.database, self._journal.run.crawl)
            yield from (f"{feed['url']}: {feed['trouble']}" for feed in troubles[: 5 * _LISTED])
            yield from ["`status` lists more."] if len(troubles) > 5 * _LISTED else []

    def _next_steps(self, reason: str) -> Iterator[str]:
        is_given = (self._spider.settings.getpriority("SQUICRAWL_DB") or 0) > 20
        where = f", each with -s SQUICRAWL_DB={shlex.quote(self._spider.database.name)}" if is_given else ""
        steps = ["search WORDS"] * self._spider.plan.text + ["report -o report.html", "export sites -o sites.csv"]
        yield f"Run the same command again to {'refresh' if reason == 'finished' else 'resume'}. Or try{where}:"
        program = _program()
        yield from (f"  {program} {step}" for step in steps)


def _program() -> str:
    """What to type to run us again. After `make crawl`, the virtual environment is not on the PATH."""
    name = Path(sys.argv[0]).name
    if name not in ("scrapy", "squicrawl"):
        return "scrapy"
    return name if shutil.which(name) else shlex.quote(os.path.relpath(sys.argv[0]))
