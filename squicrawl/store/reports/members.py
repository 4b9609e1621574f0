"""A crawl's members: what `--crawl` and `--role` let `search` and `serve` show."""

import json
from collections.abc import Collection, Iterable
from typing import NamedTuple

from squicrawl.model.plan import Plan
from squicrawl.model.reasons import Reason
from squicrawl.model.sites import Role
from squicrawl.model.urls import Target, origin_of, site_id, site_of, target_of
from squicrawl.policy.scope import Scope
from squicrawl.seeds.arguments import make_plan
from squicrawl.store import keys
from squicrawl.store.crawl import roles
from squicrawl.store.crawl.crawls import Crawl
from squicrawl.store.database import SqlDatabase

# More sites than this are not held in memory, but looked up when they are asked about.
MAX_NAMED_SITES = 50_000


class _ListedFeed(NamedTuple):
    """A feed on the list of a crawl of feeds."""

    id: int
    address: str
    home: str | None


class Members:
    """What a crawl has read and its present seeds, `scope`, `allow` and `deny` still take in, on sites of some roles.

    It holds the crawl's seeds and filters as they stood when it was made, and no database, so threads may share it.
    Two are equal if they are of the same run and roles.
    """

    def __init__(self, database: SqlDatabase, crawl: Crawl, wanted_roles: Iterable[Role] = tuple(Role)) -> None:
        self.crawl = crawl.id
        self.roles = frozenset(wanted_roles)
        self._run = database.value("select max(id) from runs where crawl = ?", crawl.id)
        plan = make_plan(crawl.spider, crawl.arguments)
        self._scope = _scope_of(database, crawl.id, plan)
        self._taken_off = roles.taken_off(database, crawl.id)

        wants_seeds = Role.SEED in self.roles
        feeds = _listed_feeds(database, crawl.id) if wants_seeds else []
        self._feed_ids = {feed.id for feed in feeds}
        self._home_pages = _home_pages_by_site(plan, feeds) if wants_seeds else {}
        self._listed = {*self._home_pages, *(site_of(feed.address) for feed in feeds)}
        # The listed addresses of these sites now lead to some other site, which may be anyone's.
        self.moved_away = {site_id(move.root) for move in roles.moves(database, crawl.id)}
        self._sites = self._load_sites(database)
        # Every member's page or entry lies on one of these sites. None if there are too many to name.
        self.site_ids = None if self._sites is None else self._sites | self._sites_of_entries(database)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Members) and (self._run, self.roles) == (other._run, other.roles)

    def __hash__(self) -> int:
        return hash((self._run, self.roles))

    def home_pages(self, site: int) -> list[Target]:
        """The addresses under which a site is listed, if it is."""
        return self._home_pages.get(site, [])

    def sites_among(self, database: SqlDatabase, sites: Collection[int]) -> set[int]:
        """Which of these sites are members: a listed one even if it never answered, and any other once it was read."""
        if self._sites is not None:
            return set(self._sites.intersection(sites))
        read = self._read_sites(database, "and sites.id in (?)", list(sites))
        return self._taken_in(read) | self._listed.intersection(sites)

    def site_condition(self, site: str = "sites.id") -> tuple[str, list[object]]:
        """`sites_among` as SQL on the column `site`, with its parameters."""
        if self._sites is not None:
            return f"{site} in (?)", [list(self._sites)]
        its_queue = f"q.site_number = {keys.number_of(site)}"
        was_read = f"exists (select 1 from queues q where {its_queue} and {self._was_read_sql()})"
        return f"({site} in (?) or ({was_read} and not {site} in (?)))", [list(self._listed), list(self._taken_off)]

    def pages_among(self, database: SqlDatabase, documents: Collection[keys.Key]) -> set[int]:
        """The ids of those pages and entries that are the members'. Each is given as its site and its id."""
        sites = self.sites_among(database, {site for site, _ in documents})
        on_member_sites = [(site, key) for site, key in documents if site in sites]
        was_read = f"crawl = {self.crawl} and spacing is not null"
        read = keys.select(database, "frontier", "id, site, url, depth", on_member_sites, was_read)
        pages = {key for key, site, url, depth in read if self._scope.takes_in(url, site, is_seed=not depth)}
        return pages | self._entries_among(database, [key for _, key in documents])

    def _entries_among(self, database: SqlDatabase, ids: list[int]) -> set[int]:
        if not self._feed_ids:
            return set()
        rows = database.query("select id, feed_id, url from entries where id in (?)", ids)
        return {key for key, feed, url in rows if feed in self._feed_ids and not self._scope.filter_refusal(url)}

    def _sites_of_entries(self, database: SqlDatabase) -> set[int]:
        """An entry may link to another site than that of its feed."""
        rows = database.query("select distinct site from entries where feed_id in (?)", list(self._feed_ids))
        return {site for (site,) in rows}

    def _load_sites(self, database: SqlDatabase) -> frozenset[int] | None:
        if self.roles == {Role.SEED}:
            return frozenset(self._listed)
        read = self._read_sites(database, "limit ?", MAX_NAMED_SITES + 1)
        return frozenset(self._taken_in(read) | self._listed) if len(read) <= MAX_NAMED_SITES else None

    def _read_sites(self, database: SqlDatabase, sql_ending: str, parameter: object) -> dict[int, str | None]:
        """The sites with a wanted role that the crawl has read, each with the address that answered."""
        sql = f"select id, url from sites, queues q where number = site_number and {self._was_read_sql()} {sql_ending}"
        return dict(database.query(sql, parameter))

    def _was_read_sql(self) -> str:
        """SQL on the row `q` of `queues`: the crawl has read a page of that site, and the site has a wanted role."""
        was_read = f"q.crawl = {self.crawl} and q.pages > 0"
        if self.roles == set(Role):
            return was_read
        names = ", ".join(f"'{role}'" for role in self.roles)
        return f"{was_read} and {roles.role_sql(self.crawl, 'q.site')} in ({names})"

    def _taken_in(self, read: dict[int, str | None]) -> set[int]:
        """An open scope takes in every site, but one that was taken off the list is no longer kept fresh."""
        return {
            site
            for site, url in read.items()
            if site not in self._taken_off and self._scope.takes_in_site(site) and not self._is_denied_whole(url)
        }

    def _is_denied_whole(self, url: str | None) -> bool:
        """Whether `deny` matches the name of the site that `url` lies on, and so matches all of its pages."""
        if url is None:
            return False
        return all(self._scope.filter_refusal(origin_of(url) + path) is Reason.DENIED for path in ("/", "/page"))


