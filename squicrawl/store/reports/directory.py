"""The sites of all crawls, for the served pages that list and describe them, and for the report."""

from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

from squicrawl.model.reasons import Reason
from squicrawl.model.secrets import has_secret
from squicrawl.model.sites import EdgeKind, SiteState
from squicrawl.model.urls import URL_BITS, site_id
from squicrawl.store.database import SqlDatabase
from squicrawl.store.keys import number_of
from squicrawl.store.reports.visibility import Visibility

MAX_LISTED = 5000  # sites or pages in any one list
PAGE_COUNT = "(select count(*) from pages where site_number = sites.number and indexed and not is_private)"


class Order(StrEnum):
    """The orders of the list of sites, as its `sort` parameter names them."""

    LINKED = "linked"
    PAGES = "pages"
    NAME = "name"
    NEWEST = "newest"
    NEAREST = "nearest"


_ORDER_BY = {
    Order.LINKED: "inbound desc",
    Order.PAGES: f"case when last_seen is null then 0 else {PAGE_COUNT} end desc",
    Order.NAME: "root",
    Order.NEWEST: "first_seen desc",
    Order.NEAREST: "coalesce(nearness, 0) desc",
}


class ListedSite(NamedTuple):
    """A site as the templates get it."""

    id: int
    root: str
    state: SiteState
    url: str | None  # the address that answered
    title: str | None
    description: str | None
    language: str | None
    feed: str | None
    inbound: int  # how many sites link to it
    first_seen: int
    last_seen: int | None
    nearness: float | None
    moved_to: str | None  # a root
    pages: int


class SiteQuery(NamedTuple):
    """Which sites to list, and in which order. Each part that is given narrows the list."""

    root: str | None = None
    words: tuple[str, ...] = ()  # each stands in the root or the title
    state: SiteState | None = None
    language: str | None = None
    linking_to: str | None = None  # a root
    linked_from: str | None = None  # a root
    order: Order = Order.LINKED


class SiteListing(NamedTuple):
    """The answer to a `SiteQuery`."""

    ids: list[int]  # of the first MAX_LISTED
    total: int


class Census(NamedTuple):
    """How many sites there are of each kind, for the menus above the list."""

    states: dict[SiteState, int]
    languages: dict[str, int]  # the commonest first
    has_nearness: bool


class Neighbour(NamedTuple):
    """The site at the other end of an edge."""

    root: str
    title: str | None
    pages: int  # that hold the link
    is_redirect: bool


class Neighbours(NamedTuple):
    """The sites that link to one site, or those that it links to."""

    first: list[Neighbour]  # those with the most links
    total: int


class ListedPage(NamedTuple):
    """A page or a feed entry, on its site's page."""

    url: str
    title: str | None
    published: str | None = None


class SiteFailure(NamedTuple):
    """What came of asking a site that is dead or walled."""

    status: int | None  # None if there was no answer
    error: str  # such as `HTTP 500` or `timeout`


def with_ids(database: SqlDatabase, ids: list[int]) -> list[ListedSite]:
    """These sites in the order given, less any that have gone."""
    moved_to = "(select root from sites other where other.id = sites.moved_to)"
    sql = f"""
        select id, root, state, url, title, description, language, feed, inbound, first_seen, last_seen, nearness,
            {moved_to}, {PAGE_COUNT}
        from sites where id in (?)"""
    rows = database.query(sql, ids)
    found = {key: ListedSite(key, root, SiteState(state), *rest) for key, root, state, *rest in rows}
    return [found[key] for key in ids if key in found]


def visible_with_ids(database: SqlDatabase, visibility: Visibility, ids: tuple[int, ...]) -> list[ListedSite]:
    """Those that the visitor may see, each without what the visitor may not."""
    visible = visibility.sites_among(database, ids)
    return [_as_seen(database, visibility, site) for site in with_ids(database, list(ids)) if site.id in visible]


