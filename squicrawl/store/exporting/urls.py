"""`export urls`: each URL that a crawl has met, and what became of it. `since` keeps those requested since."""

from collections.abc import Iterator, Sequence

from squicrawl.model.reasons import Reason
from squicrawl.model.records import State
from squicrawl.model.urls import id_within
from squicrawl.store.database import Database, Row
from squicrawl.store.exporting.base import Record, Selection, not_before, root_of_site
from squicrawl.store.holdings import batches


def fields(database: Database, selection: Selection) -> Sequence[str]:
    return "url", "root", "indexed", "queued", "reason", "depth"


def records(database: Database, selection: Selection) -> Iterator[Record]:
    rows = _frontier_rows(database, selection.crawl)
    if selection.since is not None:
        rows = _fetched_since(database, rows, selection.since)
    for _, url, root, state, reason, depth in rows:
        yield {
            "url": url,
            "root": root,
            "indexed": state == State.INDEXED,
            "queued": state == State.QUEUED,
            "reason": reason and Reason.of(reason).value,
            "depth": depth,
        }


def _frontier_rows(database: Database, crawl: int | None) -> Iterator[Row]:
    columns = f"site, url, {root_of_site('f.site')}, state, reason, depth"
    if crawl is not None:
        return database.scan(columns, "frontier f where crawl = ?", "id", crawl)
    # Of a URL that several crawls know, take the row of the one that got furthest, as the view `urls` does.
    further = """select 1 from crawls c cross join frontier g
        where c.id <> f.crawl and g.crawl = c.id and g.id = f.id and (g.state, g.crawl) > (f.state, f.crawl)"""
    return database.scan(columns, f"frontier f where not exists ({further})", database.by_crawl("id"))


def _fetched_since(database: Database, rows: Iterator[Row], since: float) -> Iterator[Row]:
    sql = f"select id from pages where {not_before('fetched_at', since)} and id in (?)"
    for batch in batches(rows):
        by_page = {id_within(*row[:2]): row for row in batch}
        yield from (by_page[key] for (key,) in database.query(sql, list(by_page)))
