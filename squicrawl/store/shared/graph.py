"""The site graph, which is derived from the links in the page records.

`outlinks` remembers which edges count each page, `edges` has their sums, and `sites.inbound` the sums of those. So
every change is handled alike: work out what the page leads to now, and apply the difference.

A page's links touch rows all over the graph. So a commit only appends the page to `uncounted_pages`, and `catch_up`
later counts many at once. Redirects are counted at once, since links are followed through them.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping

from msgspec.structs import replace

from squicrawl.model.batching import batches
from squicrawl.model.sites import SiteState
from squicrawl.store import keys
from squicrawl.store.database import SqlDatabase
from squicrawl.store.keys import Key
from squicrawl.store.packing import pack_ids
from squicrawl.store.shared import edges, pages
from squicrawl.store.shared.edges import COLUMNS, LINK, REDIRECT, Outlinks, read_outlinks
from squicrawl.store.shared.pages import PageChange

MAX_HOPS = 10
# When a URL redirects or a site moves, so many pages of the sites that link there are counted again at once. The
# others are counted again when they are next fetched.
MAX_PAGES_FOR_A_REDIRECT = 500
MAX_PAGES_FOR_A_MOVE = 50_000
_BATCH = 4000  # pages


def save(database: SqlDatabase, changes: Collection[PageChange], referrers: Iterable[Key] = ()) -> None:
    """Take in some revised page records. `referrers` are the pages that led to the redirects among them."""
    redirects = {}
    uncounted = []
    for change in changes:
        page = change.after
        if not page.links and not change.before.links:
            continue
        if page.is_redirect or change.before.is_redirect or page.id in redirects:
            redirects[page.id] = page
        else:
            uncounted.append((page.site, page.id))
    database.put("uncounted_pages", "site, id", [*uncounted, *referrers])
    if redirects:
        _count_redirects(database, [Outlinks.of_page(page) for page in redirects.values()])


def catch_up(database: SqlDatabase) -> None:
    """Count the links of the pages that have been revised since the last time."""
    uncounted = database.query("delete from uncounted_pages returning site, id")
    for batch in batches(dict.fromkeys(uncounted), _BATCH):
        records = pages.read(database, batch)
        current = [Outlinks.of_page(records[key]) if key in records else Outlinks(key, site) for site, key in batch]
        _count(database, current, read_outlinks(database, batch))


def recount_from(database: SqlDatabase, sites: Iterable[int]) -> None:
    """Count the pages of these sites again, after they have become placeholders or stopped being so."""
    for site in sites:
        _recount(database, _pages_of(database, site))


def recount_to(database: SqlDatabase, sites: Iterable[int], most: int = MAX_PAGES_FOR_A_MOVE) -> None:
    """Count the pages that link to these sites again, after the sites or URLs of theirs have moved or come back."""
    for site in sites:
        _recount(database, _pages_leading_to(database, site, most))


def remove_pages(database: SqlDatabase, removed: Iterable[Key]) -> None:
    """Take away the links of pages whose records are being removed."""
    for batch in batches(removed, _BATCH):
        stored = read_outlinks(database, batch)
        _count(database, [replace(page, targets={}) for page in stored.values()], stored)
        _recount_through(database, {page.site for page in stored.values() if page.kind == REDIRECT and page.counted})


def remove_sites(database: SqlDatabase, sites: list[int]) -> None:
    """Take away the links from sites that are marked as blocked, to them, and through their redirects."""
    remove_pages(database, ((site, page.id) for site in sites for page in _pages_of(database, site)))
    blocked = set(sites)
    sources = database.query("select distinct source from links where target in (?)", sites)
    linking = (page for (source,) in sources for page in _pages_of(database, source))
    _recount(database, (page for page in linking if not blocked.isdisjoint(page.counted)))


def _count_redirects(database: SqlDatabase, redirects: list[Outlinks]) -> None:
    """Count pages that redirect or did so, and then again the links that lead through them."""
    stored = read_outlinks(database, [(page.site, page.id) for page in redirects])
    _count(database, redirects, stored)
    changed_sites = {page.site for page in redirects if stored.get(page.id, page).targets != page.targets}
    added = {page.id: page.site for page in redirects if page.id not in stored}
    leaving_sites = {added[key] for key, site in _destinations(database, added).items() if site != added[key]}
    for site in leaving_sites - changed_sites:
        _recount_for_new_redirects(database, site)
    _recount_through(database, changed_sites)


def _pages_of(database: SqlDatabase, site: int) -> Iterator[Outlinks]:
    rows = database.scan(COLUMNS, f"outlinks where site_number = {keys.number_of()}", "id", site)
    return map(Outlinks.from_row, rows)


def _pages_leading_to(database: SqlDatabase, site: int, most: int) -> list[Outlinks]:
    sql = f"""
        select {", ".join(f"o.{column}" for column in COLUMNS.split(", "))} from edges cross join outlinks o
        where target_number = {keys.number_of()} and o.site_number = source_number limit {most}"""
    # The last cell is `counted`. Searching its bytes saves unpacking the pages that link only elsewhere.
    packed_site = pack_ids([site])
    return [Outlinks.from_row(row) for row in database.query(sql, site) if packed_site in row[-1]]


def _recount_for_new_redirects(database: SqlDatabase, site: int) -> None:
    """Count again the pages that linked to URLs of this site before those were known to redirect."""
    linking = _pages_leading_to(database, site, MAX_PAGES_FOR_A_REDIRECT)
    urls_on_site = {url: site for page in linking for url, its_site in page.targets.items() if its_site == site}
    ends = _destinations(database, urls_on_site)

    def is_outdated(page: Outlinks) -> bool:
        comes_by_another_redirect = site not in page.targets.values()
        return comes_by_another_redirect or not page.counted >= {ends[url] for url in page.targets if url in ends}

    _recount(database, filter(is_outdated, linking))


def _recount_through(database: SqlDatabase, sites: set[int]) -> None:
    """Count again the links through these sites' changed redirects, and those through redirects to these sites."""
    sql = f"select source from links where target in (?) and redirects > 0 limit {_BATCH}"
    done: set[int] = set()
    for _ in range(MAX_HOPS):
        if not sites:
            return
        recount_to(database, sites, MAX_PAGES_FOR_A_REDIRECT)
        done |= sites
        sites = {source for (source,) in database.query(sql, list(sites))} - done