def _as_seen(database: SqlDatabase, visibility: Visibility, site: ListedSite) -> ListedSite:
    if site.moved_to and not visibility.sites_among(database, [site_id(site.moved_to)]):
        site = site._replace(moved_to=None)
    if site.url:
        site = site._replace(url=visibility.without_secret(site.url))
    if site.feed and visibility.is_public and has_secret(site.feed):
        site = site._replace(feed=None)
    if visibility.members:
        hidden_pages = min(site.pages, MAX_LISTED) - len(pages_of(database, visibility, site.id))
        inbound = _count_neighbours(database, visibility, "source", "target", site.id)
        site = site._replace(pages=site.pages - hidden_pages, inbound=inbound)
    return site


def listing(database: SqlDatabase, visibility: Visibility, query: SiteQuery) -> SiteListing:
    """The sites that match a query. It may read every site, since an index for each order would slow every crawl."""
    neighbours_of = {site_id(root) for root in (query.linking_to, query.linked_from) if root}
    if visibility.sites_among(database, neighbours_of) != neighbours_of:
        return SiteListing([], 0)
    conditions = [visibility.site_condition(), *_conditions(database, query)]
    source = f"from sites where {' and '.join(sql for sql, _ in conditions)}"
    parameters = [value for _, values in conditions for value in values]
    order_by, order_parameters = _order_by(visibility, query.order)
    sql = f"select id {source} order by {order_by}, root limit {MAX_LISTED}"
    ids = [key for (key,) in database.query(sql, *parameters, *order_parameters)]
    if len(ids) < MAX_LISTED:
        return SiteListing(ids, len(ids))
    return SiteListing(ids, database.value(f"select count(*) {source}", *parameters))


def _order_by(visibility: Visibility, order: Order) -> tuple[str, list[object]]:
    """SQL for an order, with its parameters. Where only members are shown, only their links count."""
    if order is not Order.LINKED or not visibility.members:
        return _ORDER_BY[order], []
    # `+ 0` makes the planner read the site's own edges, and not look one up for every member.
    is_member, parameters = visibility.members.site_condition("(links.source + 0)")
    return f"(select count(*) from links where target = sites.id and {is_member}) desc", parameters


def _conditions(database: SqlDatabase, query: SiteQuery) -> Iterator[tuple[str, list[object]]]:
    if query.root:
        yield "id = ?", [site_id(query.root)]
    if query.state is not None:
        yield f"state = {query.state}", []
    if query.language:
        yield "language = ?", [query.language]
    if query.linking_to:
        sources = f"select source_number from edges where target_number = {number_of()}"
        yield f"number {database.among(sources)}", [site_id(query.linking_to)]
    if query.linked_from:
        targets = f"select target_number from edges where source_number = {number_of()}"
        yield f"number {database.among(targets)}", [site_id(query.linked_from)]
    for word in query.words:
        # SQLite folds the case of ASCII letters only, so a word with others is sought in each of its usual forms.
        forms = [word.lower()] if word.isascii() else [word.lower(), word.title(), word.upper(), word]
        holds = "root like ? escape '!'" + " or lower(title) like lower(?) escape '!'" * len(forms)
        yield f"({holds})", [_like_pattern(form) for form in (word.lower(), *forms)]


def _like_pattern(word: str) -> str:
    escaped = word.replace("!", "!!").replace("%", "!%").replace("_", "!_")
    return f"%{escaped}%"


def census(database: SqlDatabase, visibility: Visibility) -> Census:
    """Count the visible sites by state and by language. It reads every site."""
    condition, parameters = visibility.site_condition()
    counts = ", ".join(f"count(*) filter (where state = {state})" for state in SiteState)
    near, *by_state = database.query(f"select count(nearness), {counts} from sites where {condition}", *parameters)[0]
    states = {state: count for state, count in zip(SiteState, by_state, strict=True) if count}
    sql = f"""
        select language, count(*) from sites where language is not null and {condition}
        group by 1 order by 2 desc, 1"""
    return Census(states, dict(database.query(sql, *parameters)), has_nearness=near > 0)


