"""The site graph: `outlinks` has what each URL leads to, `links` their sums, and `sites.inbound` the sums of those.

Each URL remembers which edges count it. So whatever changes, the cure is one: work out what the URL leads to now,
and apply the difference.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import islice

from squicrawl.model.outcome import Ending, Outcome
from squicrawl.model.sites import SiteState
from squicrawl.model.urls import URL_BITS
from squicrawl.policy.states import GONE
from squicrawl.store.database import Database, Row
from squicrawl.store.edges import COLUMNS, LINK, REDIRECT, EdgeChanges, Outlinks, read_outlinks
from squicrawl.store.packing import pack_ids, unpack_ids
from squicrawl.store.pages import KEEP_FAILING_FOR

MAX_HOPS = 10
# News of a redirect goes at once to so many pages of the sites that link there, and to the rest when next fetched.
MAX_PAGES_FOR_A_REDIRECT, MAX_PAGES_FOR_A_MOVE = 500, 50_000
_BATCH = 2000


def save(database: Database, outcomes: Sequence[Outcome]) -> None:
    now = int(database.now())
    stored = read_outlinks(database, [outcome.record.id for outcome in outcomes])
    pages: dict[int, Outlinks] = {}
    for outcome in outcomes:
        key = outcome.record.id
        if page := _revised(pages.get(key) or stored.get(key), outcome, now):
            pages[key] = page
    _add_named_sites(database, pages.values(), outcomes, now)
    # Redirects go first, since links are followed through them.
    redirects = {key: page for key, page in pages.items() if REDIRECT in (page.kind, stored.get(key, page).kind)}
    _count(database, redirects.values(), stored)
    _count(database, [page for key, page in pages.items() if key not in redirects], stored)
    if redirects:
        changed = {page.site for key, page in redirects.items() if stored.get(key, page).targets != page.targets}
        added = {key: page.site for key, page in redirects.items() if key not in stored}
        leaving = {key for key, site in _destinations(database, added).items() if site != added[key]}
        parents = [record.parent for record, *_ in outcomes if record.id in leaving and record.parent]
        first_to_link = read_outlinks(database, parents)
        _count(database, first_to_link.values(), first_to_link)
        _pass_on(database, {added[key] for key in leaving} - changed)
        _recount_through(database, changed)


def recount_from(database: Database, sites: Iterable[int]) -> None:
    """After these sites have become placeholders, or have stopped being so."""
    for site in sites:
        _recount(database, _pages_of(database, site))


def recount_to(database: Database, sites: Iterable[int], most: int = MAX_PAGES_FOR_A_MOVE) -> None:
    """After these sites, or URLs of theirs, have moved or come back."""
    for site in sites:
        _recount(database, _pages_leading_to(database, site, most))


def remove_urls(database: Database, keys: Iterable[int]) -> None:
    """Take away the links of these URLs of the frontier."""
    keys = iter(keys)
    while batch := list(islice(keys, _BATCH)):
        stored = read_outlinks(database, batch)
        _count(database, [page._replace(targets={}) for page in stored.values()], stored)
        _recount_through(database, {page.site for page in stored.values() if page.kind == REDIRECT and page.counted})


def remove_sites(database: Database, sites: list[int]) -> None:
    """Take away every link from sites that are marked as blocked, every link to them, and those that they passed on."""
    remove_urls(database, (row[0] for site in sites for row in _pages_of(database, site)))
    blocked = set(sites)
    sources = database.query("select distinct source from links where target in (?)", sites)
    rows = (row for (source,) in sources for row in _pages_of(database, source))
    _recount(database, (row for row in rows if not blocked.isdisjoint(unpack_ids(row[-1]))))


def _revised(old: Outlinks | None, outcome: Outcome, now: int) -> Outlinks | None:
    """None if the request has changed nothing, as when it met trouble that may pass."""
    (key, site), ending = outcome.record[:2], outcome.ending
    if ending is Ending.REDIRECTED:
        return Outlinks(key, site, REDIRECT, now, {target.id: target.site for target in outcome.targets or ()})
    if ending is Ending.FETCHED and outcome.targets is not None:
        targets = {target.id: target.site for target in outcome.targets if target.site != site}
        if old and old.kind == LINK:
            targets.update({target.id: target.site for target in outcome.on_page if target.id in old.targets})
        return Outlinks(key, site, LINK, now, targets) if targets or old else None
    if old and ending is Ending.UNCHANGED:
        return old._replace(seen_at=now)
    if old and ending is Ending.FAILED and (outcome.reason in GONE or now - old.seen_at > KEEP_FAILING_FOR):
        return old._replace(targets={})
    return None


def _add_named_sites(database: Database, pages: Iterable[Outlinks], outcomes: Sequence[Outcome], now: int) -> None:
    named = {site for page in pages for site in page.targets.values()}
    named.difference_update(site for (site,) in database.query("select id from sites where id in (?)", list(named)))
    if named:
        roots = {to.site: to.root for outcome in outcomes for to in outcome.targets or () if to.site in named}
        database.put("sites", "id, root, first_seen", [(site, root, now) for site, root in roots.items()])


def _pages_of(database: Database, site: int) -> Iterator[Row]:
    after, last = (site & ~URL_BITS) - 1, site | URL_BITS
    sql = f"select {COLUMNS} from outlinks where id between ? and ? and site = ? order by id limit {_BATCH}"
    while after < last and (rows := database.query(sql, after + 1, last, site)):
        yield from rows
        after = rows[-1][0] if len(rows) == _BATCH else last


def _pages_leading_to(database: Database, site: int, most: int) -> list[Row]:
    sql = f"""
        select o.* from links cross join outlinks o
        where target = ? and o.id between (source & {~URL_BITS}) and (source | {URL_BITS}) and o.site = source
        limit {most}"""
    packed = pack_ids([site])
    return [row for row in database.query(sql, site) if packed in row[-1]]


def _pass_on(database: Database, sites: Iterable[int]) -> None:
    """Tell the pages that linked to URLs of these sites before anyone knew where those lead."""
    for site in sites:
        pages = list(map(Outlinks.load, _pages_leading_to(database, site, MAX_PAGES_FOR_A_REDIRECT)))
        ends = _destinations(database, {url: to for page in pages for url, to in page.targets.items() if to == site})
        behind = {
            page.id: page
            for page in pages
            if site not in page.targets.values()  # it gets there through another redirect
            or not page.counted >= {ends[url] for url in page.targets if url in ends}
        }
        _count(database, behind.values(), behind)


def _recount_through(database: Database, sites: set[int]) -> None:
    """After redirects of these sites have changed. A link may have reached them by way of other sites."""
    sql = f"select source from links where target in (?) and redirects > 0 limit {_BATCH}"
    nearest = set(sites)
    for _ in range(MAX_HOPS):
        recount_to(database, nearest, MAX_PAGES_FOR_A_REDIRECT)
        if not nearest or not (nearest := {source for (source,) in database.query(sql, list(nearest))} - sites):
            break
        sites = sites | nearest


def _recount(database: Database, rows: Iterable[Row]) -> None:
    rows = iter(rows)
    while pages := {row[0]: Outlinks.load(row) for row in islice(rows, _BATCH)}:
        _count(database, pages.values(), pages)


def _count(database: Database, pages: Collection[Outlinks], stored: Mapping[int, Outlinks]) -> None:
    """Store pages in place of their earlier selves, and bring the edges into line."""
    if not pages:
        return
    urls: dict[int, int] = {}
    for page in pages:
        urls.update(page.targets)
    sites = {*urls.values(), *(page.site for page in pages)}
    sql = f"select id, state from sites where id in (?) and state in ({SiteState.PLACEHOLDER}, {SiteState.BLOCKED})"
    destinations = _destinations(database, urls)
    states: dict[int, int] = dict(database.query(sql, list(sites.union(destinations.values()))))
    blocked = {site for site, state in states.items() if state == SiteState.BLOCKED}
    changes = EdgeChanges()
    for page in pages:
        counted = set() if page.site in states else set(page.targets.values())
        if counted and destinations and page.kind == LINK:
            counted.update(destinations[url] for url in page.targets if url in destinations)
        counted.discard(page.site)
        changes.replace(stored.get(page.id), page._replace(counted=counted - blocked))
    changes.apply(database)


def _destinations(database: Database, urls: Mapping[int, int]) -> dict[int, int]:
    """For those of these URLs that lead on to another site, the site where they end."""
    ways, destinations = _next_steps(database, urls), {}
    for _ in range(MAX_HOPS):
        if not ways:
            break
        destinations.update({start: site for start, (_, site) in ways.items()})
        steps = _next_steps(database, dict(ways.values()))
        ways = {start: steps[url] for start, (url, _) in ways.items() if url in steps}
    return destinations


def _next_steps(database: Database, urls: Mapping[int, int]) -> dict[int, tuple[int, int]]:
    """The URL and site that each of these redirects to. If that is unknown, it goes where its site has moved.

    A site that still has pages of its own has moved only its front door.
    """
    sql = f"""
        select id, case when not exists (select 1 from pages where site = sites.id and indexed) then moved_to end
        from sites where id in (?) and exists (select 1 from outlinks where site = sites.id and kind = {REDIRECT})"""
    moves: dict[int, int | None] = dict(database.query(sql, list(set(urls.values()))))
    keys = [url for url, site in urls.items() if site in moves] if moves else []
    steps = {url: (to, to) for url in keys if (to := moves[urls[url]])}
    redirects = read_outlinks(database, keys, f"kind = {REDIRECT}").values()
    return steps | {page.id: next(iter(page.targets.items())) for page in redirects}
