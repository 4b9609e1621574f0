"""The table `blocks`, and removing what was stored from a site."""

from collections.abc import Iterable

from squicrawl.model.records import UrlRecord
from squicrawl.model.urls import id_within, site_id
from squicrawl.policy.blocks import Blocklist
from squicrawl.store import documents, sites, tallies, urls
from squicrawl.store.database import HIGHEST_ID, Database
from squicrawl.store.tallies import Tally


def edition(database: Database) -> int:
    return int(database.value("select number from editions where name = 'blocks'") or 0)


def _next_edition(database: Database) -> None:
    database.put("editions", "name, number", [("blocks", 1)], "(name) do update set number = editions.number + 1")


def read(database: Database, site: int | None = None) -> Blocklist:
    """All blocks, or those on one site."""
    own = "true" if site is None else f"site = {site}"
    whole = database.query(f"select site from blocks where {own} and host = ''")
    parts = database.query(f"select site, host, folder from blocks where {own} and host <> ''")
    return Blocklist([site for (site,) in whole], parts)


def names(database: Database, most: int = HIGHEST_ID) -> list[str]:
    """Each as `block` would take it."""
    sql = "select case when host = '' then root else host || folder end from blocks order by root, host, folder limit ?"
    return [name for (name,) in database.query(sql, most)]


def count(database: Database) -> int:
    return int(database.value("select count(*) from blocks"))


def block(database: Database, root: str) -> int:
    """Returns how many pages and entries were removed."""
    with database.transaction():
        database.lock_frontier()
        database.put("blocks", "site, host, folder, root", [(site_id(root), "", "", root)])
        _next_edition(database)
        return purge(database, site_id(root))


def unblock(database: Database, root: str) -> bool:
    with database.transaction():
        database.lock_frontier()
        if not database.query("delete from blocks where site = ? returning 1", site_id(root)):
            return False
        _next_edition(database)
        sites.unmark_blocked(database, [site_id(root)])
        # Links to the site were not kept, so the next pass must read every page again to find them.
        database.query("update memos set notes = null where links is not null")
        return True


def purge_urls(database: Database, records: Iterable[UrlRecord], blocklist: Blocklist) -> None:
    """Remove the pages that a run stored while they were being blocked."""
    keys = [id_within(record.site, record.url) for record in records if blocklist.covers(record.site, record.url)]
    database.query("delete from pages where id in (?)", keys)
    documents.update(database, [], keys)


def purge(database: Database, site: int) -> int:
    """Remove all that was stored from a site."""
    own, bounds = urls.OF_A_SITE, urls.bounds_of(site)
    entries = database.query("delete from entries where site = ? or feed_site = ? returning id", site, site)
    pages = database.query("delete from pages where site = ? returning id", site)
    documents.update(database, [], [key for (key,) in entries + pages])
    for (crawl,) in database.query("select id from crawls"):
        changes = tallies.Tallies()
        changes.subtract(tallies.of_urls(database, f"crawl = ? and {own}", crawl, *bounds))
        for table in ("frontier", "memos", "hits"):
            database.query(f"delete from {table} where crawl = ? and {own}", crawl, *bounds)
        for (fetched,) in database.query(
            "delete from queues where crawl = ? and site = ? returning pages", crawl, site
        ):
            changes.subtract({(Tally.SITES_FOUND, None): 1, (Tally.SITES_REACHED, None): int(fetched > 0)})
        tallies.add(database, crawl, changes)
        database.query("delete from memos where crawl = ? and id in (?)", crawl, [key for (key,) in entries])
    database.query("delete from robots where site = ?", site)
    sites.mark_blocked(database, dict(database.query("select site, root from blocks where site = ?", site)))
    return len(pages) + len(entries)
