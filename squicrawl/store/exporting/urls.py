"""`export urls`: each URL that a crawl has met, and what became of it. `since` keeps those requested since."""

from collections.abc import Iterator, Sequence

from squicrawl.model.batching import batches
from squicrawl.model.reasons import Reason
from squicrawl.model.records import State
from squicrawl.store.database import Row, SqlDatabase
from squicrawl.store.exporting.base import Record, Selection, pages_fetched_since, root_of_row

_PAGE = "(select page from memos m where m.crawl = f.crawl and m.site_number = f.site_number and m.id = f.id)"


def fields(database: SqlDatabase, selection: Selection) -> Sequence[str]:
    return "url", "root", "indexed", "queued", "reason", "depth"


def records(database: SqlDatabase, selection: Selection) -> Iterator[Record]:
    rows = _frontier_rows(database, selection)
    if selection.since is not None:
        rows = _fetched_since(database, rows, selection.since)
    for _, _, url, root, state, reason, depth in rows:
        yield {
            "url": url,
            "root": root,
            "indexed": state == State.INDEXED,
            "queued": state == State.QUEUED,
            "reason": reason and Reason.of(reason).value,
            "depth": depth,
        }


def _frontier_rows(database: SqlDatabase, selection: Selection) -> Iterator[Row]:
    crawl = selection.crawl
    page = "null" if selection.since is None else _PAGE
    columns = f"site, {page}, url, {root_of_row('f')}, state, reason, depth"
    if crawl is not None:
        return database.scan(columns, "frontier f where crawl = ?", "site_number, id", crawl)
    # Of a URL that several crawls know, take the row of the one that got furthest, as the view `urls` does.
    further = """select 1 from crawls c cross join frontier g
        where c.id <> f.crawl and g.crawl = c.id and g.site_number = f.site_number and g.id = f.id
            and (g.state, g.crawl) > (f.state, f.crawl)"""
    return database.scan(columns, f"frontier f where not exists ({further})", database.by_crawl("site_number, id"))


def _fetched_since(database: SqlDatabase, rows: Iterator[Row], since: float) -> Iterator[Row]:
    """Each row begins with the key of its page's record: the site, and the page's id or None."""
    for batch in batches(row for row in rows if row[1] is not None):
        recent = pages_fetched_since(database, [row[:2] for row in batch], since)
        yield from (row for row in batch if row[:2] in recent)
