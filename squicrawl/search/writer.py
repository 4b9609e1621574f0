"""Bring the index up to date with the stored text, in short steps. `upkeep` and `follower` drive it."""

import fcntl
import math
import os
import time
from array import array
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, Self

from tantivy import DocAddress, FieldType, IndexWriter, Query

from squicrawl.model.batching import batches
from squicrawl.model.errors import StoreError
from squicrawl.search.index import Cursor, Folder
from squicrawl.search.schema import SCHEMA, index_record
from squicrawl.store.database import SqlDatabase
from squicrawl.store.shared import documents

HEAP_BYTES = 30_000_000  # a larger heap makes larger segments, so fewer merges, but it counts toward a crawl's memory
MAX_UNCOMMITTED = 32_000_000  # characters; they may all be waiting in memory for the indexing thread
MAX_DELETED_SHARE = 0.3  # of a segment; beyond it, the segment is written anew
SMALL_SEGMENT = 1000  # documents; it is quick to write anew, so it keeps no deleted ones to skew the words' counts
DOCUMENTS_PER_STEP = 200
# Each commit makes a segment, and small segments are merged again and again. So a commit is made only when the writer
# is full or someone is searching, and then as rarely as `upkeep.FRESHNESS` allows.
COMMIT_INTERVAL = 2.5
_CHANGES_PER_STEP = 100
_ENTRY_OVERHEAD = 1000  # what a waiting document takes beyond its text, counted as characters
_LOCK = "writer.lock"


