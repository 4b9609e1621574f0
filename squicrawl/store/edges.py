"""The tables `outlinks` and `edges`, and `sites.inbound`, which always change together. `store.graph` uses this."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Set
from dataclasses import dataclass
from typing import NamedTuple, Self

from squicrawl.model.pages import PageRecord
from squicrawl.model.sites import EdgeKind
from squicrawl.store import keys
from squicrawl.store.database import Database, Row
from squicrawl.store.packing import pack_ids, pack_links, unpack_ids, unpack_links

# Plain integers are quicker to store than the enum's members.
LINK = EdgeKind.LINK.value
REDIRECT = EdgeKind.REDIRECT.value
COLUMNS = "id, site, kind, seen_at, targets, counted"
_EDGE_COLUMNS = "source_number, target_number, kind, pages, redirects, last_seen"
_ADD_TO_EDGE = f"""(source_number, target_number) do update set
    pages = edges.pages + excluded.pages, redirects = edges.redirects + excluded.redirects,
    kind = case when edges.pages + excluded.pages = edges.redirects + excluded.redirects
        then {REDIRECT} else {LINK} end,
    last_seen = case when excluded.last_seen > edges.last_seen then excluded.last_seen else edges.last_seen end"""


class Outlinks(NamedTuple):
    """The links of one page to other sites, or where it redirects to, as the graph has counted them."""

    id: int
    site: int
    kind: int = LINK
    seen_at: int = 0
    targets: Mapping[int, int] = {}  # the site of each URL
    counted: Set[int] = frozenset()  # the sites whose edges count this page

    @classmethod
    def of_page(cls, page: PageRecord) -> Self:
        return cls(page.id, page.site, REDIRECT if page.is_redirect else LINK, page.links_seen_at, page.links)

    @classmethod
    def from_row(cls, row: Row) -> Self:
        key, site, kind, seen_at, targets, counted = row
        return cls(key, site, kind, seen_at, unpack_links(targets), set(unpack_ids(counted)))

    def to_row(self) -> Row:
        return self.id, self.site, self.kind, self.seen_at, pack_links(self.targets), pack_ids([*self.counted])


def read_outlinks(database: Database, wanted: Collection[keys.Key], condition: str = "true") -> dict[int, Outlinks]:
    return {row[0]: Outlinks.from_row(row) for row in keys.select(database, "outlinks", COLUMNS, wanted, condition)}


@dataclass(slots=True)
class _EdgeChange:
    """What is to be added to one edge."""

    pages: int = 0
    redirects: int = 0
    last_seen: int = 0


class EdgeChanges:
    """Gathers the changes to some pages' links, and then writes each edge once, in the order of the keys."""

    def __init__(self, site_numbers: Mapping[int, int]) -> None:
        self._numbers = site_numbers
        self._pages: list[Outlinks] = []
        self._edges: defaultdict[tuple[int, int], _EdgeChange] = defaultdict(_EdgeChange)

    def replace(self, old: Outlinks | None, new: Outlinks) -> None:
        if new == old or not (old or new.targets):
            return
        self._pages.append(new)
        if old:
            self._add(old, -1)
        self._add(new, 1)

    def _add(self, page: Outlinks, weight: int) -> None:
        source = self._numbers[page.site]
        for target in page.counted:
            edge = self._edges[source, self._numbers[target]]
            edge.pages += weight
            if page.kind == REDIRECT:
                edge.redirects += weight
            if weight > 0:
                edge.last_seen = max(edge.last_seen, page.seen_at)

    def write(self, database: Database) -> None:
        rows = sorted((self._numbers[page.site], *page.to_row()) for page in self._pages if page.targets)
        database.replace("outlinks", "site_number, id", COLUMNS.removeprefix("id, "), rows)
        keys.delete(database, "outlinks", [(page.site, page.id) for page in self._pages if not page.targets])
        _add_to_inbound(database, self._write_edges(database))

    def _write_edges(self, database: Database) -> Counter[int]:
        """Returns how many edges each site has gained or lost, by its number."""
        rows = sorted(
            (*ends, REDIRECT if edge.pages == edge.redirects else LINK, edge.pages, edge.redirects, edge.last_seen)
            for ends, edge in self._edges.items()
        )
        grown = [row for row in rows if self._edges[row[:2]].pages > 0]
        added = set(database.put_new("edges", _EDGE_COLUMNS, grown))
        database.put("edges", _EDGE_COLUMNS, [row for row in rows if row not in added], _ADD_TO_EDGE)
        inbound = Counter(target for _, target, *_ in added)
        if shrunk := {source for (source, _), edge in self._edges.items() if edge.pages < 0}:
            sql = "delete from edges where source_number in (?) and pages <= 0 returning target_number"
            inbound.subtract(target for (target,) in database.query(sql, list(shrunk)))
        return inbound


def _add_to_inbound(database: Database, changes: Counter[int]) -> None:
    by_change = defaultdict(list)
    for number, change in sorted(changes.items()):
        by_change[change].append(number)
    for change, numbers in by_change.items():
        database.query("update sites set inbound = inbound + ? where number in (?)", change, numbers)
