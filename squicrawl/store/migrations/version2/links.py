"""Format 1's links between sites gain a kind, a weight and a date, from the pages that its crawls remember.

It reads `frontier` as format 2 has it.
"""

from collections import Counter
from collections.abc import Iterable
from datetime import datetime
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from squicrawl.model.batching import batches
from squicrawl.model.progress import progress
from squicrawl.model.urls import URL_BITS, id_within, target_of
from squicrawl.store.database import Row, SqlDatabase
from squicrawl.store.migrations.version2.cells import LINK, REDIRECT, pack_ids, unpack_ids
from squicrawl.store.schema import Schema

_BATCH = 2000
_ADD_TO_EDGE = f"""(source, target) do update set
    pages = links.pages + excluded.pages,
    redirects = links.redirects + excluded.redirects,
    kind = case when links.pages + excluded.pages = links.redirects + excluded.redirects
        then {REDIRECT} else {LINK} end,
    last_seen = case when excluded.last_seen > links.last_seen then excluded.last_seen else links.last_seen end"""


class OutlinksRow(NamedTuple):
    """A row of format 2's `outlinks`: the links of one page to other sites, or where one URL redirects to."""

    id: int
    site: int
    kind: int
    seen_at: int
    targets: dict[int, int]  # the site of each URL, by the URL's id


def count_page_links(database: SqlDatabase, schema: Schema) -> None:
    """Fill `outlinks` and `links` from the memos. Format 1's edges wait in `old_links` for `finish`."""
    database.query("alter table links rename to old_links")
    schema.create_named("links")
    schema.create_named("outlinks")
    source = "memos m join frontier f on f.crawl = m.crawl and f.id = m.id where m.crawl = ? and length(links) > 0"
    # The newest crawl comes first, because a page that several crawls hold is counted as it is first met.
    for (crawl,) in database.query("select id from crawls order by id desc"):
        memos = database.scan("m.id, m.site, url, links", source, "m.id", crawl)
        for batch in batches(progress(memos, "Upgrading links"), _BATCH):
            pages = _outlinks_of(database, crawl, batch)
            _write_outlinks(database, pages)
            _add_to_edges(database, pages)


def finish(database: SqlDatabase, schema: Schema) -> None:
    """Keep the edges that no page accounts for, and count each site's inbound links. It needs format 2's `sites`."""
    uncounted = "old_links o where not exists (select 1 from links where source = o.source and target = o.target)"
    edges = database.scan("source, target", uncounted, "source, target")
    for batch in batches(progress(edges, "Upgrading older links"), _BATCH):
        for source, group in groupby(batch, itemgetter(0)):
            _keep_edges(database, source, [target for _, target in group])
    database.query("drop table old_links")
    schema.create_indexes("links")
    schema.create_indexes("outlinks")
    inbound = "(select count(*) from links where target = sites.id)"
    database.query(f"update sites set inbound = {inbound} where inbound <> {inbound}")


def read_outlinks(database: SqlDatabase, key: int) -> OutlinksRow | None:
    rows = database.query("select site, kind, seen_at, targets from outlinks where id = ?", key)
    if not rows:
        return None
    site, kind, seen_at, packed = rows[0]
    ids = unpack_ids(packed)
    half = len(ids) // 2
    return OutlinksRow(key, site, kind, seen_at, dict(zip(ids[:half], ids[half:], strict=True)))


def seconds_of(timestamp: str) -> int:
    return int(datetime.fromisoformat(timestamp).timestamp())


def _outlinks_of(database: SqlDatabase, crawl: int, memos: list[Row]) -> list[OutlinksRow]:
    """For the memos that lead to other sites, and whose URLs no other crawl has accounted for."""
    keys = [key for key, *_ in memos]
    counted = {key for (key,) in database.query("select id from outlinks where id in (?)", keys)}
    external = {key: _external_links(site, links) for key, site, _, links in memos if key not in counted}
    sql = "select id, site from frontier where crawl = ? and id in (?) and site not in (select site from blocks)"
    all_external = [link for links in external.values() for link in links]
    site_of: dict[int, int] = dict(database.query(sql, crawl, all_external))
    page_ids = [id_within(site, url) for _, site, url, _ in memos]
    stored = database.query("select url, error, fetched_at from pages where id in (?)", page_ids)
    redirecting = {url for url, error, _ in stored if error == "redirect"}
    fetch_times = {url: seconds_of(fetched_at) for url, _, fetched_at in stored}
    now = int(database.now())
    pages = []
    for key, site, url, _ in memos:
        targets = {link: site_of[link] for link in external.get(key, ()) if link in site_of}
        if targets:
            kind = REDIRECT if url in redirecting else LINK
            pages.append(OutlinksRow(key, site, kind, fetch_times.get(url, now), targets))
    return pages


def _external_links(site: int, packed: bytes) -> list[int]:
    """The id of a URL begins as that of its site does."""
    return [link for link in unpack_ids(packed) if (link ^ site) & ~URL_BITS]


def _keep_edges(database: SqlDatabase, source: int, targets: list[int]) -> None:
    """Format 1 kept an edge after its last link was gone. The site's address stands for it, until that is read."""
    rows = database.query("select root, url, last_seen from sites where id = ?", source)
    root, url, last_seen = rows[0] if rows else ("", None, None)
    address = target_of(url or f"http://{root}/")
    key = address.id if address else source
    page = read_outlinks(database, key) or OutlinksRow(key, source, LINK, last_seen or int(database.now()), {})
    added = {target: target for target in targets}
    _write_outlinks(database, [page._replace(targets=page.targets | added)])
    _add_to_edges(database, [page._replace(targets=added)])


def _write_outlinks(database: SqlDatabase, pages: Iterable[OutlinksRow]) -> None:
    rows = []
    for page in pages:
        targets = pack_ids([*page.targets, *page.targets.values()])
        counted = pack_ids(list(set(page.targets.values())))
        rows.append((page.id, page.site, page.kind, page.seen_at, targets, counted))
    database.replace("outlinks", "id", "site, kind, seen_at, targets, counted", rows)


def _add_to_edges(database: SqlDatabase, pages: Iterable[OutlinksRow]) -> None:
    counts: Counter[tuple[int, int]] = Counter()
    redirects: Counter[tuple[int, int]] = Counter()
    last_seen: dict[tuple[int, int], int] = {}
    for page in sorted(pages, key=lambda page: page.seen_at):
        edges = {(page.site, target) for target in page.targets.values()}
        counts.update(edges)
        last_seen.update(dict.fromkeys(edges, page.seen_at))
        if page.kind == REDIRECT:
            redirects.update(edges)
    rows = []
    for edge, count in counts.items():
        kind = REDIRECT if redirects[edge] == count else LINK
        rows.append((*edge, kind, count, redirects[edge], last_seen[edge]))
    database.put("links", "source, target, kind, pages, redirects, last_seen", rows, _ADD_TO_EDGE)
