"""What the report shows of one crawl's sites and keywords. Each result is bounded, however large the crawl."""

from collections import Counter
from itertools import accumulate

from squicrawl.store.crawl import queues
from squicrawl.store.database import SqlDatabase
from squicrawl.store.reports import directory
from squicrawl.store.reports.directory import ListedSite

PLOTTED_SITES = 50_000
_PLOT_STEPS = 200
# One crawl's most linked sites are sought first among so many of the most linked of all crawls.
_LIKELY_SITES = 2000


def sites_over_time(database: SqlDatabase, crawl: int, total: int) -> list[tuple[int, int]]:
    """Points of a curve: a time, and how many of the crawl's `total` sites to visit were known by then.

    Ids are hashes, so the first PLOTTED_SITES are a fair sample of more.
    """
    began = int(database.value("select min(started_at) from runs where crawl = ?", crawl) or 0)
    has_queue = "exists (select 1 from queues where crawl = ? and site_number = number)"
    rows = database.query(f"select first_seen from sites where {has_queue} order by id limit {PLOTTED_SITES}", crawl)
    if not rows or not total:
        return []
    delays = [max(first_seen - began, 0) for (first_seen,) in rows]
    step = max(delays) // _PLOT_STEPS + 1
    found = Counter(delay // step for delay in delays)
    known = accumulate((found[place] for place in range(max(found) + 1)), initial=0)
    return [(began + place * step, round(count * total / len(rows))) for place, count in enumerate(known)]


def most_linked(database: SqlDatabase, crawl: int, most: int) -> list[ListedSite]:
    """The crawl's sites that most others link to, each with the number of pages that the crawl has fetched of it."""
    own = "f.crawl = ? and f.site_number = sites.number"
    order = "order by inbound desc, root limit"
    # It is costly to ask of every site whether the crawl has met it, and seldom needed.
    for source in (f"(select number, id, root, inbound from sites {order} {_LIKELY_SITES}) sites", "sites"):
        sql = f"select id from {source} where exists (select 1 from frontier f where {own}) {order} ?"
        ids = [key for (key,) in database.query(sql, crawl, most)]
        if len(ids) == most:
            break
    pages = {site: queue.pages for site, queue in queues.get(database, crawl, ids).items()}
    return [site._replace(pages=pages.get(site.id, 0)) for site in directory.with_ids(database, ids)]


def links_among(database: SqlDatabase, sites: list[int]) -> list[tuple[int, int]]:
    sql = "select source, target from links where source = ? and target in (?)"
    return [link for site in sites for link in database.query(sql, site, sites)]


def keyword_totals(database: SqlDatabase, crawl: int) -> dict[str, tuple[int, int]]:
    """For each keyword that was found, on how many pages, and how often in all."""
    sql = "select keyword, count(*), sum(count) from hits where crawl = ? group by keyword"
    return {keyword: (pages, int(count)) for keyword, pages, count in database.query(sql, crawl)}


def top_hits(database: SqlDatabase, crawl: int, most: int) -> list[tuple[str, str, int, str | None]]:
    """(URL, keyword, count, summary). The keywords take turns, so that a common one cannot crowd out a rare one."""
    sql = """
        select url, keyword, count, summary from (
            select url, keyword, count, summary, row_number() over (partition by keyword order by count desc, url) place
            from hits where crawl = ?
            order by place, count desc, keyword limit ?) chosen
        order by count desc, url, keyword"""
    return database.query(sql, crawl, most)
