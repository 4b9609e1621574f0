"""Remove a crawl, and what no other crawl holds. The command `drop` calls this."""

from squicrawl.model.batching import batches
from squicrawl.model.errors import AlreadyRunning
from squicrawl.model.progress import progress
from squicrawl.model.sites import SiteState
from squicrawl.store.crawl import runs
from squicrawl.store.crawl.crawls import Crawl
from squicrawl.store.crawl.ownership import crawl_tables, knows_site_sql
from squicrawl.store.database import SqlDatabase
from squicrawl.store.feeds import feeds
from squicrawl.store.shared import graph, sites, waits
from squicrawl.store.upkeep.purging import remove_pages, remove_texts


def drop(database: SqlDatabase, crawl: Crawl) -> int:
    """Remove the crawl in one transaction. Returns how many pages and entries were removed."""
    with database.transaction(is_long=True):
        database.lock_frontier()
        _refuse_if_running(database, crawl)
        graph.catch_up(database)
        database.query("delete from crawls where id = ?", crawl.id)
        removed = remove_texts(database, feeds.drop(database, crawl.id))
        for numbers in batches(progress(_site_numbers(database), "Removing pages, by site")):
            removed += _drop_pages(database, crawl.id, numbers)
        for table in crawl_tables(database):
            database.query(f"delete from {table} where crawl = ?", crawl.id)
        for numbers in batches(progress(_site_numbers(database), "Removing sites")):
            _drop_unknown_sites(database, numbers)
        database.query("delete from robots where not exists (select 1 from sites where sites.id = robots.site)")
    return removed


def _refuse_if_running(database: SqlDatabase, crawl: Crawl) -> None:
    for run in runs.end_dead_runs(database, database.now(), delay=0):
        if run.crawl == crawl.id:
            raise AlreadyRunning(f"the crawl {crawl.name} is still running, as process {run.process}; stop it first")


def _site_numbers(database: SqlDatabase) -> list[int]:
    return [number for (number,) in database.query("select number from sites order by number")]


def _drop_pages(database: SqlDatabase, crawl: int, numbers: list[int]) -> int:
    """Remove the pages that only this crawl holds, on the sites with these numbers. Returns how many there were."""
    sql = "select distinct site, site_number from memos where crawl = ? and site_number in (?)"
    visited: dict[int, int] = dict(database.query(sql, crawl, numbers))
    if not visited:
        return 0
    sql = "select site, page from crawls c cross join memos where crawl = c.id and site_number in (?)"
    held_by_others = set(database.query(sql, list(visited.values())))
    stored = database.query("select site, id from pages where site_number in (?)", list(visited.values()))
    removed = remove_pages(database, [key for key in stored if key not in held_by_others])
    # To the crawls that only know their names, these sites are untried.
    sites.forget(database, list(visited.keys() - {site for site, _ in held_by_others}))
    return removed


def _drop_unknown_sites(database: SqlDatabase, numbers: list[int]) -> None:
    """Remove those of these sites that no crawl, link or block names any more."""
    sql = f"""
        delete from sites where number in (?) and inbound = 0 and state <> {SiteState.BLOCKED}
            and not exists (select 1 from crawls c where {knows_site_sql("c.id")})
            and not exists (select 1 from crawls c cross join queues q where q.crawl = c.id and site_number = number)
            and not exists (select 1 from outlinks where site_number = number)
        returning id, ready_at"""
    dropped = database.query(sql, numbers)
    now = database.now()
    # A site that asked for a pause still gets it.
    waits.put_pauses(database, {site: ready_at for site, ready_at in dropped if ready_at > now})
