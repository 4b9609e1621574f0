"""The tables `outlinks` and `edges`, and `sites.inbound`, which always change together. `graph` uses this."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Set
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Self

from msgspec import Struct

from squicrawl.model.pages import PageRecord
from squicrawl.model.sites import EdgeKind
from squicrawl.store import keys
from squicrawl.store.database import Row, SqlDatabase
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


class Outlinks(Struct, frozen=True, gc=False):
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


def read_outlinks(database: SqlDatabase, wanted: Collection[keys.Key], condition: str = "true") -> dict[int, Outlinks]:
    return {row[0]: Outlinks.from_row(row) for row in keys.select(database, "outlinks", COLUMNS, wanted, condition)}


@dataclass(slots=True)
class _SourceChanges:
    """What is to be added to the edges of one site, by the id of each target."""

    pages: Counter[int] = field(default_factory=Counter)
    redirects: Counter[int] = field(default_factory=Counter)
    last_seen: dict[int, int] = field(default_factory=dict)

    def add(self, page: Outlinks) -> None:
        self.pages.update(page.counted)
        self.last_seen |= dict.fromkeys(page.counted, page.seen_at)
        if page.kind == REDIRECT:
            self.redirects.update(page.counted)

    def subtract(self, page: Outlinks) -> None:
        self.pages.subtract(page.counted)
        if page.kind == REDIRECT:
            self.redirects.subtract(page.counted)


def replace(
    database: SqlDatabase, changed: Collection[Outlinks], stored: Mapping[int, Outlinks], numbers: Mapping[int, int]
) -> None:
    """Store pages in place of their `stored` versions, and write each edge that this changes once.

    `numbers` has the number of every site that they name.
    """
    rows = sorted((numbers[page.site], *page.to_row()) for page in changed if page.targets)
    database.replace("outlinks", "site_number, id", COLUMNS.removeprefix("id, "), rows)
    emptied = [(page.site, page.id) for page in changed if page.id in stored and not page.targets]
    keys.delete(database, "outlinks", emptied)

    by_source: defaultdict[int, _SourceChanges] = defaultdict(_SourceChanges)
    for page in sorted(changed, key=attrgetter("seen_at")):
        changes = by_source[numbers[page.site]]
        if page.id in stored:
            changes.subtract(stored[page.id])
        changes.add(page)
    inbound_changes = _add_to_edges(database, by_source, numbers)
    _add_to_inbound(database, inbound_changes)


def _add_to_edges(
    database: SqlDatabase, by_source: Mapping[int, _SourceChanges], numbers: Mapping[int, int]
) -> Counter[int]:
    """Returns how many edges each site has gained or lost, by its number."""
    grown: list[Row] = []
    others: list[Row] = []
    for source in sorted(by_source):
        changes = by_source[source]
        for target, pages in changes.pages.items():
            redirects = changes.redirects.get(target, 0)
            kind = REDIRECT if pages == redirects else LINK
            row = source, numbers[target], kind, pages, redirects, changes.last_seen.get(target, 0)
            if pages > 0:
                grown.append(row)
            else:
                others.append(row)
    # The new edges are inserted apart from the rest, because only they add to their targets' inbound counts.
    added = database.put_new("edges", _EDGE_COLUMNS, grown)
    was_added = set(added)
    others += [row for row in grown if row not in was_added]
    database.put("edges", _EDGE_COLUMNS, others, _ADD_TO_EDGE)
    inbound = Counter([row[1] for row in added])
    shrunk = [source for source, changes in by_source.items() if min(changes.pages.values(), default=0) < 0]
    if shrunk:
        sql = "delete from edges where source_number in (?) and pages <= 0 returning target_number"
        inbound.subtract(target for (target,) in database.query(sql, shrunk))
    return inbound


def _add_to_inbound(database: SqlDatabase, changes: Counter[int]) -> None:
    by_change = defaultdict(list)
    for number, change in sorted(changes.items()):
        by_change[change].append(number)
    for change, numbers in by_change.items():
        database.query("update sites set inbound = inbound + ? where number in (?)", change, numbers)
