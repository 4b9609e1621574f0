"""The process that writes the index while a crawl runs, so that the crawl's own thread spends nothing on it.

`extensions.indexer` starts it. The first line of its input is the database's location, as JSON. A second line asks it
to leave the index whole and end, and the end of its input means that the crawl is gone. It prints a line for each
trouble.
"""

import json
import os
import select
import sys
from contextlib import closing

from squicrawl.model.allocator import tune_allocator
from squicrawl.model.errors import StoreError, StoreUnreachable
from squicrawl.model.processes import yield_to_the_crawl
from squicrawl.search import upkeep
from squicrawl.search.index import Folder
from squicrawl.search.merge_memory import limit_mapped_files
from squicrawl.search.writer import Writer
from squicrawl.store import open_database
from squicrawl.store.database import SqlDatabase

_RETRY_INTERVAL = 2.0
# tantivy builds a segment in blocks of a megabyte. Kept, those of earlier segments would add 35 MB to this process.
_LARGEST_BLOCK_KEPT = 256 << 10


def main() -> None:
    tune_allocator(_LARGEST_BLOCK_KEPT)
    yield_to_the_crawl()
    location = json.loads(sys.stdin.buffer.raw.readline())  # type: ignore[union-attr]
    while not _wait_for_input(0):
        try:
            with open_database(location) as database:
                _follow(database)
            return
        except StoreUnreachable:
            pass  # the crawl reports that itself
        except StoreError as error:
            print(" ".join(str(error).split()), flush=True)
        _wait_for_input(_RETRY_INTERVAL)


def _follow(database: SqlDatabase) -> None:
    """Until there is input. Whoever else holds the index meanwhile indexes the crawl's pages too."""
    folder = Folder.of(database)
    while not (writer := Writer.acquire(folder)):
        if _wait_for_input(upkeep.FEED_INTERVAL):
            return
    limit_mapped_files(folder.path)
    with closing(writer):
        while True:
            has_more = writer.step(database)
            if _wait_for_input(0 if has_more else upkeep.FEED_INTERVAL):
                break
        is_asked_to_finish = bool(os.read(sys.stdin.fileno(), 1))
        if is_asked_to_finish:
            upkeep.finish(database, writer)


def _wait_for_input(seconds: float) -> bool:
    """Returns whether there is any. The end of the input counts."""
    readable, _, _ = select.select([sys.stdin], [], [], seconds)
    return bool(readable)


if __name__ == "__main__":
    main()
