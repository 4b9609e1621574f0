"""`export links`: the edges of the site graph. `since` keeps those last seen since."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from squicrawl.model.batching import batches
from squicrawl.model.sites import EdgeKind
from squicrawl.model.text import timestamp
from squicrawl.store.database import Database, Row
from squicrawl.store.edges import Outlinks, read_outlinks
from squicrawl.store.exporting.base import Record, Selection
from squicrawl.store.exporting.pages import requested_pages
from squicrawl.store.holdings import knows_the_site

_FIELDS = ("source", "target", "kind", "pages", "last_seen")
_KIND_NAMES = {kind.value: kind.name.lower() for kind in EdgeKind}
_ROOT = "(select root from sites where number = {})"


class _Edge(NamedTuple):
    source: int
    target: int
    kind: int = EdgeKind.REDIRECT  # until one of its pages is a link
    pages: int = 0
    last_seen: int = 0


def fields(database: Database, selection: Selection) -> Sequence[str]:
    return _FIELDS


def records(database: Database, selection: Selection) -> Iterator[Record]:
    since = selection.since or 0
    if selection.crawl is None:
        columns = f"{_ROOT.format('source_number')}, {_ROOT.format('target_number')}, kind, pages, last_seen"
        rows = database.scan(columns, f"edges where last_seen >= {since}", "source_number, target_number")
    else:
        edges = (edge for edge in _edges_of(database, selection.crawl) if edge.last_seen >= since)
        rows = _between_known_sites(database, selection.crawl, edges)
    for source, target, kind, pages, last_seen in rows:
        yield dict(zip(_FIELDS, (source, target, _KIND_NAMES[kind], pages, timestamp(last_seen)), strict=True))


def _edges_of(database: Database, crawl: int) -> Iterator[_Edge]:
    """The graph, summed over the pages that one crawl has requested."""
    for source, pages in groupby(_outlinks_of(database, crawl), attrgetter("site")):
        edges: dict[int, _Edge] = {}
        for page in pages:
            for target in page.counted:
                edge = edges.get(target) or _Edge(source, target)
                kind = min(page.kind, edge.kind)
                edges[target] = _Edge(source, target, kind, edge.pages + 1, max(page.seen_at, edge.last_seen))
        yield from edges.values()


def _outlinks_of(database: Database, crawl: int) -> Iterator[Outlinks]:
    """Site by site."""
    for batch in batches(requested_pages(database, crawl)):
        stored = read_outlinks(database, [(site, page) for page, site, _ in batch])
        yield from (stored[page] for page, _, _ in batch if page in stored)


def _between_known_sites(database: Database, crawl: int, edges: Iterator[_Edge]) -> Iterator[Row]:
    """The edges whose two ends are among the crawl's sites, with roots in place of ids."""
    sql = f"select id, root from sites where id in (?) and {knows_the_site(crawl)}"
    for batch in batches(edges):
        roots: dict[int, str] = dict(
            database.query(sql, list({site for edge in batch for site in (edge.source, edge.target)}))
        )
        for source, target, *sums in batch:
            if source in roots and target in roots:
                yield roots[source], roots[target], *sums
