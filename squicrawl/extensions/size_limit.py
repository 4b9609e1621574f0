"""SQUICRAWL_MAX_SIZE: stop a run, with everything saved, once the store has grown so large."""

import logging
from contextlib import suppress
from typing import Self

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured

from squicrawl.engine.options import max_size
from squicrawl.engine.run import MAX_SIZE, Run, run_of
from squicrawl.model.errors import StoreError

logger = logging.getLogger(__name__)


class SizeLimit:
    """The extension that measures the database and the search index at the start, and after each commit."""

    def __init__(self, run: Run, limit: int) -> None:
        self._run = run
        self._limit = limit
        self._has_stopped = False

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        if not (limit := max_size(crawler.settings)):
            raise NotConfigured
        extension = cls(run_of(crawler), limit)
        crawler.signals.connect(extension.spider_opened, signals.spider_opened)
        return extension

    def spider_opened(self) -> None:
        self._run.after_commit.append(self._stop_if_full)
        self._stop_if_full()

    def _stop_if_full(self) -> None:
        if self._has_stopped:
            return
        with suppress(StoreError, OSError):  # the next commit looks again
            size = self._size()
            if size >= self._limit:
                self._has_stopped = True
                advice = "Raise it, or make room with `drop` or `block`."
                logger.warning("The store has reached SQUICRAWL_MAX_SIZE, at %s MB. %s", f"{size / 1e6:,.1f}", advice)
                self._run.stop(MAX_SIZE)

    def _size(self) -> int:
        database = self._run.database
        files = database.side_folder.rglob("*") if database.side_folder else ()
        return database.size() + sum(file.stat().st_size for file in files if file.is_file())
