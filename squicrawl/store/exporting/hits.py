"""`export hits`: each keyword that a hunt found on a page. `since` keeps those of the pages requested since."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from squicrawl.model.batching import batches
from squicrawl.store.database import SqlDatabase
from squicrawl.store.exporting.base import Record, Selection, crawls_of, requested_since, root_of_site, select_list

_FIELDS = ("url", "root", "keyword", "count", "summary")
# Where several hunts found one keyword on one page, the row of the last to begin stands for all.
_IS_LAST = """not exists (
    select 1 from crawls c cross join hits other
    where c.id > hits.crawl and other.crawl = c.id and other.id = hits.id and other.keyword = hits.keyword)"""


def fields(database: SqlDatabase, selection: Selection) -> Sequence[str]:
    return _FIELDS


def records(database: SqlDatabase, selection: Selection) -> Iterator[Record]:
    columns = "site, " + select_list(_FIELDS, root=root_of_site("hits.site"))
    condition = _IS_LAST if selection.crawl is None else "true"
    for crawl in crawls_of(database, selection):
        pages = groupby(key for (key,) in database.scan("id", "hits where crawl = ?", "id", crawl))
        sql = f"select {columns} from hits where crawl = ? and id in (?) and {condition} order by id, keyword"
        for ids in batches(key for key, _ in pages):
            for _, *cells in requested_since(database, database.query(sql, crawl, ids), selection.since):
                yield dict(zip(_FIELDS, cells, strict=True))
