"""Keep the index in step with the database, whether this process or another is the one that writes it."""

import math
import sys
import time
from collections.abc import Callable
from contextlib import closing, suppress
from typing import NoReturn, TypeVar

from tantivy import Searcher

from squicrawl.model.errors import StoreError
from squicrawl.model.progress import progress
from squicrawl.search.index import Cursor, Folder, drop_idle_searcher
from squicrawl.search.writer import DOCUMENTS_PER_STEP, Writer
from squicrawl.store.database import SqlDatabase
from squicrawl.store.shared import documents

FRESHNESS = 5.0  # seconds within which a stored page can be found
PATIENCE = 10.0  # seconds that we wait for another writer who shows no sign of life
BRIEF_WAIT = 3.0  # seconds that one search waits for a writer who is far behind
FEED_INTERVAL = 0.2  # seconds between two looks at the database, for a writer that follows it
_POLL = 0.05
_POLLS_PER_NOTICE = 100
_FOLLOWING_PAUSE = 2.0
_T = TypeVar("_T")


def refresh(database: SqlDatabase, lag: float = 0.0, timeout: float = math.inf) -> bool:
    """Make the index whole. If another is writing it, wait until it lacks only the last `lag` seconds.

    Returns False if that other writer seems to be stopped, or takes longer than `timeout`.
    """
    folder = Folder.of(database)
    wanted = documents.last_change(database, before=database.now() - lag if lag else math.inf)
    least_number = wanted.number or min(documents.count(database), 1)  # an empty index is never fresh enough
    last_state = None  # of the index's files; while it changes, the other writer is alive
    changed_at = time.monotonic()
    polls = 0
    while not _catch_up(database, folder):
        folder.mark_wanted()
        cursor = folder.cursor()
        is_far_enough = cursor and cursor.matches(database) and cursor.number >= least_number
        is_purge_awaited = cursor and cursor.purge and not lag
        if is_far_enough and not is_purge_awaited:
            break
        state = (cursor, folder.size())
        if state != last_state:
            last_state = state
            changed_at = time.monotonic()
        if time.monotonic() - changed_at > PATIENCE or polls * _POLL >= timeout:
            return False
        polls += 1
        if polls % _POLLS_PER_NOTICE == 0:
            print("Waiting for another process, which is updating the search index.", file=sys.stderr)
        time.sleep(_POLL)
    return True


def purge(database: SqlDatabase) -> None:
    """Leave no trace on the disk of the documents that have been removed. Call it after their transaction."""
    documents.demand_purge(database)
    if Folder.of(database).path.exists() and not refresh(database):
        print("A stopped process holds the search index, which will be purged once it goes on.", file=sys.stderr)
    database.erase_deleted()


def with_searcher(database: SqlDatabase, use: Callable[[Searcher, bool], _T]) -> _T:
    """Call `use` with a view of the index, and with whether that is fresh or another process is still building it.

    An index that is found damaged, before or during the call, is built anew.
    """
    folder = Folder.of(database)
    folder.mark_wanted()
    is_fresh = refresh(database, FRESHNESS, BRIEF_WAIT)
    searcher = None
    try:
        searcher = folder.shared_searcher()
        return use(searcher, is_fresh)
    except BaseException as error:
        is_from_index = _is_from_tantivy(error) or (searcher is None and isinstance(error, StoreError))
        if not is_from_index or not is_fresh or folder.is_sound():
            raise
    folder.forget_cursor()
    is_fresh = refresh(database, FRESHNESS, BRIEF_WAIT)
    return use(folder.shared_searcher(), is_fresh)


def _is_from_tantivy(error: BaseException) -> bool:
    """A panic in it arrives as an exception that is no `Exception`, and whose class cannot be imported."""
    return isinstance(error, ValueError) or type(error).__name__ == "PanicException"


def follow(open_database: Callable[[], SqlDatabase]) -> NoReturn:
    """Index what is stored as it comes, unless a crawl on this machine does. For a thread of its own."""
    while True:
        # Trouble is left for the next search to report. The database is opened anew, as it may have been replaced.
        with suppress(StoreError), open_database() as database:
            folder = Folder.of(database)
            if not _is_whole(database, folder) and (writer := Writer.acquire(folder)):
                with closing(writer):
                    _follow_until_quiet(database, writer)
                    finish(database, writer)
        time.sleep(_FOLLOWING_PAUSE)
        drop_idle_searcher()


def _follow_until_quiet(database: SqlDatabase, writer: Writer) -> None:
    changed_at = time.monotonic()
    while time.monotonic() - changed_at < _FOLLOWING_PAUSE:
        before = writer.cursor
        if not writer.step(database):
            time.sleep(FEED_INTERVAL)
        if writer.cursor != before:
            changed_at = time.monotonic()


def backlog(database: SqlDatabase) -> int:
    """About how many additions and removals the index lacks."""
    cursor = Folder.of(database).cursor()
    indexed = cursor.number if cursor and cursor.matches(database) else 0
    return documents.last_change(database).number - indexed


def finish(database: SqlDatabase, writer: Writer) -> None:
    """Index all that is stored, and leave the index merged and compact."""
    _write_all(database, writer)
    writer.plan_compaction()
    if _write_all(database, writer):
        writer.finish_merges()


def _catch_up(database: SqlDatabase, folder: Folder) -> bool:
    """Index what is missing. Returns False if something is, but another process holds the index."""
    if _is_whole(database, folder):
        return True
    if writer := Writer.acquire(folder):
        with closing(writer):
            finish(database, writer)
    return bool(writer)


def _is_whole(database: SqlDatabase, folder: Folder) -> bool:
    last = documents.last_change(database)
    return folder.cursor() == Cursor(last.number, last.stamp, last.number)


def _write_all(database: SqlDatabase, writer: Writer) -> bool:
    """Returns whether there was anything to write."""
    while True:
        if writer.feed(database):
            _feed_with_progress(database, writer)
        elif not writer.has_uncommitted:
            return False
        writer.commit()
        if not writer.cursor.purge:
            return True


def _feed_with_progress(database: SqlDatabase, writer: Writer) -> None:
    label = "Compacting the search index" if writer.to_rewrite else "Updating the search index"
    to_add = min(writer.cursor.change - writer.cursor.number, documents.count(database))
    steps = (to_add + len(writer.to_rewrite)) // DOCUMENTS_PER_STEP + 1
    feeds = iter(lambda: writer.feed(database), False)  # until it has no more
    for _ in progress(feeds, label, steps):
        if writer.is_full:
            writer.commit()
