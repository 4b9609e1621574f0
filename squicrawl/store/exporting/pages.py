"""`export pages`: each page that was requested, with the fields that the user's pipelines added."""

import json
from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import itemgetter

from squicrawl.model.batching import batches
from squicrawl.model.urls import twin_id
from squicrawl.store import keys
from squicrawl.store.crawl import urls
from squicrawl.store.database import Row, SqlDatabase
from squicrawl.store.exporting.base import Record, Selection, not_before, root_of_row, select_list

_FIELDS = ("url", "root", "indexed", "status", "title", "depth", "found_on", "fetched_at", "error")
_COLUMNS = f"id, site, is_private, extra, {select_list(_FIELDS, root=root_of_row('pages'))}"


def fields(database: SqlDatabase, selection: Selection) -> Sequence[str]:
    names = dict.fromkeys(_FIELDS)
    if database.value("select 1 from pages where extra is not null limit 1"):
        for record in records(database, selection):
            names |= dict.fromkeys(record)
    return list(names)


def records(database: SqlDatabase, selection: Selection) -> Iterator[Record]:
    is_recent = not_before("fetched_at", selection.since)
    if selection.crawl is None:
        return _of_all_crawls(database, is_recent)
    return _of_one_crawl(database, selection.crawl, is_recent)


def requested_pages(database: SqlDatabase, crawl: int, columns: str = "null") -> Iterator[Row]:
    """The id and the site of each record that a crawl holds, with these columns of its row `f` in the frontier."""
    source = """
        memos m cross join frontier f where m.crawl = ? and m.page is not null
        and f.crawl = m.crawl and f.site_number = m.site_number and f.id = m.id"""
    rows = database.scan(f"m.page, m.site, {columns}", source, "m.site_number, m.id", crawl)
    for _, rows_of_site in groupby(rows, itemgetter(1)):
        seen = set()  # several of a crawl's requests may have led to one page
        for row in rows_of_site:
            if row[0] not in seen:
                seen.add(row[0])
                yield row


def _of_all_crawls(database: SqlDatabase, is_recent: str) -> Iterator[Record]:
    """Every page's record. One that is private to a crawl is left out if that page also has a shared one."""
    for row in database.scan(_COLUMNS, f"pages where {is_recent}", "site_number, id"):
        _, site, is_private, *_ = row
        record = _record(row)
        if not is_private or not keys.select(database, "pages", "id", [(site, twin_id(record["url"]))]):
            yield record


def _of_one_crawl(database: SqlDatabase, crawl: int, is_recent: str) -> Iterator[Record]:
    """A page is stored once for all crawls, so its depth and `found_on` are put back to those of this one."""
    for batch in batches(requested_pages(database, crawl, f"f.depth, {urls.FOUND_ON}")):
        own_fields = {page: {"depth": depth, "found_on": found_on} for page, _, depth, found_on in batch}
        for row in keys.select(database, "pages", _COLUMNS, [(site, page) for page, site, *_ in batch], is_recent):
            yield _record(row) | own_fields[row[0]]


def _record(row: Row) -> Record:
    _, _, _, extra, *cells = row
    record = dict(zip(_FIELDS, cells, strict=True))
    record["indexed"] = bool(record["indexed"])
    return record | json.loads(extra) if extra else record