def linking_to(database: SqlDatabase, visibility: Visibility, site: int, most: int) -> Neighbours:
    return _neighbours(database, visibility, "source", "target", site, most)


def linked_from(database: SqlDatabase, visibility: Visibility, site: int, most: int) -> Neighbours:
    return _neighbours(database, visibility, "target", "source", site, most)


def _neighbours(database: SqlDatabase, visibility: Visibility, far: str, near: str, site: int, most: int) -> Neighbours:
    """`far` and `near` are each `source` or `target`. Of a great many edges, only the first MAX_LISTED are compared."""
    edges, parameters = _visible_edges(visibility, far, near)
    sql = f"""
        select root, title, pages, kind from (select root, title, inbound, pages, kind {edges} limit ?) some_edges
        order by pages desc, inbound desc, root limit ?"""
    rows = database.query(sql, site, *parameters, MAX_LISTED, most)
    first = [Neighbour(root, title, pages, kind == EdgeKind.REDIRECT) for root, title, pages, kind in rows]
    return Neighbours(first, _count_neighbours(database, visibility, far, near, site))


def _count_neighbours(database: SqlDatabase, visibility: Visibility, far: str, near: str, site: int) -> int:
    if near == "target" and not visibility.members:
        # A popular site has too many edges to count for each visitor. None comes from a blocked site.
        return int(database.value("select inbound from sites where id = ?", site) or 0)
    edges, parameters = _visible_edges(visibility, far, near)
    return int(database.value(f"select count(*) {edges}", site, *parameters))


def _visible_edges(visibility: Visibility, far: str, near: str) -> tuple[str, list[object]]:
    """SQL from `from` on. Its first parameter, the site at the near end, is left to the caller."""
    condition, parameters = visibility.site_condition()
    is_joined = f"{near}_number = {number_of()} and sites.number = {far}_number"
    return f"from edges cross join sites where {is_joined} and {condition}", parameters


def pages_of(database: SqlDatabase, visibility: Visibility, site: int) -> list[ListedPage]:
    """Up to MAX_LISTED of a site's pages, those nearest a seed first."""
    some = f"""
        select id, url, title, depth from pages
        where site_number = {number_of()} and indexed and not is_private limit {MAX_LISTED}"""
    rows = database.query(f"select id, url, title from ({some}) own order by depth, url", site)
    return _visible_pages(database, visibility, site, {key: ListedPage(url, title) for key, url, title in rows})


def entries_of(database: SqlDatabase, visibility: Visibility, site: int) -> list[ListedPage]:
    """The newest MAX_LISTED in the site's feeds. An entry's id lies in the range of its feed's site."""
    sql = f"""
        select id, url, title, published from entries where id between ? and ? and feed_site = ?
        order by coalesce(published, '') desc, url limit {MAX_LISTED}"""
    rows = database.query(sql, site & ~URL_BITS, site | URL_BITS, site)
    return _visible_pages(database, visibility, site, {key: ListedPage(*cells) for key, *cells in rows})


def _visible_pages(
    database: SqlDatabase, visibility: Visibility, site: int, pages: dict[int, ListedPage]
) -> list[ListedPage]:
    members = visibility.members
    shown = members.pages_among(database, [(site, key) for key in pages]) if members else pages.keys()
    return [page for key, page in pages.items() if key in shown and visibility.shows_url(page.url)]


def failure_of(database: SqlDatabase, site: int) -> SiteFailure | None:
    """How the site's home page failed, or else its failing page with the shortest URL."""
    sql = f"""
        select status, error from pages where site_number = {number_of()} and not indexed and not is_private
            and error <> ?
        order by length(url), fetched_at desc limit 1"""
    rows = database.query(sql, site, Reason.REDIRECT.value)
    return SiteFailure(*rows[0]) if rows else None


def has_failing_robots(database: SqlDatabase, site: int) -> bool:
    """Whether the site answers, but not with a robots.txt that could ever be read."""
    sql = f"""
        select 1 from robots where site_number = {number_of()} and has_answered and tries > 0 and lines is null"""
    return bool(database.query(sql, site))
