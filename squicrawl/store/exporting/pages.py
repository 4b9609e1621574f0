"""`export pages`: each page that was requested, with the fields that the user's pipelines added."""

import json
from collections.abc import Iterator, Sequence
from itertools import groupby

from squicrawl.model.urls import URL_BITS, id_within
from squicrawl.store.database import Database, Row
from squicrawl.store.exporting.base import Record, Selection, not_before, root_of_site, select_list
from squicrawl.store.holdings import WAS_REQUESTED, batches
from squicrawl.store.pages import PAGE_COLUMNS

_FIELDS = ("url", "root", *PAGE_COLUMNS)


def fields(database: Database, selection: Selection) -> Sequence[str]:
    names = dict.fromkeys(_FIELDS)
    if database.value("select 1 from pages where extra is not null limit 1"):
        for record in records(database, selection):
            names |= dict.fromkeys(record)
    return list(names)


def records(database: Database, selection: Selection) -> Iterator[Record]:
    for *cells, extra in _stored_pages(database, selection):
        record = dict(zip(_FIELDS, cells, strict=True))
        record["indexed"] = bool(record["indexed"])
        if extra:
            record |= json.loads(extra)
        yield record


def _stored_pages(database: Database, selection: Selection) -> Iterator[Row]:
    """A page is stored once for all crawls, so its depth and `found_on` are put back to those of the one asked for."""
    columns = select_list(_FIELDS, root=root_of_site("pages.site")) + ", extra"
    recent = f"pages where {not_before('fetched_at', selection.since)}"
    if selection.crawl is None:
        yield from database.scan(columns, recent, "id")
        return
    at = _FIELDS.index("depth")
    found_on = "(select url from frontier where crawl = f.crawl and id = f.parent)"
    for batch in batches(requested_pages(database, selection.crawl, f"depth, {found_on}")):
        places = {key: place for key, *place in batch}
        for key, *cells in database.query(f"select id, {columns} from {recent} and id in (?)", list(places)):
            yield *cells[:at], *places[key], *cells[at + 2 :]


def requested_pages(database: Database, crawl: int, columns: str = "null") -> Iterator[Row]:
    """The id of each page that a crawl has requested, with these columns of its row in the frontier."""
    rows = database.scan(f"site, url, {columns}", f"frontier f where crawl = ? and {WAS_REQUESTED}", "id", crawl)
    for _, neighbours in groupby(rows, lambda row: row[0] & ~URL_BITS):
        seen = set()  # a URL that redirects to its own twin and back has two rows
        for site, url, *cells in neighbours:
            if (key := id_within(site, url)) not in seen:
                seen.add(key)
                yield key, *cells
