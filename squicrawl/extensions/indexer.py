"""Keeps the search index current while a crawl runs, and leaves it whole."""

import asyncio
import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Self

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured

from squicrawl.engine.run import run_of
from squicrawl.model.errors import StoreError, StoreUnreachable
from squicrawl.search import upkeep
from squicrawl.search.index import Folder
from squicrawl.search.writer import Writer
from squicrawl.store.database import Database

logger = logging.getLogger(__name__)

COMMIT_INTERVAL = 2.5  # each commit makes a segment that must be merged, so they are as rare as FRESHNESS allows
FEED_INTERVAL = 0.5
MAX_STALL = 0.1  # seconds for which feeding may hold up the crawl


class Indexer:
    """Documents are read on the crawl's thread, since another would wait for the interpreter at every call."""

    def __init__(self, database: Database) -> None:
        self._database, self._folder = database, Folder.of(database)
        self._writer: Writer | None = None
        self._stopping = asyncio.Event()
        self._committed_at = time.monotonic()
        self._last_warning = ""

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        run = run_of(crawler)
        if not run.plan.text or not run.database.side_folder:
            raise NotConfigured
        indexer = cls(run.database)
        crawler.signals.connect(indexer.start, signals.spider_opened)
        crawler.signals.connect(indexer.stop, signals.spider_closed)
        return indexer

    def start(self) -> None:
        self._task = asyncio.create_task(self._keep_current())

    async def stop(self) -> None:
        self._stopping.set()
        await self._task
        with self._forgiving():
            if self._writer:
                upkeep.finish(self._database, self._writer)
                self._let_go()
            else:
                upkeep.refresh(self._database)

    async def _keep_current(self) -> None:
        while not self._stopping.is_set():
            has_more = False
            with self._forgiving():
                self._writer = self._writer or Writer.acquire(self._folder)  # else its holder indexes our pages too
                has_more = bool(self._writer and await self._step(self._writer))
            with suppress(TimeoutError):
                await asyncio.wait_for(self._stopping.wait(), 0.001 if has_more else FEED_INTERVAL)

    async def _step(self, writer: Writer) -> bool:
        """Returns whether there is more to do."""
        deadline = time.monotonic() + MAX_STALL
        while (has_more := writer.feed(self._database)) and not writer.is_full and time.monotonic() < deadline:
            pass
        is_due = time.monotonic() - self._committed_at >= COMMIT_INTERVAL or (writer.cursor.purge and not has_more)
        if writer.is_full or (is_due and writer.has_news):
            self._committed_at = time.monotonic()
            await asyncio.to_thread(writer.commit)
        return has_more

    @contextmanager
    def _forgiving(self) -> Iterator[None]:
        """The text is safe in the database, so trouble with the index never stops a crawl."""
        try:
            yield
        except StoreError as error:
            self._let_go()
            if not isinstance(error, StoreUnreachable) and str(error) != self._last_warning:
                self._last_warning = str(error)
                logger.warning("%s. The index will catch up when it can.", error)

    def _let_go(self) -> None:
        if self._writer:
            self._writer.close()
        self._writer = None
