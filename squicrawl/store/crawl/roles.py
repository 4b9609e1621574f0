"""Each site's role in a crawl, and the notes that the seed file has on it: the table `listed_sites`.

A run calls `save_list` as it begins. The exports, `status` and the served pages read from here.
"""

import json
from collections.abc import Iterable
from typing import NamedTuple

from squicrawl.model.plan import Plan
from squicrawl.model.sites import Role
from squicrawl.store.database import SqlDatabase
from squicrawl.store.keys import number_of
from squicrawl.store.packing import unpack_links


class _ListedSiteRow(NamedTuple):
    """A row of `listed_sites`. The defaults describe a site that has been taken off the list."""

    is_listed: bool = False
    is_from_file: bool = False
    notes: str | None = None


class MovedSite(NamedTuple):
    """A listed site that redirects, and the site where that leads. Both are roots."""

    root: str
    moved_to: str


_COLUMNS = ", ".join(_ListedSiteRow._fields)


def save_list(database: SqlDatabase, crawl: int, plan: Plan) -> None:
    """Bring the crawl's listed sites in line with its seeds. A run that reads no seed file keeps the stored notes."""
    rows = database.query(f"select site, {_COLUMNS} from listed_sites where crawl = ?", crawl)
    stored = {site: _ListedSiteRow(*cells) for site, *cells in rows}
    wanted = dict.fromkeys(stored, _ListedSiteRow())
    for site, notes in _notes_by_site(plan).items():
        if plan.seed_source:
            wanted[site] = _ListedSiteRow(is_listed=True, is_from_file=True, notes=json.dumps(notes) if notes else None)
        else:
            wanted[site] = stored.get(site, _ListedSiteRow())._replace(is_listed=True)
    changed = [(crawl, site, *row) for site, row in wanted.items() if row != stored.get(site)]
    database.replace("listed_sites", "crawl, site", _COLUMNS, changed)


def _notes_by_site(plan: Plan) -> dict[int, dict[str, str]]:
    """Where a site has several rows, each column is taken from the first that fills it."""
    by_site: dict[int, dict[str, str]] = {}
    for seed in plan.seeds:
        notes = by_site.setdefault(seed.target.site, {})
        for heading, cell in seed.notes:
            notes[heading] = notes.get(heading) or cell
    return by_site


def role_sql(crawl: int, site: str) -> str:
    """An SQL expression for the role of a site. `site` is the column of its id, with the table's name."""
    return f"""(case
        when (select is_listed from listed_sites ls where ls.crawl = {crawl} and ls.site = {site}) then '{Role.SEED}'
        when (select is_near from queues nq where nq.crawl = {crawl} and nq.site_number = {number_of(site)})
            then '{Role.NEAR}'
        else '{Role.OTHER}' end)"""


def notes_of(database: SqlDatabase, crawl: int, sites: Iterable[int]) -> dict[int, dict[str, str]]:
    """The other columns of these sites' rows in the seed file. A site that has none is left out."""
    sql = "select site, notes from listed_sites where crawl = ? and site in (?) and notes is not null"
    return {site: json.loads(notes) for site, notes in database.query(sql, crawl, list(sites))}


def listed(database: SqlDatabase, crawl: int) -> set[int]:
    return _sites(database, crawl, "is_listed")


def taken_off(database: SqlDatabase, crawl: int) -> set[int]:
    """The sites that once had a seed of this crawl, and have none now."""
    return _sites(database, crawl, "not is_listed")


def has_seed_file(database: SqlDatabase, crawl: int) -> bool:
    return bool(database.query("select 1 from listed_sites where crawl = ? and is_from_file limit 1", crawl))


def _sites(database: SqlDatabase, crawl: int, condition: str) -> set[int]:
    return {site for (site,) in database.query(f"select site from listed_sites where crawl = ? and {condition}", crawl)}


def moves(database: SqlDatabase, crawl: int) -> list[MovedSite]:
    """The listed sites whose home page or seed redirects to a site which is not listed."""
    sql = f"""
        select former.id, latter.id, former.root, latter.root, former.moved_to
        from listed_sites listed cross join sites former cross join edges cross join sites latter
        where listed.crawl = ? and listed.is_listed and former.id = listed.site
            and source_number = former.number and redirects > 0 and latter.number = target_number
            and {role_sql(crawl, "latter.id")} <> '{Role.SEED}'
        order by former.root, latter.root"""
    # Feeds are followed to wherever they have moved, and many are served by another site than their blog's.
    is_of_feeds = bool(database.query("select 1 from feeds where crawl = ? limit 1", crawl))
    return [
        MovedSite(root, new_root)
        for site, new_site, root, new_root, moved_to in database.query(sql, crawl)
        if new_site == moved_to or (not is_of_feeds and new_site in _where_seeds_redirect(database, site))
    ]


def _where_seeds_redirect(database: SqlDatabase, site: int) -> set[int]:
    """The sites that this one's seeds redirect to. A seed such as example.org/~ann/ can move while its site stays."""
    sql = f"select links from pages where site_number = {number_of()} and depth = 0 and is_redirect"
    return {target for (links,) in database.query(sql, site) for target in unpack_links(links).values()}
