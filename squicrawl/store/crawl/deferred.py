"""The table `deferred_urls`: links that wait to be entered into the frontier. `frontier.backlog` says which do."""

from collections.abc import Iterable, Iterator

from squicrawl.model.batching import batches
from squicrawl.model.records import UrlRecord
from squicrawl.policy.blocks import Blocklist
from squicrawl.store.crawl import urls
from squicrawl.store.database import SqlDatabase

# `take` splits the sites into so many groups, by the low bits of their ids, to bound the memory. A power of two.
_GROUPS = 8


def append(database: SqlDatabase, crawl: int, records: Iterable[UrlRecord]) -> None:
    database.put("deferred_urls", f"crawl, {urls.COLUMNS}", [(crawl, *urls.to_row(record)) for record in records])


def take(database: SqlDatabase, crawl: int) -> Iterator[list[UrlRecord]]:
    """Remove the crawl's rows, and give them in groups. All of one site's are in one group."""
    sql = f"select {urls.COLUMNS} from deferred_urls where crawl = ? and (site & {_GROUPS - 1}) = ?"
    for group in range(_GROUPS):
        if rows := database.query(sql, crawl, group):
            yield [urls.from_row(row) for row in rows]
    database.query("delete from deferred_urls where crawl = ?", crawl)


def remove_blocked(database: SqlDatabase, blocklist: Blocklist) -> None:
    rows = database.query("select id, site, url from deferred_urls")
    for batch in batches(key for key, site, url in rows if blocklist.covers(site, url)):
        database.query("delete from deferred_urls where id in (?)", batch)
