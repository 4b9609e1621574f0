"""The tables `nearness` and `nearness_reviews`: the graph that a crawl with `order=near` has seen.

`frontier/nearness.py` keeps it through a `NearTables`. `why` and a site's page call `evidence_for`.
"""

from array import array
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import astuple
from operator import attrgetter
from typing import NamedTuple

from squicrawl.model.batching import batches
from squicrawl.model.sites import Lane
from squicrawl.policy.likeness import Words
from squicrawl.policy.nearness import MEASURED_SEEDS, NEAR, REVIEWED_SITES, Estimate, Reviews, SiteNode, shown
from squicrawl.store.database import Row, SqlDatabase
from squicrawl.store.packing import pack_ids, unpack_ids

# The fields of a SiteNode that are stored as they are, in its order.
_PLAIN = (
    *("site", "is_seed", "is_read", "likeness", "turn"),
    *("inbound", "near_inbound", "votes", "sent_nearness", "vote"),
)
_plain_cells = attrgetter(*_PLAIN)
_ESTIMATE = ", ".join(Estimate._fields)
_VALUES = f"{', '.join(_PLAIN[1:])}, {_ESTIMATE}, targets, sources"
_SAMPLE = "nearness where crawl = ? and words is not null"
_SITES_PER_QUERY = 5000


class NearTables:
    """Reads and writes one crawl's rows, for frontier/nearness.py. It is the `StoredGraph` of policy/nearness.py."""

    def __init__(self, database: SqlDatabase, crawl: int) -> None:
        self._database = database
        self._crawl = crawl

    def nodes(self, sites: Collection[int]) -> Iterator[SiteNode]:
        return map(_node, self._rows(f"site, {_VALUES}", sites))

    def estimates(self, sites: Collection[int]) -> dict[int, Estimate]:
        rows = self._rows(f"site, is_read, {_ESTIMATE}", sites)
        return {site: Estimate(*cells) for site, is_read, *cells in rows if is_read}

    def _rows(self, columns: str, sites: Collection[int]) -> Iterator[Row]:
        sql = f"select {columns} from nearness where crawl = ? and site in (?)"
        for batch in batches(sorted(sites), _SITES_PER_QUERY):
            yield from self._database.query(sql, self._crawl, batch)

    def save(self, nodes: Iterable[SiteNode]) -> None:
        rows = [
            (self._crawl, *_plain_cells(node), *node.estimate, pack_ids(node.targets), pack_ids(node.sources))
            for node in sorted(nodes, key=attrgetter("site"))
        ]
        self._database.replace("nearness", "crawl, site", _VALUES, rows)

    def measured_seeds(self) -> list[int]:
        sql = "select site from nearness where crawl = ? and is_seed and is_read order by site limit ?"
        return [site for (site,) in self._database.query(sql, self._crawl, MEASURED_SEEDS)]

    def due_for_review(self) -> list[int]:
        sql = "select site from nearness where crawl = ? and is_read order by turn limit ?"
        return [site for (site,) in self._database.query(sql, self._crawl, REVIEWED_SITES)]

    def reviews(self) -> Reviews | None:
        rows = self._database.query("select bar, turn, pending from nearness_reviews where crawl = ?", self._crawl)
        return Reviews(*rows[0]) if rows else None

    def save_reviews(self, reviews: Reviews) -> None:
        self._database.replace("nearness_reviews", "crawl", "bar, turn, pending", [(self._crawl, *astuple(reviews))])

    # The sample of texts

    def count_sample(self) -> Counter[bool]:
        """How many sites are in the sample, by whether they are seeds."""
        sql = f"select is_seed, count(*) from {_SAMPLE} group by is_seed"
        return Counter(dict(self._database.query(sql, self._crawl)))

    def sample(self) -> dict[int, Words]:
        rows = self._database.query(f"select site, words from {_SAMPLE}", self._crawl)
        return {site: words.split() for site, words in rows}

    def add_to_sample(self, texts: Mapping[int, Words]) -> None:
        sql = "update nearness set words = ? where crawl = ? and site = ?"
        for site, words in texts.items():
            self._database.query(sql, " ".join(words), self._crawl, site)

    # For a crawl that turns to `order=near`

    def clear(self, priority: int, but_for: Collection[int]) -> None:
        """Forget the graph, and put the sites back to one priority."""
        self._database.query("delete from nearness where crawl = ?", self._crawl)
        self._database.query("delete from nearness_reviews where crawl = ?", self._crawl)
        sql = f"""
            update queues set lane = {Lane.KNOWN}, priority = ?, standing = ?, is_near = false
            where crawl = ? and lane != {Lane.REFRESH} and not site in (?)"""
        self._database.query(sql, priority, priority, self._crawl, list(but_for))


