"""Remove what was stored from the places that are blocked. `store.shared.blocks` calls this."""

from collections import Counter
from collections.abc import Collection

from squicrawl.model.batching import batches
from squicrawl.model.progress import progress
from squicrawl.model.records import State, UrlRecord
from squicrawl.policy.blocks import Blocklist
from squicrawl.store import keys
from squicrawl.store.crawl import deferred, queues, tallies, urls
from squicrawl.store.crawl.ownership import crawl_tables
from squicrawl.store.crawl.tallies import Tallies, Tally
from squicrawl.store.database import SqlDatabase
from squicrawl.store.feeds import feeds
from squicrawl.store.shared import documents, graph, pages, sites

_SITES_UNLINKED_AT_ONCE = 20_000  # a page that links to many of them is counted again for each batch


def purge(database: SqlDatabase, blocklist: Blocklist) -> int:
    """Remove all that the blocks cover, under the frontier's lock. Returns how many pages and entries that was."""
    numbers: dict[int, int] = {}
    for batch in batches(sorted(blocklist.touched)):
        numbers |= keys.site_numbers(database, batch)
    crawls = [crawl for (crawl,) in database.query("select id from crawls")]
    tables = {name: columns for name, columns in crawl_tables(database).items() if "site" in columns}
    # This table has no index, so it is read once here and not for each batch of sites.
    del tables["deferred_urls"]
    deferred.remove_blocked(database, blocklist)
    removed = remove_texts(database, feeds.remove_blocked(database, blocklist))
    for batch in batches(progress(numbers, "Removing pages, by site", len(numbers))):
        touched = {site: numbers[site] for site in batch}
        for crawl in crawls:
            _purge_crawl(database, crawl, touched, blocklist, tables)
        stored = database.query("select site, id, url from pages where site_number in (?)", list(touched.values()))
        removed += remove_pages(database, [(site, key) for site, key, url in stored if blocklist.covers(site, url)])
        _purge_descriptions(database, [site for site in batch if site not in blocklist.sites], blocklist)
    whole = [site for site in numbers if site in blocklist.sites]
    for batch in batches(progress(whole, "Removing links", len(whole)), _SITES_UNLINKED_AT_ONCE):
        sites.mark_blocked(database, batch)
        # A robots.txt that was read before its site had a number is stored under 0.
        robots_numbers = [0, *(numbers[site] for site in batch)]
        database.query("delete from robots where site_number in (?) and site in (?)", robots_numbers, batch)
    return removed


def remove_pages(database: SqlDatabase, removed: Collection[keys.Key]) -> int:
    """Remove these pages with their texts and their links. Returns how many they were."""
    pages.remove(database, removed)
    graph.remove_pages(database, removed)
    return len(removed)


def remove_texts(database: SqlDatabase, entries: list[int]) -> int:
    """Remove the documents of these entries. Returns how many entries they were."""
    for batch in batches(entries):
        documents.update(database, [], batch)
    return len(entries)


def _purge_crawl(
    database: SqlDatabase, crawl: int, numbers: dict[int, int], blocklist: Blocklist, tables: dict[str, set[str]]
) -> None:
    """Remove a crawl's blocked URLs on some sites, which are given with their numbers."""
    sql = f"select {urls.COLUMNS} from frontier where crawl = ? and site_number in (?)"
    known = map(urls.from_row, database.query(sql, crawl, list(numbers.values())))
    blocked = [url for url in known if blocklist.covers(url.site, url.url)]
    whole = [site for site in numbers if site in blocklist.sites]
    changes = Tallies()
    changes.subtract((url.state, url.reason) for url in blocked)
    changes.subtract(_shorten_queues(database, crawl, list(numbers), blocked, blocklist))
    tallies.add(database, crawl, changes)
    # The words that stand for a site may have come from its blocked pages.
    read = list({url.site for url in blocked if url.state is State.INDEXED}.difference(whole))
    database.query("update nearness set words = null where crawl = ? and site in (?)", crawl, read)
    # A table with an `id` has a row for each URL. The others have one for each site, which goes only with a whole site.
    for table, columns in tables.items():
        if {"site_number", "id"} <= columns:
            keys.delete(database, table, [(url.site, url.id) for url in blocked], f"crawl = {crawl}")
        elif "site_number" in columns:
            whole_numbers = [numbers[site] for site in whole]
            database.query(f"delete from {table} where crawl = ? and site_number in (?)", crawl, whole_numbers)
        elif "id" in columns:
            for batch in batches(url.id for url in blocked):
                database.query(f"delete from {table} where crawl = ? and id in (?)", crawl, batch)
        else:
            database.query(f"delete from {table} where crawl = ? and site in (?)", crawl, whole)


def _shorten_queues(
    database: SqlDatabase, crawl: int, touched: list[int], blocked: list[UrlRecord], blocklist: Blocklist
) -> Tallies:
    """Take the blocked URLs out of their sites' queues. Returns what the crawl's counts of sites lose."""
    counts = Counter((url.site, url.state) for url in blocked)
    losses = Tallies()
    shortened = []
    for site, queue in queues.get(database, crawl, touched).items():
        had_pages = queue.pages > 0
        if site in blocklist.sites:
            losses[Tally.SITES_FOUND, None] += 1
            losses[Tally.SITES_REACHED, None] += had_pages
            continue
        queue.remove_urls(queued=counts[site, State.QUEUED], fetched=counts[site, State.INDEXED])
        losses[Tally.SITES_REACHED, None] += had_pages and not queue.pages
        shortened.append(queue)
    queues.put(database, crawl, shortened)
    return losses


def _purge_descriptions(database: SqlDatabase, partly_blocked: list[int], blocklist: Blocklist) -> None:
    """Empty those fields of a site's record that came from a page or a feed which is now blocked."""
    for source, fields in (("url", ("url", "title", "description", "language")), ("feed", ("feed",))):
        sql = f"select id, {source} from sites where id in (?) and {source} is not null"
        rows = database.query(sql, partly_blocked)
        described_by_blocked = [site for site, url in rows if blocklist.covers(site, url)]
        emptied = ", ".join(f"{field} = null" for field in fields)
        database.query(f"update sites set {emptied} where id in (?)", described_by_blocked)