def _scope_of(database: SqlDatabase, crawl: int, plan: Plan) -> Scope:
    """Where a seed file is the list of members, a redirect to another site brings in no one that it does not name."""
    redirects = json.loads(database.value("select redirects from crawls where id = ?", crawl) or "{}")
    if roles.has_seed_file(database, crawl):
        redirects = {seed: end for seed, end in redirects.items() if site_of(seed) == site_of(end)}
    scope = Scope(plan)
    scope.follow_seeds(redirects)
    return scope


def _listed_feeds(database: SqlDatabase, crawl: int) -> list[_ListedFeed]:
    sql = "select feed_id, address, home from feeds where crawl = ? and is_listed and feed_id is not null"
    return [_ListedFeed(*row) for row in database.query(sql, crawl)]


def _home_pages_by_site(plan: Plan, feeds: list[_ListedFeed]) -> dict[int, list[Target]]:
    """The seeds; or in a crawl of feeds, whose seeds are no pages to visit, the blogs' home pages."""
    by_site: dict[int, list[Target]] = {seed.target.site: [] for seed in plan.seeds}
    blogs = filter(None, (target_of(feed.home) for feed in feeds if feed.home))
    homes = blogs if feeds else (seed.target for seed in plan.seeds)
    for home in homes:
        by_site.setdefault(home.site, []).append(home)
    return by_site
