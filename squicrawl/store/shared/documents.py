"""The stored text of pages and entries, and the log of its changes.

A crawl's commit calls `update`. Each search index follows the log, and reads the documents by their numbers.
"""

import json
import math
from collections.abc import Collection, Iterator, Sequence
from random import SystemRandom
from typing import NamedTuple

from squicrawl.model.documents import Document
from squicrawl.model.sites import SiteState
from squicrawl.model.text import timestamp
from squicrawl.model.zstd import zstd
from squicrawl.store.database import Row, SqlDatabase

MIN_LOGGED = 20_000  # additions and removals that the log holds, however few the documents
# One is shared, since making one costs a quarter as much as compressing a page.
_COMPRESSOR = zstd.ZstdCompressor(level=1)
# The columns that hold a `Document`: its fields in their order, but with `main` and `rest` packed into the last.
_CONTENT = "id, site, url, title, language, published, feed_title, canonical, is_list, text"
_FIRST_SEEN = "coalesce(first_seen, stored_at)"
_STORED = f"number, {_FIRST_SEEN}, {_CONTENT}"
_CHANGE = "number, stamp, made_at, total, removed, purges"


class StoredDocument(NamedTuple):
    """A document, with what the store adds to it."""

    number: int  # its key in the index, which is new after each change
    first_seen: str  # when any text was first stored under its id
    document: Document


class TextChange(NamedTuple):
    """A row of `text_changes`. The defaults stand for the time before any text was stored."""

    number: int = 0
    stamp: int = 0
    made_at: float = 0.0
    total: int = 0
    removed: str = "[]"
    purges: bool = False

    @property
    def removed_numbers(self) -> list[int]:
        return list(json.loads(self.removed))


class SiteSignals(NamedTuple):
    """What is known of a site that bears on the rank of its pages in a search."""

    inbound: int = 0
    nearness: float = 0.0
    is_placeholder: bool = False


def update(database: SqlDatabase, documents: Sequence[Document], gone: Collection[int] = ()) -> None:
    """Store `documents` in place of what their ids held, and remove the ids in `gone`. Call it in a transaction."""
    rows = {document.id: _row_of(document) for document in documents}
    if not rows and not gone:
        return
    # An index reads on from the last number that it saw, so writers must commit their numbers in order.
    database.lock_frontier()
    outdated = list(set(gone) - rows.keys())
    first_seen: dict[int, str] = {}
    sql = f"select {_FIRST_SEEN}, {_CONTENT} from documents where id in (?)"
    for seen_at, *content in database.query(sql, list(rows)):
        key = content[0]
        if rows[key] == tuple(content):
            del rows[key]
        else:
            outdated.append(key)
            first_seen[key] = seen_at
    removed = database.query("delete from documents where id in (?) returning number", outdated) if outdated else []
    if not rows and not removed:
        return
    last_number = _log_change(database, len(rows), [number for (number,) in removed])
    now = timestamp(database.now())
    numbered = enumerate(rows.items(), last_number - len(rows) + 1)
    new_rows = [(number, now, first_seen.get(key), *row) for number, (key, row) in numbered]
    database.put("documents", f"number, stored_at, first_seen, {_CONTENT}", new_rows)


def demand_purge(database: SqlDatabase) -> None:
    """Tell every index, on whichever machine, to keep no trace of the documents that have been removed."""
    with database.transaction():
        database.lock_frontier()
        _log_change(database, 0, [], purges=True)


def _log_change(database: SqlDatabase, added: int, removed: list[int], purges: bool = False) -> int:
    """Returns the change's number, which is also the highest number for a document that it adds."""
    before = last_change(database)
    change = TextChange(
        number=before.number + max(added + len(removed), 1),
        stamp=SystemRandom().getrandbits(63),  # `secrets` would load OpenSSL into the indexing process
        made_at=database.now(),
        total=before.total + added - len(removed),
        removed=json.dumps(removed),
        purges=purges,
    )
    database.put("text_changes", _CHANGE, [change])
    # An index that is further behind than this is built anew, which is no more work than to catch up.
    database.query("delete from text_changes where number < ?", before.number - max(2 * change.total, MIN_LOGGED))
    return change.number


def last_change(database: SqlDatabase, before: float = math.inf) -> TextChange:
    rows = database.query(f"select {_CHANGE} from text_changes where made_at < ? order by number desc limit 1", before)
    return TextChange(*rows[0]) if rows else TextChange()


def changes_after(database: SqlDatabase, number: int, most: int) -> list[TextChange]:
    sql = f"select {_CHANGE} from text_changes where number > ? order by number limit ?"
    return [TextChange(*row) for row in database.query(sql, number, most)]


def is_logged(database: SqlDatabase, number: int, stamp: int) -> bool:
    return bool(database.query("select 1 from text_changes where number = ? and stamp = ?", number, stamp))


def count(database: SqlDatabase) -> int:
    return last_change(database).total


def stored(database: SqlDatabase) -> Iterator[Document]:
    return map(_document_of, database.scan(_CONTENT, "documents where true", "number"))


def between(database: SqlDatabase, after: int, last: int, most: int) -> Iterator[StoredDocument]:
    """The first `most` documents whose numbers are above `after` and no higher than `last`."""
    return _select(database, "number > ? and number <= ? order by number limit ?", after, last, most)


def with_numbers(database: SqlDatabase, numbers: list[int]) -> Iterator[StoredDocument]:
    return _select(database, "number in (?) order by number", numbers)


def with_ids(database: SqlDatabase, ids: list[int]) -> dict[int, Document]:
    return {key: row.document for key, row in stored_with_ids(database, ids).items()}


def stored_with_ids(database: SqlDatabase, ids: list[int]) -> dict[int, StoredDocument]:
    return {row.document.id: row for row in _select(database, "id in (?)", ids)}


def still_stored(database: SqlDatabase, ids: list[int]) -> set[int]:
    return {key for (key,) in database.query("select id from documents where id in (?)", ids)}


def site_signals(database: SqlDatabase, sites: list[int]) -> dict[int, SiteSignals]:
    rows = database.query("select id, inbound, nearness, state from sites where id in (?)", sites)
    return {
        site: SiteSignals(inbound, nearness or 0.0, state == SiteState.PLACEHOLDER)
        for site, inbound, nearness, state in rows
    }


def _select(database: SqlDatabase, condition: str, *parameters: object) -> Iterator[StoredDocument]:
    rows = database.query(f"select {_STORED} from documents where {condition}", *parameters)
    return (StoredDocument(row[0], row[1], _document_of(row[2:])) for row in rows)


def _row_of(document: Document) -> Row:
    key, site, url, title, main, rest, *others = document
    return key, site, url, title, *others, _pack(main, rest)


def _document_of(row: Row) -> Document:
    key, site, url, title, language, published, feed_title, canonical, is_list, packed = row
    main, rest = _unpack(packed)
    return Document(key, site, url, title, main, rest, language, published, feed_title, canonical, bool(is_list))


def _pack(main: str, rest: str) -> bytes:
    """Compress the main text with the rest as its last line. Cleaned text has no tabs, so they stand for line feeds."""
    text = "\n".join((main, rest.replace("\n", "\t")))
    return _COMPRESSOR.compress(text.encode(), _COMPRESSOR.FLUSH_FRAME)


def _unpack(packed: bytes) -> tuple[str, str]:
    """The main text and the rest, from the column `text`."""
    main, _, rest = zstd.decompress(packed).decode().rpartition("\n")
    return main, rest.replace("\t", "\n")
