"""The tables `outlinks` and `links`, and `sites.inbound`, which always change together."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Set
from typing import NamedTuple, Self

from squicrawl.model.sites import EdgeKind
from squicrawl.store.database import Database, Row
from squicrawl.store.packing import pack_ids, unpack_ids

LINK, REDIRECT = EdgeKind.LINK.value, EdgeKind.REDIRECT.value  # plain integers are quicker to store
COLUMNS = "id, site, kind, seen_at, targets, counted"
_EDGE_COLUMNS = "source, target, kind, pages, redirects, last_seen"
_ADD_TO_EDGE = f"""(source, target) do update set
    pages = links.pages + excluded.pages, redirects = links.redirects + excluded.redirects,
    kind = case when links.pages + excluded.pages = links.redirects + excluded.redirects
        then {REDIRECT} else {LINK} end,
    last_seen = case when excluded.last_seen > links.last_seen then excluded.last_seen else links.last_seen end"""


class Outlinks(NamedTuple):
    """The links of one page to other sites, or where one URL redirects to."""

    id: int
    site: int
    kind: int
    seen_at: int
    targets: Mapping[int, int]  # the site of each URL
    counted: Set[int] = frozenset()  # the sites whose edges count it

    @classmethod
    def load(cls, row: Row) -> Self:
        key, site, kind, seen_at, targets, counted = row
        ids = unpack_ids(targets)
        sites = ids[len(ids) // 2 :]
        return cls(key, site, kind, seen_at, dict(zip(ids, sites, strict=False)), set(unpack_ids(counted)))

    def dump(self) -> Row:
        return *self[:4], pack_ids([*self.targets, *self.targets.values()]), pack_ids([*self.counted])


def read_outlinks(database: Database, keys: list[int], condition: str = "true") -> dict[int, Outlinks]:
    rows = database.query(f"select {COLUMNS} from outlinks where id in (?) and {condition}", keys) if keys else ()
    return {row[0]: Outlinks.load(row) for row in rows}


class EdgeChanges:
    def __init__(self) -> None:
        self._kept: list[Row] = []
        self._emptied: list[int] = []
        # By source, then by target:
        self._pages: defaultdict[int, Counter[int]] = defaultdict(Counter)
        self._redirects: defaultdict[int, Counter[int]] = defaultdict(Counter)
        self._seen: defaultdict[int, dict[int, int]] = defaultdict(dict)
        self._shrunk: set[int] = set()

    def replace(self, old: Outlinks | None, new: Outlinks) -> None:
        """Of a site's pages, the one seen last must come last."""
        if new == old:
            return
        if old:
            self._pages[old.site].subtract(old.counted)
            if old.kind == REDIRECT:
                self._redirects[old.site].subtract(old.counted)
            if not old.counted <= new.counted:
                self._shrunk.add(old.site)
        self._pages[new.site].update(new.counted)
        self._seen[new.site].update(dict.fromkeys(new.counted, new.seen_at))
        if new.kind == REDIRECT:
            self._redirects[new.site].update(new.counted)
        if new.targets:
            self._kept.append(new.dump())
        else:
            self._emptied.append(new.id)

    def apply(self, database: Database) -> None:
        rows = self._save_outlinks(database)
        added = database.put_new("links", _EDGE_COLUMNS, [row for row in rows if row[3] > 0])
        database.put("links", _EDGE_COLUMNS, sorted(set(rows).difference(added)), _ADD_TO_EDGE)
        inbound = Counter([row[1] for row in added])
        if self._shrunk:
            sql = "delete from links where source in (?) and pages <= 0 returning target"
            inbound.subtract(target for (target,) in database.query(sql, list(self._shrunk)))
        by_change = defaultdict(list)
        for site, change in inbound.items():
            by_change[change].append(site)
        for change, sites in by_change.items():
            database.query("update sites set inbound = inbound + ? where id in (?)", change, sites)

    def apply_but_for_inbound(self, database: Database) -> None:
        """Twice as quick, for links that `inbound` already counts."""
        database.put("links", _EDGE_COLUMNS, self._save_outlinks(database), _ADD_TO_EDGE)

    def _save_outlinks(self, database: Database) -> list[Row]:
        """Returns what is to be added to each edge."""
        database.replace("outlinks", "id", COLUMNS.partition(", ")[2], self._kept)
        if self._emptied:
            database.query("delete from outlinks where id in (?)", self._emptied)
        rows: list[Row] = []
        for source, changes in self._pages.items():
            seen, redirects = self._seen[source].get, self._redirects[source].get
            rows += [
                (
                    source,
                    target,
                    REDIRECT if pages == (hops := redirects(target, 0)) else LINK,
                    pages,
                    hops,
                    seen(target, 0),
                )
                for target, pages in changes.items()
            ]
        return rows
