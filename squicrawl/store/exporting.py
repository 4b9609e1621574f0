"""The database as streams of records, for `export`: of one crawl or of all, and from some time on."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain, groupby, islice
from typing import Any, NamedTuple

from squicrawl.model.reasons import Reason
from squicrawl.model.records import State
from squicrawl.model.sites import EdgeKind, SiteState
from squicrawl.model.text import timestamp
from squicrawl.model.urls import URL_BITS, id_within, root_at
from squicrawl.store import documents, feeds, planet
from squicrawl.store.database import Database, Row
from squicrawl.store.directory import PAGE_COUNT
from squicrawl.store.holdings import WAS_REQUESTED, batches, knows_the_site
from squicrawl.store.packing import unpack_ids
from squicrawl.store.pages import PAGE_COLUMNS

Record = dict[str, Any]

_ROOT = "(select root from sites named where named.id = {})"
_SITE_STATES = {state.value: state.name.lower() for state in SiteState}
_EDGE_KINDS = {kind.value: kind.name.lower() for kind in EdgeKind}

_PAGE_FIELDS = ("url", "root", *PAGE_COLUMNS)
_URL_FIELDS = ("url", "root", "indexed", "queued", "reason", "depth")
_SITE_FIELDS = (
    *("root", "title", "pages", "inbound", "first_seen", "feed"),
    *("url", "state", "moved_to", "language", "description", "last_seen", "nearness"),
)
_LINK_FIELDS = ("source", "target", "kind", "pages", "last_seen")
_TEXT_FIELDS = ("url", "root", "title", "language", "text")


def _pages(database: Database, crawl: int | None, since: float | None) -> Iterator[Record]:
    columns = _columns(_PAGE_FIELDS, root=_ROOT.format("pages.site")) + ", extra"
    for *cells, extra in _stored_pages(database, columns, crawl, since):
        record = dict(zip(_PAGE_FIELDS, cells, strict=True))
        record["indexed"] = bool(record["indexed"])
        yield record | json.loads(extra) if extra else record


def _stored_pages(database: Database, columns: str, crawl: int | None, since: float | None) -> Iterator[Row]:
    """A page is stored once for all crawls, so its depth and `found_on` are put back to those of the one asked for."""
    recent = f"pages where {_not_before('fetched_at', since)}"
    if crawl is None:
        yield from database.scan(columns, recent, "id")
        return
    at = _PAGE_FIELDS.index("depth")
    found_on = "(select url from frontier where crawl = f.crawl and id = f.parent)"
    for batch in batches(_requested(database, crawl, f"depth, {found_on}")):
        places = {key: place for key, *place in batch}
        for key, *cells in database.query(f"select id, {columns} from {recent} and id in (?)", list(places)):
            yield *cells[:at], *places[key], *cells[at + 2 :]


def _requested(database: Database, crawl: int, columns: str = "null") -> Iterator[Row]:
    """The id of each page that a crawl has requested, with these columns of its row in the frontier."""
    rows = database.scan(f"site, url, {columns}", f"frontier f where crawl = ? and {WAS_REQUESTED}", "id", crawl)
    for _, neighbours in groupby(rows, lambda row: row[0] & ~URL_BITS):
        seen = set()  # a URL that redirects to its own twin and back has two rows
        for site, url, *cells in neighbours:
            if (key := id_within(site, url)) not in seen:
                seen.add(key)
                yield key, *cells


def _added_fields(database: Database, crawl: int | None, since: float | None) -> list[str]:
    """Those that the user's pipelines gave to any of these pages."""
    names: dict[str, Any] = {}
    if database.value("select 1 from pages where extra is not null limit 1"):
        for record in _pages(database, crawl, since):
            names |= record
    return [name for name in names if name not in _PAGE_FIELDS]


def _urls(database: Database, crawl: int | None, since: float | None) -> Iterator[Record]:
    """With `since`, those that were requested since."""
    columns = f"site, url, {_ROOT.format('f.site')}, state, reason, depth"
    if crawl is None:  # as the view `urls` has them
        further = """select 1 from crawls c cross join frontier g
            where c.id <> f.crawl and g.crawl = c.id and g.id = f.id and (g.state, g.crawl) > (f.state, f.crawl)"""
        rows = database.scan(columns, f"frontier f where not exists ({further})", database.by_crawl("id"))
    else:
        rows = database.scan(columns, "frontier f where crawl = ?", "id", crawl)
    for _, url, root, state, reason, depth in rows if since is None else _fetched_since(database, rows, since):
        cells = url, root, state == State.INDEXED, state == State.QUEUED, reason and Reason.of(reason).value, depth
        yield dict(zip(_URL_FIELDS, cells, strict=True))


