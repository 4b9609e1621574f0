"""The process that writes the index while a crawl runs, so that the crawl's own thread spends nothing on it.

`extensions.indexer` starts it. The first line of its input is the database's location, as JSON. A second line asks it
to leave the index whole and end, and the end of its input means that the crawl is gone. It prints a line for each
trouble.
"""

import json
import math
import os
import select
import sys
import time
from contextlib import closing

from squicrawl.model.allocator import tune_allocator
from squicrawl.model.errors import StoreError, StoreUnreachable
from squicrawl.search import upkeep
from squicrawl.search.index import Folder
from squicrawl.search.writer import Writer
from squicrawl.store import open_database
from squicrawl.store.database import Database

# Each commit makes a segment, and small segments are merged again and again. So a commit is made only when the writer
# is full or someone is searching, and then as rarely as `upkeep.FRESHNESS` allows.
COMMIT_INTERVAL = 2.5
_FEED_INTERVAL = 0.2
_RETRY_INTERVAL = 2.0


class Follower:
    """Hands the index what is stored, a step at a time."""

    def __init__(self, database: Database, writer: Writer, folder: Folder) -> None:
        self._database = database
        self._writer = writer
        self._folder = folder
        self._committed_at = -math.inf

    def step(self) -> bool:
        """Returns whether there is more to do at once."""
        has_more = self._writer.feed(self._database)
        is_awaited = self._folder.is_wanted() and time.monotonic() - self._committed_at >= COMMIT_INTERVAL
        is_purge_due = bool(self._writer.cursor.purge) and not has_more
        if self._writer.is_full or is_purge_due or (is_awaited and self._writer.has_news):
            self._writer.commit()
            self._committed_at = time.monotonic()
        return has_more


def main() -> None:
    tune_allocator()
    location = json.loads(sys.stdin.buffer.raw.readline())  # type: ignore[union-attr]
    while not _has_input(0):
        try:
            with open_database(location) as database:
                _follow(database)
        except StoreUnreachable:
            pass  # the crawl reports that itself
        except StoreError as error:
            print(" ".join(str(error).split()), flush=True)
        _has_input(_RETRY_INTERVAL)


def _follow(database: Database) -> None:
    """Until there is input. Whoever else holds the index meanwhile indexes the crawl's pages too."""
    folder = Folder.of(database)
    while not (writer := Writer.acquire(folder)):
        if _has_input(_FEED_INTERVAL):
            return
    with closing(writer):
        follower = Follower(database, writer, folder)
        while not _has_input(0 if follower.step() else _FEED_INTERVAL):
            pass
        if os.read(sys.stdin.fileno(), 1):
            upkeep.finish(database, writer)


def _has_input(wait: float) -> bool:
    """The end of the input counts."""
    return bool(select.select([sys.stdin], [], [], wait)[0])


if __name__ == "__main__":
    main()
