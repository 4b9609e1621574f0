"""`export links`: the edges of the site graph. `since` keeps those last seen since."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby

from squicrawl.model.sites import EdgeKind
from squicrawl.model.text import timestamp
from squicrawl.model.urls import URL_BITS
from squicrawl.store.database import Database, Row
from squicrawl.store.exporting.base import Record, Selection, root_of_site, select_list
from squicrawl.store.holdings import WAS_REQUESTED, batches
from squicrawl.store.packing import unpack_ids

_FIELDS = ("source", "target", "kind", "pages", "last_seen")
_KIND_NAMES = {kind.value: kind.name.lower() for kind in EdgeKind}


def fields(database: Database, selection: Selection) -> Sequence[str]:
    return _FIELDS


def records(database: Database, selection: Selection) -> Iterator[Record]:
    since = selection.since or 0
    if selection.crawl is None:
        columns = select_list(_FIELDS, source=root_of_site("source"), target=root_of_site("target"))
        rows = database.scan(columns, f"links where last_seen >= {since}", "source, target")
    else:
        rows = _with_roots(database, (edge for edge in _edges_of(database, selection.crawl) if edge[-1] >= since))
    for source, target, kind, pages, last_seen in rows:
        yield dict(zip(_FIELDS, (source, target, _KIND_NAMES[kind], pages, timestamp(last_seen)), strict=True))


def _edges_of(database: Database, crawl: int) -> Iterator[Row]:
    """The graph, summed over the pages that one crawl has requested."""
    own = f"exists (select 1 from frontier f where f.crawl = ? and f.id = outlinks.id and {WAS_REQUESTED})"
    rows = database.scan("site, kind, seen_at, counted", f"outlinks where {own}", "id", crawl)
    for _, neighbours in groupby(rows, lambda row: row[0] & ~URL_BITS):
        edges: dict[tuple[int, int], tuple[int, int, int]] = defaultdict(lambda: (EdgeKind.REDIRECT, 0, 0))
        for source, kind, seen_at, counted in neighbours:
            for target in unpack_ids(counted):
                before, pages, last_seen = edges[source, target]
                edges[source, target] = min(kind, before), pages + 1, max(seen_at, last_seen)
        yield from ((*ends, *sums) for ends, sums in edges.items())


def _with_roots(database: Database, edges: Iterator[Row]) -> Iterator[Row]:
    for batch in batches(edges):
        ends = list({site for edge in batch for site in edge[:2]})
        roots: dict[int, str] = dict(database.query("select id, root from sites where id in (?)", ends))
        yield from ((roots.get(source), roots.get(target), *rest) for source, target, *rest in batch)
