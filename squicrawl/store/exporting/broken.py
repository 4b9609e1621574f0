"""`export broken`: each broken link on each page. `since` keeps those whose URL was requested since."""

from collections.abc import Iterator, Sequence

from squicrawl.model.batching import batches
from squicrawl.store.database import Row, SqlDatabase
from squicrawl.store.exporting.base import Record, Selection, crawls_of, requested_since
from squicrawl.store.reports import broken_links

_FIELDS = ("url", "error", "found_on", "link")


def fields(database: SqlDatabase, selection: Selection) -> Sequence[str]:
    return _FIELDS


def records(database: SqlDatabase, selection: Selection) -> Iterator[Record]:
    for rows in batches(_rows(database, selection)):
        for _, *cells in requested_since(database, rows, selection.since):
            yield dict(zip(_FIELDS, cells, strict=True))


def _rows(database: SqlDatabase, selection: Selection) -> Iterator[Row]:
    seen = set()  # two crawls may know the same link
    for crawl in crawls_of(database, selection):
        for record, referrer in broken_links.scan(database, crawl):
            key = hash((record.id, referrer.url))
            if key not in seen:
                seen.add(key)
                error = record.reason and record.reason.value
                yield record.site, record.url, error, referrer.url, referrer.redirecting_url or record.url
