"""`export links`: the edges of the site graph. `since` keeps those last seen since."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from squicrawl.model.batching import batches
from squicrawl.model.sites import EdgeKind
from squicrawl.store.database import Row, SqlDatabase
from squicrawl.store.exporting.base import Record, Selection, site_condition, time_as_text
from squicrawl.store.exporting.pages import requested_pages
from squicrawl.store.shared.edges import Outlinks, read_outlinks

_KIND_NAMES = {kind.value: kind.name.lower() for kind in EdgeKind}


class _Edge(NamedTuple):
    """The links from one site to another, summed over pages."""

    source: int
    target: int
    kind: int = EdgeKind.REDIRECT  # until one of its pages is a link
    pages: int = 0
    last_seen: int = 0


def fields(database: SqlDatabase, selection: Selection) -> Sequence[str]:
    return "source", "target", "kind", "pages", "last_seen"


def records(database: SqlDatabase, selection: Selection) -> Iterator[Record]:
    since = selection.since or 0
    if selection.crawl is None:
        is_chosen = site_condition(selection)
        ends = [f"(select root from sites where number = {end}_number and {is_chosen})" for end in ("source", "target")]
        columns = f"{', '.join(ends)}, kind, pages, edges.last_seen"
        rows = database.scan(columns, f"edges where last_seen >= {since}", "source_number, target_number")
    else:
        edges = (edge for edge in _edges_of(database, selection.crawl) if edge.last_seen >= since)
        rows = _with_roots(database, selection, edges)
    for source, target, kind, pages, last_seen in rows:
        if source and target:  # an end has no root if `export sites` would leave that site out
            yield {
                "source": source,
                "target": target,
                "kind": _KIND_NAMES[kind],
                "pages": pages,
                "last_seen": time_as_text(last_seen),
            }


def _edges_of(database: SqlDatabase, crawl: int) -> Iterator[_Edge]:
    """The graph, summed over the pages that one crawl has requested."""
    for source, pages in groupby(_outlinks_of(database, crawl), attrgetter("site")):
        edges: dict[int, _Edge] = {}
        for page in pages:
            for target in page.counted:
                edge = edges.get(target) or _Edge(source, target)
                kind = EdgeKind.LINK if page.kind == EdgeKind.LINK else edge.kind
                edges[target] = _Edge(source, target, kind, edge.pages + 1, max(page.seen_at, edge.last_seen))
        yield from edges.values()


def _outlinks_of(database: SqlDatabase, crawl: int) -> Iterator[Outlinks]:
    """The counted links of the pages that a crawl has requested, site by site."""
    for batch in batches(requested_pages(database, crawl)):
        stored = read_outlinks(database, [(site, page) for page, site, _ in batch])
        yield from (stored[page] for page, _, _ in batch if page in stored)


def _with_roots(database: SqlDatabase, selection: Selection, edges: Iterator[_Edge]) -> Iterator[Row]:
    sql = f"select id, root from sites where id in (?) and {site_condition(selection)}"
    for batch in batches(edges):
        ends = {site for edge in batch for site in (edge.source, edge.target)}
        roots: dict[int, str] = dict(database.query(sql, list(ends)))
        for source, target, *sums in batch:
            yield roots.get(source), roots.get(target), *sums