def _node(row: Row) -> SiteNode:
    *plain, nearness, either_way, along, targets, sources = row
    node = SiteNode(*plain)
    node.estimate = Estimate(nearness, either_way, along)
    node.targets = array("q", unpack_ids(targets))
    node.sources = array("q", unpack_ids(sources))
    return node


def ask_for_review(database: SqlDatabase) -> None:
    """Have each crawl review its graph by its next start, after a change that no run has made, such as a block."""
    database.query("update nearness_reviews set pending = pending + 1")


def publish(database: SqlDatabase, nodes: Iterable[SiteNode]) -> None:
    """Set `sites.nearness`, which search and the pages of all crawls use."""
    by_value: dict[float, list[int]] = defaultdict(list)
    for node in nodes:
        by_value[shown(node.nearness)].append(node.site)
    sql = "update sites set nearness = ? where id in (?) and coalesce(nearness, -1) <> ?"
    for nearness, sites in by_value.items():
        database.query(sql, nearness, sites, nearness)


def seeds(database: SqlDatabase, crawl: int) -> set[int]:
    """The sites of a crawl's seeds, and those that the seeds redirect to. It reads all of the crawl's URLs."""
    return {site for (site,) in database.query("select site from frontier where crawl = ? and depth = 0", crawl)}


def sites_read(database: SqlDatabase, crawl: int) -> Iterator[int]:
    return (site for (site,) in database.scan("site", "queues where crawl = ? and pages > 0", "site_number", crawl))


def linked(database: SqlDatabase, site: int) -> list[int]:
    """The sites that this one links to, by the graph of all crawls."""
    return [target for (target,) in database.query("select target from links where source = ?", site)]


class NearNeighbour(NamedTuple):
    """A seed or a near site that another site links to, or is linked from."""

    root: str
    nearness: float
    is_seed: bool


class NearnessEvidence(NamedTuple):
    """What a site's nearness in one crawl rests on. The neighbours come nearest first."""

    nearness: float
    is_seed: bool
    likeness: float  # above 0 if its text is like the seeds', and below if it is unlike
    links: int  # the sites that it links to, near or not
    inbound: int
    links_to: list[NearNeighbour]
    linked_from: list[NearNeighbour]

    @property
    def is_near(self) -> bool:
        return self.nearness >= NEAR


def evidence_for(database: SqlDatabase, crawl: int, site: int) -> NearnessEvidence | None:
    """None unless that crawl has read the site with `order=near`."""
    node = next(NearTables(database, crawl).nodes([site]), None)
    if node is None or not node.is_read:
        return None
    links_to = _near_among(database, crawl, node.targets)
    linked_from = _near_among(database, crawl, node.sources)
    return NearnessEvidence(
        shown(node.nearness), node.is_seed, node.likeness, node.links, node.inbound, links_to, linked_from
    )


def _near_among(database: SqlDatabase, crawl: int, sites: Iterable[int]) -> list[NearNeighbour]:
    sql = """
        select root, n.nearness, is_seed from nearness n cross join sites
        where crawl = ? and site in (?) and n.nearness >= ? and id = site order by n.nearness desc, root"""
    rows = database.query(sql, crawl, list(sites), NEAR)
    return [NearNeighbour(root, shown(nearness), bool(is_seed)) for root, nearness, is_seed in rows]