def _recount(database: SqlDatabase, stored: Iterable[Outlinks]) -> None:
    for batch in batches(stored, _BATCH):
        _count(database, batch, {page.id: page for page in batch})


def _count(database: SqlDatabase, current: Collection[Outlinks], stored: Mapping[int, Outlinks]) -> None:
    """Store pages in place of their stored versions, and bring the edges into line."""
    if not current:
        return
    urls: dict[int, int] = {}
    for page in current:
        urls.update(page.targets)
    destinations = _destinations(database, urls)
    sites = {page.site for page in current}.union(urls.values(), destinations.values())
    sites.update(*(page.counted for page in stored.values()))
    rows = database.query("select id, number, state from sites where id in (?)", list(sites))
    targets = {site for site, _, state in rows if state != SiteState.BLOCKED}
    sources = targets - {site for site, _, state in rows if state == SiteState.PLACEHOLDER}
    changed = []
    for page in current:
        # There is nothing to add or take away. If the page was removed, its site may have no row any more.
        if not page.targets and page.id not in stored:
            continue
        counted = set(page.targets.values()) if page.site in sources else set()
        if counted and destinations and page.kind == LINK:
            counted.update(destinations[url] for url in page.targets if url in destinations)
        counted.discard(page.site)
        recounted = replace(page, counted=counted & targets)
        if recounted != stored.get(page.id):
            changed.append(recounted)
    edges.replace(database, changed, stored, {site: number for site, number, _ in rows})


def _destinations(database: SqlDatabase, urls: Mapping[int, int]) -> dict[int, int]:
    """For those of these URLs that redirect, the site where they end."""
    destinations = {}
    reached = _next_steps(database, urls)
    for _ in range(MAX_HOPS):
        if not reached:
            break
        destinations.update({start: site for start, (_, site) in reached.items()})
        steps = _next_steps(database, dict(reached.values()))
        reached = {start: steps[url] for start, (url, _) in reached.items() if url in steps}
    return destinations


def _next_steps(database: SqlDatabase, urls: Mapping[int, int]) -> dict[int, tuple[int, int]]:
    """The URL and site that each of these redirects to. If that is unknown, it goes where its site has moved.

    A site that still has pages of its own has moved only its home page.
    """
    has_pages = "exists (select 1 from pages where site_number = number and indexed)"
    has_redirects = f"exists (select 1 from outlinks where site_number = number and kind = {REDIRECT})"
    sql = f"""
        select id, case when moved_to is not null and not {has_pages} then moved_to end
        from sites where id in (?) and {has_redirects}"""
    moves: dict[int, int | None] = dict(database.query(sql, list(set(urls.values()))))
    wanted = [(site, url) for url, site in urls.items() if site in moves]
    steps = {url: (moved_to, moved_to) for site, url in wanted if (moved_to := moves[site])}
    for page in read_outlinks(database, wanted, f"kind = {REDIRECT}").values():
        steps[page.id] = next(iter(page.targets.items()))
    return steps
