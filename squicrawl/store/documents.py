"""The stored text, and the log of its changes that the search index follows."""

import json
import math
import secrets
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from squicrawl.extract.packing import zstd
from squicrawl.model.sites import SiteState
from squicrawl.model.text import timestamp
from squicrawl.store.database import Database, Row

MIN_LOGGED = 20_000  # additions and removals that the log holds, however few the documents
_COMPRESSION_LEVEL = 1
_CONTENT = "id, site, url, title, language, published, feed_title, text"
_CHANGE = "number, stamp, made_at, total, removed, purges"


class Document(NamedTuple):
    id: int  # of its page or entry
    site: int
    url: str
    title: str | None
    main: str  # paragraphs between line feeds
    rest: str
    language: str | None = None
    published: str | None = None
    feed_title: str | None = None


class Change(NamedTuple):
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


class Numbered(NamedTuple):
    number: int
    stored_at: str
    document: Document


class Standing(NamedTuple):
    """What is known of a site that bears on its pages' rank."""

    inbound: int = 0
    nearness: float = 0.0
    is_placeholder: bool = False


def update(database: Database, documents: Sequence[Document], gone: Collection[int] = ()) -> None:
    """Store `documents` in place of what their ids held, and remove the ids in `gone`. Call it in a transaction."""
    fresh = {document.id: _row_of(document) for document in documents}
    if not fresh and not gone:
        return
    database.lock_frontier()  # an index reads on from the last number that it saw, so they must commit in order
    outdated = list(set(gone) - fresh.keys())
    for row in database.query(f"select {_CONTENT} from documents where id in (?)", list(fresh)):
        if fresh[row[0]] == row:
            del fresh[row[0]]
        else:
            outdated.append(row[0])
    removed = database.query("delete from documents where id in (?) returning number", outdated) if outdated else []
    if fresh or removed:
        last, now = _log_next(database, len(fresh), [number for (number,) in removed]), timestamp(database.now())
        rows = [(number, now, *row) for number, row in enumerate(fresh.values(), last - len(fresh) + 1)]
        database.put("documents", f"number, stored_at, {_CONTENT}", rows)


def demand_purge(database: Database) -> None:
    """Tell every index, on whichever machine, to keep no trace of the documents that have been removed."""
    with database.transaction():
        database.lock_frontier()
        _log_next(database, 0, [], purges=True)


def _log_next(database: Database, added: int, removed: list[int], purges: bool = False) -> int:
    before = last_change(database)
    number, total = before.number + max(added + len(removed), 1), before.total + added - len(removed)
    log(database, Change(number, total=total, removed=json.dumps(removed), purges=purges))
    # An index that is further behind than this is built anew, which is no more work than to catch up.
    database.query("delete from text_changes where number < ?", before.number - max(2 * total, MIN_LOGGED))
    return number


def log(database: Database, change: Change) -> None:
    database.put("text_changes", _CHANGE, [change._replace(stamp=secrets.randbits(63), made_at=database.now())])


def last_change(database: Database, before: float = math.inf) -> Change:
    rows = database.query(f"select {_CHANGE} from text_changes where made_at < ? order by number desc limit 1", before)
    return Change(*rows[0]) if rows else Change()


def changes_after(database: Database, number: int, most: int) -> list[Change]:
    sql = f"select {_CHANGE} from text_changes where number > ? order by number limit ?"
    return [Change(*row) for row in database.query(sql, number, most)]


def is_logged(database: Database, number: int, stamp: int) -> bool:
    return bool(database.query("select 1 from text_changes where number = ? and stamp = ?", number, stamp))


def count(database: Database) -> int:
    return last_change(database).total


def stored(database: Database) -> Iterator[Document]:
    return map(_document_of, database.scan(_CONTENT, "documents where true", "number"))


def between(database: Database, after: int, last: int, most: int) -> Iterator[Numbered]:
    return _numbered(database, "number > ? and number <= ? order by number limit ?", after, last, most)


def with_numbers(database: Database, numbers: list[int]) -> Iterator[Numbered]:
    return _numbered(database, "number in (?) order by number", numbers)


def with_ids(database: Database, ids: list[int]) -> dict[int, Document]:
    return {document.id: document for _, _, document in _numbered(database, "id in (?)", ids)}


def still_stored(database: Database, ids: list[int]) -> set[int]:
    return {key for (key,) in database.query("select id from documents where id in (?)", ids)}


def standings(database: Database, sites: list[int]) -> dict[int, Standing]:
    rows = database.query("select id, inbound, nearness, state from sites where id in (?)", sites)
    return {site: Standing(inbound, near or 0.0, state == SiteState.PLACEHOLDER) for site, inbound, near, state in rows}


def _numbered(database: Database, condition: str, *parameters: object) -> Iterator[Numbered]:
    rows = database.query(f"select number, stored_at, {_CONTENT} from documents where {condition}", *parameters)
    return (Numbered(row[0], row[1], _document_of(row[2:])) for row in rows)


def _row_of(document: Document) -> Row:
    text = "\n".join((document.main, document.rest.replace("\n", " ")))
    heading = document.id, document.site, document.url, document.title
    packed = zstd.compress(text.encode(), _COMPRESSION_LEVEL)
    return *heading, document.language, document.published, document.feed_title, packed


def _document_of(row: Row) -> Document:
    key, site, url, title, language, published, feed_title, packed = row
    return Document(key, site, url, title, *unpack(packed), language, published, feed_title)


def unpack(packed: bytes) -> tuple[str, str]:
    """The main text and the rest."""
    main, _, rest = zstd.decompress(packed).decode().rpartition("\n")
    return main, rest
