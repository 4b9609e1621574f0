"""Make one record of each page for all its twins, and key the large tables by the numbers of their sites.

It changes tables that the other parts read as format 2 has them, so it runs last.
"""

import json
from collections import defaultdict
from typing import NamedTuple

from squicrawl.model.urls import id_within, twin_id
from squicrawl.store.database import SqlDatabase
from squicrawl.store.migrations.rebuilding import id_ranges, kept, rebuild
from squicrawl.store.schema import Schema

_REDIRECT_REASON = 60
_REDIRECT_KIND = 1
_NUMBER = "(select number from sites where id = old.{})"
_SITE_COLUMNS = """id, root, first_seen, inbound, title, feed, ready_at, delay, owner, state, url, moved_to, \
language, description, last_seen, nearness, template, is_varied"""
_FRONTIER_COLUMNS = """crawl, id, site, url, state, reason, tier, priority, depth, parent, hint, revisit, due, \
spacing, notes"""
_QUEUE_COLUMNS = "crawl, site, queued, requests, pages, lane, priority, standing, status, due, is_near, history"
_ROBOTS_COLUMNS = "id, site, expires_at, checked_at, failure, tries, has_answered, next_url, redirects, lines"
_PAGE_COLUMNS = "site, url, indexed, status, error, fetched_at, depth, found_on, extra, failing_since, title"
# Working tables that say what each old id becomes. They are dropped at the end.
_ID_TABLES = {
    "new_page_ids": "old_id bigint primary key, new_id bigint not null, is_kept boolean not null, outlinks bigint",
    "new_outlinks_ids": "old_id bigint primary key, new_id bigint not null, is_superseded boolean not null",
    "requested_pages": "crawl bigint, id bigint, site bigint, old_page bigint, primary key (id, crawl)",
}


class _OldPage(NamedTuple):
    """Of a page's twins, the one that sorts last is kept. Text counts most, as a later crawl may have kept none."""

    has_text: bool
    is_indexed: bool
    is_no_redirect: bool
    fetched_at: str
    id: int  # of its exact URL
    url: str


def migrate(database: SqlDatabase, schema: Schema) -> None:
    for table, columns in _ID_TABLES.items():
        database.query(f"create table {table} ({columns})")
    for bounds in id_ranges("Joining the twins of pages"):
        _store_new_ids(database, bounds)
    _number_sites(database, schema)
    _upgrade_pages(schema)
    _upgrade_memos(database, schema)
    _upgrade_frontier(database, schema)
    _upgrade_documents(database)
    _upgrade_graph(database, schema)
    numbered = {"site_number": _NUMBER.format("site")}
    rebuild(schema, "queues", kept(_QUEUE_COLUMNS) | numbered, "site")
    rebuild(schema, "robots", kept(_ROBOTS_COLUMNS) | {"site_number": f"coalesce({numbered['site_number']}, 0)"})
    schema.create("deferred_urls")
    for table in _ID_TABLES:
        database.query(f"drop table {table}")


def _store_new_ids(database: SqlDatabase, bounds: tuple[int, int]) -> None:
    """Fill the tables of _ID_TABLES for one range of ids, which holds all the URLs of its sites."""
    sql = """
        select f.crawl, f.id, f.site, f.url, f.reason from crawls c cross join frontier f
        where f.crawl = c.id and f.id between ? and ?
            and (f.state >= 2 or exists (select 1 from memos m where m.crawl = f.crawl and m.id = f.id))"""
    requested = database.query(sql, *bounds)
    rows = [(crawl, key, site, id_within(site, url)) for crawl, key, site, url, _ in requested]
    database.put("requested_pages", "crawl, id, site, old_page", rows)

    new_ids, duplicates = _new_page_ids(database, bounds)
    # An old row of `outlinks` has its id in the frontier, where several crawls may have asked for different twins.
    page_of: dict[tuple[int, bool], int] = {
        (key, reason == _REDIRECT_REASON): id_within(site, url) for _, key, site, url, reason in requested
    }
    sql = "select id, site, kind from outlinks where id between ? and ? order by seen_at desc"
    outlinks_of: dict[int, int] = {}
    outlinks_rows = []
    for key, site, kind in database.query(sql, *bounds):
        is_redirect = kind == _REDIRECT_KIND
        old_page: int = page_of.get((key, is_redirect)) or page_of.get((key, not is_redirect)) or key
        new_id = new_ids.get(old_page) or key
        is_superseded = outlinks_of.setdefault(new_id, key) != key
        if is_superseded:
            # An id that no page has, so that the next run takes these links away.
            new_id = id_within(site, f"superseded {key}")
        outlinks_rows.append((key, new_id, is_superseded))
    database.put("new_outlinks_ids", "old_id, new_id, is_superseded", outlinks_rows)
    page_rows = [(old, new, old not in duplicates, outlinks_of.get(new)) for old, new in new_ids.items()]
    database.put("new_page_ids", "old_id, new_id, is_kept, outlinks", page_rows)


