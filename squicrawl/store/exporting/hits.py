"""`export hits`: each keyword that a hunt found on a page. `since` keeps those of the pages requested since."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from squicrawl.model.batching import batches
from squicrawl.model.urls import twin_id
from squicrawl.store import keys
from squicrawl.store.database import Database, Row
from squicrawl.store.exporting.base import Record, Selection, not_before, root_of_site, select_list

_FIELDS = ("url", "root", "keyword", "count", "summary")
# Where several hunts found one keyword on one page, the row of the last to begin stands for all.
_IS_LAST = """not exists (
    select 1 from crawls c cross join hits other
    where c.id > hits.crawl and other.crawl = c.id and other.id = hits.id and other.keyword = hits.keyword)"""


def fields(database: Database, selection: Selection) -> Sequence[str]:
    return _FIELDS


def records(database: Database, selection: Selection) -> Iterator[Record]:
    columns = "site, " + select_list(_FIELDS, root=root_of_site("hits.site"))
    if selection.crawl is None:
        crawls = [crawl for (crawl,) in database.query("select id from crawls order by id")]
        condition = _IS_LAST
    else:
        crawls = [selection.crawl]
        condition = "true"
    for crawl in crawls:
        pages = groupby(key for (key,) in database.scan("id", "hits where crawl = ?", "id", crawl))
        sql = f"select {columns} from hits where crawl = ? and id in (?) and {condition} order by id, keyword"
        for ids in batches(key for key, _ in pages):
            for _, *cells in _recent(database, database.query(sql, crawl, ids), selection.since):
                yield dict(zip(_FIELDS, cells, strict=True))


def _recent(database: Database, rows: list[Row], since: float | None) -> list[Row]:
    if since is None:
        return rows
    rows = [row for row in rows if row[0]]  # a saved page that gave the seeds has no site, and was never requested
    pages = [(site, twin_id(url)) for site, url, *_ in rows]
    recent = set(keys.select(database, "pages", "site, id", pages, not_before("fetched_at", since)))
    return [row for row, page in zip(rows, pages, strict=True) if page in recent]
