"""A crawl's members: what `--crawl` and `--role` let `search` and `serve` show."""

import json
from collections.abc import Collection, Iterable

from squicrawl.model.sites import Role
from squicrawl.model.urls import site_of, target_of
from squicrawl.policy.scope import Scope
from squicrawl.seeds.arguments import make_plan
from squicrawl.store import roles
from squicrawl.store.crawls import Crawl
from squicrawl.store.database import Database

# To name more sites than this to the search index would cost more than it saves.
MAX_NAMED_SITES = 50_000


class Members:
    """What a crawl has read and its present seeds, `scope`, `allow` and `deny` still take in, on sites of some roles.

    It holds the crawl's seeds and filters as they stood when it was made, and no database, so threads may share it.
    Two are equal if they are of the same run and roles.
    """

    def __init__(self, database: Database, crawl: Crawl, wanted_roles: Iterable[Role] = tuple(Role)) -> None:
        self.crawl = crawl.id
        self.roles = frozenset(wanted_roles)
        self._run = database.value("select max(id) from runs where crawl = ?", crawl.id)
        self._scope = _scope_of(database, crawl)
        self._taken_off = roles.taken_off(database, crawl.id)
        self._feeds, feed_sites = _listed_feeds(database, crawl.id) if Role.SEED in self.roles else (set(), set())
        self._listed = roles.listed(database, crawl.id) | feed_sites if Role.SEED in self.roles else set()
        self._sites = self._load_sites(database, MAX_NAMED_SITES)
        #: Every member's page or entry lies on one of these sites. None if there are too many to name.
        self.site_ids = None if self._sites is None else self._sites | self._sites_of_entries(database)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Members) and (self._run, self.roles) == (other._run, other.roles)

    def __hash__(self) -> int:
        return hash((self._run, self.roles))

    def all_sites(self, database: Database) -> frozenset[int]:
        """The listed sites, whether or not they have answered, and the others that were read."""
        sites = self._load_sites(database) if self._sites is None else self._sites
        return sites or frozenset()

    def sites_among(self, database: Database, sites: Collection[int]) -> set[int]:
        if self._sites is not None:
            return set(self._sites.intersection(sites))
        read = self._read_sites(database, "and q.site in (?)", list(sites))
        return self._taken_in(read) | self._listed.intersection(sites)

    def pages_among(self, database: Database, documents: list[int]) -> set[int]:
        """Of these ids of pages and entries, those that are the members'."""
        stored = database.query("select id, site, url from documents where id in (?)", documents)
        by_key = {_frontier_id(url): (key, site, url) for key, site, url in stored}
        sql = "select id, depth from frontier where crawl = ? and id in (?) and spacing is not null"
        read = [(*by_key[key], depth) for key, depth in database.query(sql, self.crawl, list(by_key))]
        sites = self.sites_among(database, {site for _, site, _, _ in read})
        pages = {key for key, site, url, depth in read if site in sites and self._scope.takes_in(url, site, not depth)}
        return pages | self._entries_among(database, documents)

    def _entries_among(self, database: Database, documents: list[int]) -> set[int]:
        if not self._feeds:
            return set()
        rows = database.query("select id, feed_id, url from entries where id in (?)", documents)
        return {key for key, feed, url in rows if feed in self._feeds and not self._scope.filter_refusal(url)}

    def _sites_of_entries(self, database: Database) -> set[int]:
        """An entry may link to another site than that of its feed."""
        rows = database.query("select distinct site from entries where feed_id in (?)", list(self._feeds))
        return {site for (site,) in rows}

    def _load_sites(self, database: Database, most: int | None = None) -> frozenset[int] | None:
        """None if there are more than `most`."""
        if self.roles == {Role.SEED}:
            return frozenset(self._listed)
        read = self._read_sites(database, f"limit {most + 1}" if most else "")
        if most and len(read) > most:
            return None
        return frozenset(self._taken_in(read) | self._listed)

    def _read_sites(self, database: Database, sql_ending: str, *parameters: object) -> list[int]:
        """The sites of the wanted roles on which the crawl has read a page."""
        names = ", ".join(f"'{role}'" for role in self.roles)
        has_role = "true" if self.roles == set(Role) else f"{roles.role_sql(self.crawl, 'q.site')} in ({names})"
        sql = f"select site from queues q where crawl = ? and pages > 0 and {has_role} {sql_ending}"
        return [site for (site,) in database.query(sql, self.crawl, *parameters)]

    def _taken_in(self, sites: list[int]) -> set[int]:
        """An open scope takes in every site, but one that was taken off the list is no longer kept fresh."""
        return {site for site in sites if site not in self._taken_off and self._scope.takes_in_site(site)}


def _frontier_id(url: str) -> int:
    target = target_of(url)
    return target.id if target else 0


def _scope_of(database: Database, crawl: Crawl) -> Scope:
    """Where a seed file is the list of members, a redirect to another site brings in no one that it does not name."""
    redirects = json.loads(database.value("select redirects from crawls where id = ?", crawl.id) or "{}")
    if roles.has_seed_file(database, crawl.id):
        redirects = {seed: end for seed, end in redirects.items() if site_of(seed) == site_of(end)}
    scope = Scope(make_plan(crawl.spider, crawl.arguments))
    scope.follow_seeds(redirects)
    return scope


def _listed_feeds(database: Database, crawl: int) -> tuple[set[int], set[int]]:
    """The ids of the feeds on a crawl's list, and of their sites."""
    sql = "select feed_id, address, home from feeds where crawl = ? and is_listed and feed_id is not null"
    rows = database.query(sql, crawl)
    sites = {site_of(url) for _, address, home in rows for url in (address, home) if url}
    return {feed for feed, _, _ in rows}, sites
