"""Keeps the search index current while a crawl runs, and leaves it whole. `search.follower` does the work."""

import asyncio
import json
import logging
import os
import sys
from asyncio.subprocess import PIPE, Process
from contextlib import suppress
from typing import Self

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured

from squicrawl.engine.run import run_of
from squicrawl.model.errors import StoreError, StoreUnreachable
from squicrawl.search import follower, upkeep
from squicrawl.store.database import Database

logger = logging.getLogger(__name__)

# Seconds before the follower is started, or started again. A shorter crawl is indexed at its end with no process.
START_DELAY = 2.0


class Indexer:
    """A Scrapy extension. The text is safe in the database, so trouble with the index never stops a crawl."""

    def __init__(self, database: Database, location: str) -> None:
        self._database = database
        self._location = location
        self._stopping = asyncio.Event()
        self._last_warning = ""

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
        self._task = asyncio.create_task(self._keep_following())

    async def stop(self) -> None:
        self._stopping.set()
        await self._task
        try:
            upkeep.refresh(self._database)  # there is nothing left to do, unless no follower could finish
        except StoreUnreachable:
            pass  # the crawl reports that itself
        except StoreError as error:
            self._warn(str(error))

    async def _keep_following(self) -> None:
        while not await self._stops_within(START_DELAY):
            try:
                await self._run_follower()
            except OSError as error:
                self._warn(f"cannot start the process that writes the search index: {error.strerror}")

    async def _stops_within(self, seconds: float) -> bool:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._stopping.wait(), seconds)
        return self._stopping.is_set()

    async def _run_follower(self) -> None:
        """Returns when the process has ended."""
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", follower.__name__),
            stdin=PIPE,
            stdout=PIPE,
            env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},  # Scrapyd puts our egg on the path
            start_new_session=True,  # Ctrl-C is for the crawl, which still has pages to store
        )
        assert process.stdout
        instructing = asyncio.create_task(self._instruct(process))
        async for line in process.stdout:
            self._warn(line.decode(errors="replace").strip())
        if status := await process.wait():
            self._warn(f"the process that writes the search index ended with status {status}")
        instructing.cancel()

    async def _instruct(self, process: Process) -> None:
        assert process.stdin
        # The location may hold a password, which others could read in the process's arguments.
        process.stdin.write(f"{json.dumps(self._location)}\n".encode())
        await self._stopping.wait()
        process.stdin.write(b"\n")
        process.stdin.close()

    def _warn(self, trouble: str) -> None:
        if trouble != self._last_warning:
            self._last_warning = trouble
            logger.warning("%s. The index will catch up when it can.", trouble)