class Writer:
    """One process at a time holds an index, and indexes what any process has stored.

    After a StoreError, only `close` is left to call.
    """

    def __init__(self, folder: Folder, lock: IO[bytes]) -> None:
        self._folder = folder
        self._lock = lock
        self._writer: IndexWriter | None = None
        self.cursor = Cursor()  # how far the index has been fed
        self._saved = self.cursor  # how far it has been committed
        self._committed_at = -math.inf
        self._uncommitted = 0  # about how many characters were fed since the last commit
        self._purging = 0  # the change whose purge is under way
        self.to_rewrite = array("q")  # the numbers of documents that must leave their segments

    @classmethod
    def acquire(cls, folder: Folder) -> Self | None:
        """None if another holds the index."""
        with folder.as_store_errors():
            folder.path.mkdir(parents=True, exist_ok=True)
            lock = (folder.path / _LOCK).open("ab")
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            lock.close()
            return None
        return cls(folder, lock)

    @property
    def has_uncommitted(self) -> bool:
        return self.cursor != self._saved or self._uncommitted > 0 or self.cursor.purge != 0

    @property
    def is_full(self) -> bool:
        return self._uncommitted >= MAX_UNCOMMITTED

    def step(self, database: SqlDatabase) -> bool:
        """Feed the index, and commit if that is due. Returns whether there is more to do at once."""
        has_more = self.feed(database)
        is_awaited = self._folder.is_wanted() and time.monotonic() - self._committed_at >= COMMIT_INTERVAL
        is_purge_due = bool(self.cursor.purge) and not has_more
        if self.is_full or is_purge_due or (is_awaited and self.has_uncommitted):
            self.commit()
        return has_more

    def feed(self, database: SqlDatabase) -> bool:
        """Hand the index a few changes. Returns whether there may be more."""
        with self._as_store_errors():
            if not self._writer or not self._folder.cursor() or not self.cursor.matches(database):
                self._start(database)
            has_more_to_remove = self._remove(database)
            has_more_to_add = self._add(database)
            return has_more_to_remove or has_more_to_add or self._rewrite(database)

    def commit(self) -> None:
        """Make what was fed visible and lasting."""
        with self._as_store_errors():
            self._tantivy_writer().commit()
            self._committed_at = time.monotonic()
            self._uncommitted = 0
            if self.cursor.purge and not self.to_rewrite:
                self._advance_purge()
            self._folder.save(self.cursor)
            self._saved = self.cursor

    def plan_compaction(self, deleted_share: float = MAX_DELETED_SHARE) -> None:
        """Deleted documents stay in their segment until no other is left there, so move those others out."""
        with self._as_store_errors():
            self.finish_merges()
            searcher = self._folder.searcher()
            for place, (size, deleted) in enumerate(self._folder.segments()):
                most_deleted = size * deleted_share if size > SMALL_SEGMENT else 0
                if deleted <= most_deleted:
                    continue
                for addresses in batches(DocAddress(place, at) for at in range(size)):
                    numbers = searcher.fast_field_values("number", addresses)
                    self.to_rewrite.extend(int(number or 0) for number in numbers)

    def close(self) -> None:
        """Let go of the index, as it was at the last commit."""
        self._writer = None
        self._lock.close()

    def _start(self, database: SqlDatabase) -> None:
        """Go on from the last commit if that can be trusted, and else from an empty index."""
        self._writer = None
        cursor = self._folder.cursor()
        if cursor and cursor.matches(database) and self._can_be_opened():
            self.cursor = cursor
            self._saved = cursor
            # A kill may have come between a commit and the saving of its cursor.
            ahead = Query.range_query(SCHEMA, "number", FieldType.Integer, cursor.number, include_lower=False)
            self._tantivy_writer().delete_documents_by_query(ahead)
            return
        self._folder.forget_cursor()
        for file in self._folder.path.iterdir():
            if file.name != _LOCK:
                file.unlink()
        self.cursor = Cursor()
        self._saved = self.cursor
        self._purging = 0
        self.to_rewrite = array("q")
        self._writer = self._folder.open(create=True).writer(HEAP_BYTES, num_threads=1)
        self._folder.save(self.cursor)

    def _can_be_opened(self) -> bool:
        with suppress(StoreError):
            self._folder.searcher()
            return True
        return False

    def _remove(self, database: SqlDatabase) -> bool:
        """Delete what the log of changes says is gone. Like `_add` and `_rewrite`, it returns whether more waits."""
        if not self.cursor.change:  # an empty index has no use for the log so far
            last = documents.last_change(database)
            self.cursor = Cursor(last.number, last.stamp)
            return False
        changes = documents.changes_after(database, self.cursor.change, _CHANGES_PER_STEP)
        self._delete([number for change in changes for number in change.removed_numbers])
        for change in changes:
            purge = change.number if change.purges else self.cursor.purge
            self.cursor = Cursor(change.number, change.stamp, self.cursor.number, purge)
        return len(changes) == _CHANGES_PER_STEP

    def _add(self, database: SqlDatabase) -> bool:
        """Index the documents that were stored up to the change that the cursor has reached."""
        last = self.cursor.change
        unindexed = documents.between(database, self.cursor.number, last, DOCUMENTS_PER_STEP)
        for added, stored in enumerate(unindexed, 1):
            self._index(stored)
            if self.is_full or added == DOCUMENTS_PER_STEP:
                last = stored.number
                break
        self.cursor = self.cursor._replace(number=last)
        return last < self.cursor.change

    def _rewrite(self, database: SqlDatabase) -> bool:
        """Index some of `to_rewrite` again, which moves them to a new segment."""
        numbers = [number for number in self.to_rewrite[-DOCUMENTS_PER_STEP:] if number <= self.cursor.number]
        if numbers:
            self._delete(numbers)
            for stored in documents.with_numbers(database, numbers):
                self._index(stored)
        del self.to_rewrite[-DOCUMENTS_PER_STEP:]
        return bool(self.to_rewrite)

    def _index(self, stored: documents.StoredDocument) -> None:
        self._tantivy_writer().add_document(index_record(stored))
        self._uncommitted += len(stored.document.main) + len(stored.document.rest) + _ENTRY_OVERHEAD

    def _delete(self, numbers: list[int]) -> None:
        if numbers:
            self._tantivy_writer().delete_documents_by_query(Query.term_set_query(SCHEMA, "number", numbers))
            self._uncommitted += len(numbers)

    def _advance_purge(self) -> None:
        """A purge takes two commits: one that plans which segments to write anew, and one after that is done."""
        if self._purging != self.cursor.purge:
            self._purging = self.cursor.purge
            self.plan_compaction(deleted_share=0)
        if not self.to_rewrite:
            self.finish_merges()  # one that is under way keeps the old files
            self._tantivy_writer().garbage_collect_files()
            self.cursor = self.cursor._replace(purge=0)

    def _tantivy_writer(self) -> IndexWriter:
        """Opened on first use."""
        self._writer = self._writer or self._folder.open().writer(HEAP_BYTES, num_threads=1)
        return self._writer

    def finish_merges(self) -> None:
        """Waiting for its merges uses up tantivy's writer, so a new one takes its place."""
        with self._as_store_errors():
            self._tantivy_writer().wait_merging_threads()
            self._writer = None
            self._tantivy_writer()

    @contextmanager
    def _as_store_errors(self) -> Iterator[None]:
        """As the folder's, and it also notices a folder that was deleted, by its lock file."""
        with self._folder.as_store_errors():
            if not os.fstat(self._lock.fileno()).st_nlink:
                raise FileNotFoundError("it was deleted while it was being written")
            yield
