"""How the rows of a URL or a site are found in the large tables.

Python knows sites and URLs by hashes, which are in no order. Keyed by those, each new row would dirty a disk page of
its own. So the keys begin with `sites.number`, the order of discovery: a crawl then writes to few places at a time.
"""

import json
from collections.abc import Collection, Iterable

from squicrawl.model.batching import batches
from squicrawl.model.urls import URL_BITS
from squicrawl.store.database import Row, SqlDatabase

Key = tuple[int, int]  # the id of a site, and that of one of its URLs or pages
_KEYS_PER_QUERY = 20_000


def number_of(site: str = "?") -> str:
    """SQL for the number of the site whose id is in this column or parameter."""
    return f"(select number from sites numbered where numbered.id = {site})"


def site_numbers(database: SqlDatabase, sites: Iterable[int]) -> dict[int, int]:
    """The number of each of these sites, by its id. A site that is not stored is left out."""
    wanted = list(set(sites))
    return dict(database.query("select id, number from sites where id in (?)", wanted)) if wanted else {}


def of_ids(database: SqlDatabase, ids: Iterable[int]) -> list[Key]:
    """The keys that these URLs or pages may have, for a caller that does not know their sites.

    The high bits of a URL's id are those of its site's id, so only about one site in 65,536 is a candidate.
    """
    # SQL knows each pair as `first` and `second`: here the lowest id that the URL's site may have, and the URL's id.
    ranges = [(key & ~URL_BITS, key) for key in set(ids)]
    candidates = database.for_each_pair("sites", f"id between first and (first | {URL_BITS})")
    sql = f"select id, second from {candidates}"
    return [key for batch in batches(ranges, _KEYS_PER_QUERY) for key in database.query(sql, json.dumps(batch))]


def select(
    database: SqlDatabase, table: str, columns: str, keys: Collection[Key], condition: str = "true"
) -> list[Row]:
    """The rows with these keys. In a table of crawls, `condition` must name the crawl."""
    numbers = site_numbers(database, {site for site, _ in keys})
    pairs = [(numbers[site], key) for site, key in dict.fromkeys(keys) if site in numbers]
    rows = database.for_each_pair(table, f"site_number = first and id = second and {condition}")
    sql = f"select {columns} from {rows}"
    return [row for batch in batches(pairs, _KEYS_PER_QUERY) for row in database.query(sql, json.dumps(batch))]


def delete(database: SqlDatabase, table: str, keys: Iterable[Key], condition: str = "true") -> None:
    """Delete the rows with these keys. In a table of crawls, `condition` must name the crawl."""
    by_site: dict[int, list[int]] = {}
    for site, key in keys:
        by_site.setdefault(site, []).append(key)
    for site, number in site_numbers(database, by_site).items():
        sql = f"delete from {table} where site_number = ? and id in (?) and {condition}"
        database.query(sql, number, by_site[site])
