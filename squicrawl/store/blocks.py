"""Sites that are not to be crawled or kept."""

from collections import Counter

from squicrawl.frontier.records import STATE_NAMES
from squicrawl.model.urls import URL_BITS, site_id
from squicrawl.store import documents
from squicrawl.store.database import Database
from squicrawl.store.runs import add_tallies


def blocked_sites(database: Database) -> set[int]:
    return {site for (site,) in database.query("select site from blocks")}


def blocked_roots(database: Database) -> list[str]:
    return [root for (root,) in database.query("select root from blocks order by root")]


def block(database: Database, root: str) -> int:
    """Returns how many pages and entries were removed."""
    with database.transaction():
        database.lock_frontier()
        database.put("blocks", "site, root", [(site_id(root), root)])
        return purge(database, site_id(root))


def unblock(database: Database, root: str) -> bool:
    with database.transaction():
        database.lock_frontier()
        if not database.query("delete from blocks where site = ? returning 1", site_id(root)):
            return False
        # Links to the site were not kept, so the next pass must read every page again to find them.
        database.query("update memos set notes = null where links is not null")
        return True


def purge(database: Database, site: int) -> int:
    """Remove all that was stored from a site."""
    low = site & ~URL_BITS
    own, bounds = "id between ? and ? and site = ?", (low, low | URL_BITS, site)
    entries = database.query("delete from entries where site = ? or feed_site = ? returning id", site, site)
    texts = [key for (key,) in entries + database.query(f"select id from documents where {own}", *bounds)]
    for start in range(0, len(texts), 500):
        documents.update(database, [], texts[start : start + 500])
    pages = database.query("delete from pages where site = ? returning 1", site)
    for (crawl,) in database.query("select id from crawls"):
        _purge_crawl(database, crawl, own, bounds)
        database.query("delete from memos where crawl = ? and id in (?)", crawl, [key for (key,) in entries])
    targets = [target for (target,) in database.query("delete from links where source = ? returning target", site)]
    database.query("update sites set inbound = inbound - 1 where id in (?)", targets)
    database.query("delete from links where target = ?", site)
    database.query("delete from robots where site = ?", site)
    database.query("delete from sites where id = ?", site)
    return len(pages) + len(entries)


def _purge_crawl(database: Database, crawl: int, own: str, bounds: tuple[int, int, int]) -> None:
    tallies: Counter[tuple[str, str]] = Counter()
    sql = f"select state, reason, count(*) from frontier where crawl = ? and {own} group by 1, 2"
    for state, reason, count in database.query(sql, crawl, *bounds):
        tallies[STATE_NAMES[state], reason or ""] -= count
    for table in ("frontier", "memos", "hits"):
        database.query(f"delete from {table} where crawl = ? and {own}", crawl, *bounds)
    for (reached,) in database.query(
        "delete from queues where crawl = ? and site = ? returning reached", crawl, bounds[2]
    ):
        tallies.subtract({("sites", ""): 1, ("reached", ""): int(reached)})
    add_tallies(database, crawl, tallies)
