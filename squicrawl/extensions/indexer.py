"""Keeps the search index current while a crawl runs, and completes it at the end. `search.follower` does the work."""

import asyncio
import json
import logging
import math
import os
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured

from squicrawl.engine.run import run_of
from squicrawl.model.errors import StoreError, StoreUnreachable
from squicrawl.model.processes import start_module
from squicrawl.search import follower, upkeep
from squicrawl.store.database import SqlDatabase

logger = logging.getLogger(__name__)

# The follower starts when the index lacks so many changes. Fewer take less time to index than a process takes to start,
# so they are left to the next search or to the end of the crawl.
MIN_BACKLOG = 300
_WATCH_INTERVAL = 2.0
_WARNING_INTERVAL = 3600.0


class Indexer:
    """A Scrapy extension. The text is safe in the database, so trouble with the index never stops a crawl."""

    def __init__(self, database: SqlDatabase, location: str) -> None:
        self._database = database
        self._location = location
        self._follower: subprocess.Popen[bytes] | None = None
        self._warned_at = -math.inf

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        run = run_of(crawler)
        if not run.plan.text or not run.database.side_folder:
            raise NotConfigured
        indexer = cls(run.database, os.fspath(crawler.settings["SQUICRAWL_DB"]))
        crawler.signals.connect(indexer.start, signals.spider_opened)
        crawler.signals.connect(indexer.stop, signals.spider_closed)
        return indexer

    def start(self) -> None:
        self._task = asyncio.create_task(self._watch())

    async def stop(self) -> None:
        self._task.cancel()
        if self._follower:
            troubles, _ = await asyncio.to_thread(self._follower.communicate, b"\n")
            self._report(troubles)
        with self._errors_as_warnings():
            upkeep.refresh(self._database)  # there is nothing left to do if a follower has finished

    async def _watch(self) -> None:
        while True:
            await asyncio.sleep(_WATCH_INTERVAL)
            with self._errors_as_warnings():
                if self._follower:
                    self._listen_to(self._follower)
                elif upkeep.backlog(self._database) >= MIN_BACKLOG:
                    self._follower = self._start_follower()

    def _start_follower(self) -> subprocess.Popen[bytes]:
        process = start_module(follower.__name__, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert process.stdin and process.stdout
        os.set_blocking(process.stdout.fileno(), False)
        # The location may hold a password, which others could read in the process's arguments.
        process.stdin.write(f"{json.dumps(self._location)}\n".encode())
        return process

    def _listen_to(self, process: subprocess.Popen[bytes]) -> None:
        assert process.stdout
        if process.poll() is not None:
            self._follower = None
            self._report(process.communicate()[0])
            self._warn(f"the process that writes the search index ended with status {process.returncode}")
        else:
            self._report(process.stdout.read() or b"")

    def _report(self, troubles: bytes) -> None:
        for line in troubles.decode(errors="replace").splitlines():
            self._warn(line)

    @contextmanager
    def _errors_as_warnings(self) -> Iterator[None]:
        try:
            yield
        except StoreUnreachable:
            pass  # the crawl reports that itself
        except StoreError as error:
            self._warn(str(error))
        except OSError as error:
            self._warn(f"cannot run the process that writes the search index: {error.strerror}")

    def _warn(self, trouble: str) -> None:
        """Warn seldom, whatever the text: one cause, such as a full disk, names another file each time."""
        if time.monotonic() - self._warned_at >= _WARNING_INTERVAL:
            self._warned_at = time.monotonic()
            logger.warning("%s. The index will catch up when it can.", trouble)
