"""Remove what was stored from the places that are blocked."""

from collections import Counter
from collections.abc import Mapping

from squicrawl.model.progress import progress
from squicrawl.model.reasons import Reason
from squicrawl.model.records import State
from squicrawl.model.sites import QueueStatus
from squicrawl.policy.blocks import Blocklist
from squicrawl.store import documents, feeds, graph, queues, sites, tallies
from squicrawl.store.database import Database, Row
from squicrawl.store.holdings import IS_OF_THE_SITE, batches, crawl_tables
from squicrawl.store.tallies import Tallies, Tally

_SITES_UNLINKED_AT_ONCE = 20_000  # a page that links to many of them is counted again for each batch


def purge(database: Database, blocklist: Blocklist) -> int:
    """Call it under the frontier's lock. Returns how many pages and entries were removed."""
    sql = "select id, root from sites where id in (?)"
    known = {site: root for batch in batches(sorted(blocklist.touched)) for site, root in database.query(sql, batch)}
    crawls = [crawl for (crawl,) in database.query("select id from crawls")]
    tables = {name: columns for name, columns in crawl_tables(database).items() if "site" in columns}
    removed = remove_texts(database, feeds.remove_blocked(database, blocklist))
    for keys in batches(progress(known, "Removing pages, by site", len(known))):
        for crawl in crawls:
            _purge_crawl(database, crawl, keys, blocklist, tables)
        pages = database.query("select id, site, url from pages where site in (?)", keys)
        removed += remove_pages(database, [key for key, site, url in pages if blocklist.covers(site, url)])
        _purge_descriptions(database, [site for site in keys if site not in blocklist.sites], blocklist)
    whole = [site for site in known if site in blocklist.sites]
    for keys in batches(progress(whole, "Removing links", len(whole)), _SITES_UNLINKED_AT_ONCE):
        sites.mark_blocked(database, {site: known[site] for site in keys})
        database.query("delete from robots where site in (?)", keys)
    return removed


def remove_pages(database: Database, keys: list[int]) -> int:
    """With their text. Returns how many they were."""
    for batch in batches(keys):
        database.query("delete from pages where id in (?)", batch)
    return remove_texts(database, keys)


def remove_texts(database: Database, keys: list[int]) -> int:
    """Of pages or entries. Returns how many those were."""
    for batch in batches(keys):
        documents.update(database, [], batch)
    return len(keys)


def _purge_crawl(
    database: Database, crawl: int, keys: list[int], blocklist: Blocklist, tables: Mapping[str, set[str]]
) -> None:
    of_the_site = database.among(f"select id from frontier f where crawl = {crawl} and {IS_OF_THE_SITE}")
    sql = f"""
        select g.id, g.site, g.url, g.state, g.reason from sites cross join frontier g
        where sites.id in (?) and g.crawl = {crawl} and g.id {of_the_site}"""
    rows = [row for row in database.query(sql, keys) if blocklist.covers(row[1], row[2])]
    changes, whole = Tallies(), [site for site in keys if site in blocklist.sites]
    changes.subtract((State(state), reason and Reason.of(reason)) for *_, state, reason in rows)
    changes.subtract(_shorten_queues(database, crawl, keys, rows, blocklist))
    tallies.add(database, crawl, changes)
    graph.remove_urls(database, [key for key, site, *_ in rows if site not in blocklist.sites])
    # The words that stand for a site may have come from its blocked pages.
    read = list({site for _, site, _, state, _ in rows if state == State.INDEXED}.difference(whole))
    database.query("update nearness set words = null where crawl = ? and site in (?)", crawl, read)
    for table, columns in tables.items():
        if "id" in columns:
            for batch in batches(row[0] for row in rows):
                database.query(f"delete from {table} where crawl = ? and id in (?)", crawl, batch)
        else:
            database.query(f"delete from {table} where crawl = ? and site in (?)", crawl, whole)


def _shorten_queues(database: Database, crawl: int, keys: list[int], gone: list[Row], blocklist: Blocklist) -> Tallies:
    """Returns what the crawl's counts of sites lose."""
    counts, losses = Counter((site, state) for _, site, _, state, _ in gone), Tallies()
    shortened = []
    for site, queue in queues.get(database, crawl, keys).items():
        is_whole, pages = site in blocklist.sites, max(queue.pages - counts[site, State.INDEXED], 0)
        losses[Tally.SITES_FOUND, None] += is_whole
        losses[Tally.SITES_REACHED, None] += queue.pages > 0 and (is_whole or not pages)
        if not is_whole:
            queue.pages, queue.queued = pages, queue.queued - counts[site, State.QUEUED]
            if not queue.queued and queue.status is not QueueStatus.HELD:
                queue.status, queue.due = QueueStatus.EMPTY, None
            shortened.append(queue)
    queues.put(database, crawl, shortened)
    return losses


def _purge_descriptions(database: Database, keys: list[int], blocklist: Blocklist) -> None:
    """A site's record may have come from the part of it that is blocked."""
    for source, fields in (("url", ("url", "title", "description", "language")), ("feed", ("feed",))):
        rows = database.query(f"select id, {source} from sites where id in (?) and {source} is not null", keys)
        emptied = ", ".join(f"{field} = null" for field in fields)
        database.query(
            f"update sites set {emptied} where id in (?)", [row[0] for row in rows if blocklist.covers(*row)]
        )
