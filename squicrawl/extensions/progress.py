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
from scrapy.settings import SETTINGS_PRIORITIES, BaseSettings

from squicrawl.engine.run import Run, run_of
from squicrawl.model.errors import StoreError
from squicrawl.model.progress import CLEAR_LINE
from squicrawl.model.runs import Opening
from squicrawl.model.text import counted, listed_counts
from squicrawl.search.hits import top_hits
from squicrawl.store import overview
from squicrawl.store.feed_troubles import troubles

logger = logging.getLogger(__name__)

_OPENINGS = {
    Opening.RESUMED: "Resuming, with %s queued.",
    Opening.EDITED: "Going on with the new seeds and filters, and %s queued.",
    Opening.NEW_PASS: "A new pass, over %s.",
}
_LISTED = 10
_LONGEST_URL = 120


def is_watched(settings: BaseSettings) -> bool:
    return sys.stderr.isatty() and settings.getbool("LOG_ENABLED") and not settings["LOG_FILE"]


class Progress:
    def __init__(self, run: Run, crawler: Crawler) -> None:
        self._run, self._crawler, self._crawl = run, crawler, run.context.run.crawl
        self._is_live, self._has_feeds = is_watched(crawler.settings), getattr(crawler.spider, "_wants_feeds", False)
        self._interval = 0.5 if self._is_live else crawler.settings.getfloat("LOGSTATS_INTERVAL")
        self._began = time.monotonic()
        self._reporter: asyncio.Task[None] | None = None

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        progress = cls(run_of(crawler), crawler)
        crawler.signals.connect(progress.opened, signals.spider_opened)
        crawler.signals.connect(progress.closed, signals.spider_closed)
        return progress

    def opened(self) -> None:
        if line := _OPENINGS.get(self._run.context.run.opening):
            logger.info(line, counted(overview.figures(self._run.database, self._crawl)["queued"], "URL"))
        if self._interval:
            self._reporter = asyncio.create_task(self._report())

    async def _report(self) -> None:
        while True:
            await asyncio.sleep(self._interval)
            rate = self._run.frontier.sync.rate
            with suppress(StoreError):  # the frontier tells of that
                figures = overview.figures(self._run.database, self._crawl)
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
        if not self._run.failure or self._has_feeds:
            with suppress(StoreError):
                for line in self._feed_troubles() if self._run.failure else self._summary(reason):
                    logger.info(line)

    def _summary(self, reason: str) -> Iterator[str]:
        database, crawl, counts = self._run.database, self._crawl, self._run.frontier.sync.counts
        figures = overview.figures(database, crawl)
        ending = {"finished": "Finished", "shutdown": "Stopped"}.get(reason, f"Stopped by {reason}")
        entries = f", {counts['EntryRow']:,} new or changed entries" if self._has_feeds else ""
        reached, queued = counted(figures["sites"], "site"), counted(figures["queued"], "URL")
        yield (
            f"{ending} after {time.monotonic() - self._began:,.0f} s: {counted(counts['pages'], 'page')}{entries}. "
            f"The crawl has reached {reached} and has {queued} queued."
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
        yield from self._traps()
        yield from self._feed_troubles()
        if hits := top_hits(database, crawl, _LISTED):
            yield "Top hits:"
        for url, keyword, count, summary in hits:
            yield f"{count:>5} {keyword}  {url}  {''.join(text for text, _ in summary)}"
        yield from self._next_steps(reason)

    def _traps(self) -> Iterator[str]:
        traps, total = overview.traps(self._run.database, self._crawl, _LISTED)
        for root, reason, urls, example in traps:
            yield f"Left {counted(urls, 'URL')} on {root} ({reason}), such as {example[:_LONGEST_URL]}"
        if total > len(traps):
            yield f"And {counted(total - len(traps), 'more trap')}; `export urls` has the reason for each URL."

    def _feed_troubles(self) -> Iterator[str]:
        if self._has_feeds:
            database = self._run.database
            yield from overview.trouble_lines(troubles(database, self._crawl, database.now()))

    def _next_steps(self, reason: str) -> Iterator[str]:
        is_given = (self._crawler.settings.getpriority("SQUICRAWL_DB") or 0) > SETTINGS_PRIORITIES["project"]
        where = f", each with -s SQUICRAWL_DB={shlex.quote(self._run.database.name)}" if is_given else ""
        export = "export entries -o planet.html" if self._has_feeds else "export sites -o sites.csv"
        steps = ["search WORDS"] * self._run.plan.text + ["report -o report.html", export]
        yield f"Run the same command again to {'refresh' if reason == 'finished' else 'resume'}. Or try{where}:"
        program = _program()
        yield from (f"  {program} {step}" for step in steps)


def _program() -> str:
    """What to type to run us again. After `make crawl`, the virtual environment is not on the PATH."""
    name = Path(sys.argv[0]).name
    if name not in ("scrapy", "squicrawl"):
        return "scrapy"
    return name if shutil.which(name) else shlex.quote(os.path.relpath(sys.argv[0]))