def _fetched_since(database: Database, rows: Iterator[Row], since: float) -> Iterator[Row]:
    sql = f"select id from pages where {_not_before('fetched_at', since)} and id in (?)"
    for batch in batches(rows):
        by_page = {id_within(*row[:2]): row for row in batch}
        yield from (by_page[key] for (key,) in database.query(sql, list(by_page)))


def _sites(database: Database, crawl: int | None, since: float | None) -> Iterator[Record]:
    pages, condition = PAGE_COUNT, "true" if since is None else f"(first_seen >= {since} or last_seen >= {since})"
    if crawl is not None:
        pages = f"coalesce((select pages from queues where crawl = {crawl} and site = sites.id), 0)"
        condition += f" and {knows_the_site(crawl)}"
    columns = _columns(_SITE_FIELDS, pages=pages, moved_to=_ROOT.format("sites.moved_to"))
    for row in database.scan(columns, f"sites where {condition}", "id"):
        site = dict(zip(_SITE_FIELDS, row, strict=True))
        site["state"], site["first_seen"] = _SITE_STATES[site["state"]], timestamp(site["first_seen"])
        site["last_seen"] = site["last_seen"] and timestamp(site["last_seen"])
        site["nearness"] = site["nearness"] and round(site["nearness"], 4)
        yield site


def _links(database: Database, crawl: int | None, since: float | None) -> Iterator[Record]:
    if crawl is None:
        columns = _columns(_LINK_FIELDS, source=_ROOT.format("source"), target=_ROOT.format("target"))
        rows = database.scan(columns, f"links where last_seen >= {since or 0}", "source, target")
    else:
        rows = _with_roots(database, (edge for edge in _edges_of(database, crawl) if edge[-1] >= (since or 0)))
    for source, target, kind, pages, last_seen in rows:
        yield dict(zip(_LINK_FIELDS, (source, target, _EDGE_KINDS[kind], pages, timestamp(last_seen)), strict=True))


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


def _texts(database: Database, crawl: int | None, since: float | None) -> Iterator[Record]:
    columns, recent = "url, title, language, text", f"documents where {_not_before('stored_at', since)}"
    if crawl is None:
        rows = database.scan(columns, recent, "number")
    else:
        keys = chain((key for key, _ in _requested(database, crawl)), feeds.entry_ids(database, crawl))
        sql = f"select {columns} from {recent} and id in (?)"
        rows = (row for batch in batches(keys) for row in database.query(sql, batch))
    for url, title, language, packed in rows:
        yield dict(zip(_TEXT_FIELDS, (url, root_at(url), title, language, documents.unpack(packed)[0]), strict=True))


def _columns(fields: tuple[str, ...], **computed: str) -> str:
    return ", ".join(f"{computed.get(field, field)} as out_{field}" for field in fields)


def _not_before(column: str, since: float | None) -> str:
    """For a column of text."""
    return "true" if since is None else f"{column} >= '{timestamp(since)}'"


class _Table(NamedTuple):
    fields: Sequence[str]
    read: Callable[[Database, int | None, float | None], Iterator[Record]]


_TABLES: Mapping[str, _Table] = {
    "pages": _Table(_PAGE_FIELDS, _pages),
    "urls": _Table(_URL_FIELDS, _urls),
    "sites": _Table(_SITE_FIELDS, _sites),
    "links": _Table(_LINK_FIELDS, _links),
    "text": _Table(_TEXT_FIELDS, _texts),
    "entries": _Table(planet.ENTRY_FIELDS, planet.entries),
    "feeds": _Table(planet.FEED_FIELDS, planet.feeds),
}
NAMES = tuple(_TABLES)


def fields_of(database: Database, name: str, crawl: int | None = None, since: float | None = None) -> list[str]:
    return [*_TABLES[name].fields, *(_added_fields(database, crawl, since) if name == "pages" else ())]


def records(
    database: Database, name: str, crawl: int | None = None, since: float | None = None, limit: int | None = None
) -> Iterator[Record]:
    """With a limit, the entries are the newest."""
    if name == "entries":
        return planet.entries(database, crawl, since, limit)
    return islice(_TABLES[name].read(database, crawl, since), limit)


def subscriptions(database: Database, crawl: int | None, since: float | None, of_sites_too: bool) -> Iterator[Record]:
    """Every feed that is polled, and perhaps for each other site the one that its pages name."""
    polled = list(planet.subscriptions(database, crawl))
    known = {feed[name] for feed in polled for name in ("root", "feed")}
    if since is not None:
        recent = {feed["url"] for feed in planet.feeds(database, crawl, since)}
        polled = [feed for feed in polled if feed["feed"] in recent]
    yield from polled
    for site in _sites(database, crawl, since) if of_sites_too else ():
        if site["feed"] and known.isdisjoint((site["root"], site["feed"])):
            yield {"root": site["root"], "title": site["title"], "feed": site["feed"], "home": site["url"]}
