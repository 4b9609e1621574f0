"""Remove a crawl, and what no other crawl holds."""

from squicrawl.model.errors import AlreadyRunning
from squicrawl.model.sites import SiteState
from squicrawl.model.urls import id_within
from squicrawl.store import feeds, graph, runs, waits
from squicrawl.store.crawls import Crawl
from squicrawl.store.database import Database, Row
from squicrawl.store.holdings import WAS_REQUESTED, crawl_tables, knows_the_site
from squicrawl.store.migrations.rebuilding import id_ranges
from squicrawl.store.purging import remove_pages, remove_texts

_BARE_SITE = "id, root, first_seen, inbound, ready_at, delay, owner"


def drop(database: Database, crawl: Crawl) -> int:
    """All or nothing. Returns how many pages and entries were removed."""
    with database.transaction(is_long=True):
        database.lock_frontier()
        if going := [run for run in runs.living(database, database.now(), 0) if run.crawl == crawl.id]:
            raise AlreadyRunning(
                f"the crawl {crawl.name} is still running, as process {going[0].process}; stop it first"
            )
        database.query("delete from crawls where id = ?", crawl.id)
        entries = remove_texts(database, feeds.drop(database, crawl.id))
        pages = sum(_drop_urls(database, crawl.id, bounds) for bounds in id_ranges("Removing pages"))
        for table in crawl_tables(database):
            database.query(f"delete from {table} where crawl = ?", crawl.id)
        for bounds in id_ranges("Removing sites"):
            _drop_unknown_sites(database, bounds)
        database.query("delete from robots where not exists (select 1 from sites where sites.id = robots.site)")
    return pages + entries


def _drop_urls(database: Database, crawl: int, bounds: tuple[int, int]) -> int:
    """A site's id lies in the same range as those of its URLs and pages. Returns how many pages were removed."""
    own = _requested(database, [crawl], bounds)
    others = _requested(database, [key for (key,) in database.query("select id from crawls")], bounds) if own else []
    visited, held = {site for _, site, _ in own}, {id_within(site, url) for _, site, url in others}
    stored = database.query("select id, site from pages where id between ? and ?", *bounds)
    removed = remove_pages(database, [key for key, site in stored if site in visited and key not in held])
    graph.remove_urls(database, sorted({key for key, _, _ in own}.difference(key for key, _, _ in others)))
    _forget_visits(database, list(visited.difference(site for _, site, _ in others)))
    for table in ("frontier", "memos"):
        database.query(f"delete from {table} where crawl = ? and id between ? and ?", crawl, *bounds)
    return removed


def _requested(database: Database, crawls: list[int], bounds: tuple[int, int]) -> list[Row]:
    sql = f"select id, site, url from frontier f where crawl = ? and id between ? and ? and {WAS_REQUESTED}"
    return [row for crawl in crawls for row in database.query(sql, crawl, *bounds)]


def _forget_visits(database: Database, sites: list[int]) -> None:
    """To the crawls that only know their names, these sites are untried."""
    bare = database.query(f"delete from sites where id in (?) returning {_BARE_SITE}", sites)
    database.put("sites", _BARE_SITE, bare)


def _drop_unknown_sites(database: Database, bounds: tuple[int, int]) -> None:
    sql = f"""
        delete from sites where id between ? and ? and inbound = 0 and state <> {SiteState.BLOCKED}
            and not exists (select 1 from crawls c where {knows_the_site("c.id")})
            and not exists (select 1 from crawls c cross join queues q where q.crawl = c.id and q.site = sites.id)
        returning id, ready_at"""
    dropped, now = database.query(sql, *bounds), database.now()
    # A site that asked for a pause still gets it.
    waits.put_rests(database, {site: ready_at for site, ready_at in dropped if ready_at > now})