def _new_page_ids(database: SqlDatabase, bounds: tuple[int, int]) -> tuple[dict[int, int], set[int]]:
    """The new id for each old one, and the old ids of pages that were stored again under a twin."""
    sql = """
        select (select count(*) from documents where documents.id = pages.id) > 0,
            indexed, coalesce(error, '') <> 'redirect', fetched_at, id, url
        from pages where id between ? and ?"""
    twins: dict[int, list[_OldPage]] = defaultdict(list)
    for page in map(_OldPage._make, database.query(sql, *bounds)):
        twins[twin_id(page.url)].append(page)
    new_ids = {}
    duplicates = set()
    for shared_id, pages in twins.items():
        *others, best = sorted(pages)
        new_ids[best.id] = shared_id
        for page in others:
            new_ids[page.id] = shared_id if page.is_no_redirect else page.id
            if page.is_no_redirect:
                duplicates.add(page.id)
    return new_ids, duplicates


def _number_sites(database: SqlDatabase, schema: Schema) -> None:
    """Number the sites in the order of their ids, so that the other tables are copied in order too."""
    rebuild(schema, "sites", kept(_SITE_COLUMNS), "id")
    # A row whose site is missing would have no number.
    for table in ("pages", "queues", "frontier", "outlinks"):
        database.query(f"delete from {table} where not exists (select 1 from sites where sites.id = {table}.site)")


def _upgrade_pages(schema: Schema) -> None:
    database = schema.database
    database.query("delete from pages where id in (select old_id from new_page_ids where not is_kept)")
    database.query("drop index pages_by_site")
    outlinks = "from new_page_ids n cross join outlinks o where n.old_id = old.id and o.id = n.outlinks"
    site = "from sites where id = old.site and url = old.url"
    columns = kept(_PAGE_COLUMNS) | {
        "site_number": _NUMBER.format("site"),
        "id": "(select new_id from new_page_ids where old_id = old.id)",
        "revision": "1",
        "may_keep_text": "old.indexed or exists (select 1 from documents where id = old.id)",
        "description": f"(select description {site})",
        "language": f"(select language {site})",
        "feed": f"(select feed {site})",
        "is_redirect": f"coalesce((select kind = {_REDIRECT_KIND} {outlinks}), false)",
        "links_seen_at": f"coalesce((select seen_at {outlinks}), 0)",
        "links": f"(select targets {outlinks})",
    }
    rebuild(schema, "pages", columns, "id")


def _upgrade_memos(database: SqlDatabase, schema: Schema) -> None:
    """A memo's validators stay in use only if the twin and the text that they vouch for are still stored."""
    database.query("alter table memos rename to old_memos")
    schema.create("memos")
    crawls = database.query("select id, arguments from crawls where spider <> 'feeds'")
    keeping_text = [crawl for crawl, arguments in crawls if json.loads(arguments).get("text", True)]
    # A page that says `noindex` has neither a title nor a text.
    has_lost_text = """r.crawl in (?) and p.title is not null
        and not exists (select 1 from documents where id = r.old_page)"""
    is_current = f"""exists (
        select 1 from pages p where p.site_number = s.number and p.id = n.new_id and p.indexed and n.is_kept
        and not ({has_lost_text}))"""
    copy = f"""
        insert into memos (crawl, site_number, id, site, page, revision, notes, links)
        select r.crawl, s.number, r.id, r.site, n.new_id, case when {is_current} then 1 end, m.notes, m.links
        from requested_pages r cross join sites s cross join crawls c
            left join new_page_ids n on n.old_id = r.old_page
            left join old_memos m on m.crawl = r.crawl and m.id = r.id
        where r.id between ? and ? and s.id = r.site and c.id = r.crawl"""
    for bounds in id_ranges("Upgrading memos"):
        database.query(copy, keeping_text, *bounds)
    database.query("drop table old_memos")


def _upgrade_frontier(database: SqlDatabase, schema: Schema) -> None:
    parent_site = "(select nullif(site, old.site) from old_frontier where crawl = old.crawl and id = old.parent)"
    added = {"site_number": _NUMBER.format("site"), "parent_site": parent_site}
    rebuild(schema, "frontier", kept(_FRONTIER_COLUMNS) | added, "id")


def _upgrade_documents(database: SqlDatabase) -> None:
    database.query("delete from documents where id in (select old_id from new_page_ids where not is_kept)")
    new_id = "(select new_id from new_page_ids where old_id = documents.id)"
    for bounds in id_ranges("Upgrading documents"):
        database.query(f"update documents set id = {new_id} where id between ? and ? and {new_id} <> id", *bounds)
    last_change = "(select max(number) from text_changes)"
    database.query(f"update text_changes set total = (select count(*) from documents) where number = {last_change}")


def _upgrade_graph(database: SqlDatabase, schema: Schema) -> None:
    """The links of a page that was counted under two twins are taken away by the next run, as of any removed page."""
    schema.create("uncounted_pages")
    database.query("""
        insert into uncounted_pages (site, id) select o.site, n.new_id
        from new_outlinks_ids n cross join outlinks o where n.is_superseded and o.id = n.old_id""")
    new_id = "(select new_id from new_outlinks_ids where old_id = old.id)"
    columns = kept("site, kind, seen_at, targets, counted") | {"site_number": _NUMBER.format("site"), "id": new_id}
    rebuild(schema, "outlinks", columns, "id")
    schema.create_named("edges")
    copy = """
        insert into edges select s.number, t.number, kind, pages, redirects, links.last_seen
        from links cross join sites s cross join sites t
        where source between ? and ? and s.id = source and t.id = target"""
    for bounds in id_ranges("Upgrading links"):
        database.query(copy, *bounds)
    database.query("drop table links")
    schema.create_indexes("edges")
