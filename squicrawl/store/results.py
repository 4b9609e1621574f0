"""What visits brought home: pages, feed entries, their text, a hunt's hits, and memos for the next pass."""

import json
import struct

from squicrawl.frontier.records import QUEUED, Document, Memo, Visit
from squicrawl.items import PageItem
from squicrawl.model.urls import URL_BITS, id_within, target_of
from squicrawl.store import documents
from squicrawl.store.database import Database, Row

_PAGE = "site, url, indexed, status, title, depth, found_on, fetched_at, error"


def save(database: Database, crawl: int, visits: list[Visit]) -> dict[int, int]:
    """Returns the leads that lists have dropped, each with its list."""
    pages: dict[int, Row] = {}
    texts: list[Document] = []
    gone: set[int] = set()
    for visit in visits:
        if page := visit.page:
            site = visit.site.id
            key = id_within(site, page["url"])
            status = 200 if page["status"] == 304 else page["status"]  # a 304 keeps what is stored
            pages[key] = (key, site, page["url"], page["indexed"], status, page["title"], *_trail(page))
            if visit.text is not None:
                texts.append(Document(key, site, page["url"], page["title"], *visit.text))
            elif visit.hides_text or _is_gone(status):
                gone.add(key)
    database.replace("pages", "id", _PAGE, list(pages.values()))
    _save_entries(database, crawl, visits, texts, gone)
    documents.update(database, texts, gone)
    for visit in visits:
        if visit.page and "keywords" in visit.page:
            save_hits(database, crawl, visit.lead.id, visit.site.id, visit.page)
    return _save_memos(database, crawl, visits)


def _trail(page: PageItem) -> Row:
    return page["depth"], page["found_on"], page["fetched_at"], page["error"]


def _is_gone(status: int | None) -> bool:
    """A page that fails for now stays in the index; one that has moved or is refused does not."""
    return status is not None and 300 <= status < 500 and status not in (408, 429)


def _save_entries(database: Database, crawl: int, visits: list[Visit], texts: list[Document], gone: set[int]) -> None:
    rows: dict[int, Row] = {}
    for visit in visits:
        for key, item, text, memo in visit.entries:
            if target := target_of(item["url"]):
                rows[key] = (
                    key,
                    target.site,
                    visit.site.id,
                    item["url"],
                    item["feed"],
                    item["title"],
                    item["published"],
                )
                visit.memos[key] = memo
                if text is not None:
                    texts.append(Document(key, target.site, item["url"], item["title"], text, ""))
        if visit.complete_feed:
            feed, kept = visit.complete_feed
            low = next(iter(kept), visit.site.id) & ~URL_BITS
            sql = "select id from entries where id between ? and ? and feed = ?"
            dropped = [key for (key,) in database.query(sql, low, low | URL_BITS, feed) if key not in kept]
            database.query("delete from entries where id in (?)", dropped)
            database.query("delete from memos where crawl = ? and id in (?)", crawl, dropped)
            gone.update(dropped)
    database.replace("entries", "id", "site, feed_site, url, feed, title, published", list(rows.values()))


def save_hits(database: Database, crawl: int, key: int, site: int, page: PageItem) -> None:
    database.query("delete from hits where crawl = ? and id = ?", crawl, key)
    counts = page["keywords"].items()
    rows = [(crawl, key, keyword, site, page["url"], count, page["summary"]) for keyword, count in counts if count]
    database.put("hits", "crawl, id, keyword, site, url, count, summary", rows)


def _save_memos(database: Database, crawl: int, visits: list[Visit]) -> dict[int, int]:
    unlisted = {}
    with_links: dict[int, Row] = {}
    notes_only: dict[int, Row] = {}
    for visit in visits:
        key, site = visit.lead.id, visit.site.id
        if visit.lead.state <= QUEUED:
            continue
        if visit.links is not None:
            links = [link.id for link in visit.links]
            if visit.is_list:
                before = database.value("select links from memos where crawl = ? and id = ?", crawl, key)
                unlisted.update(dict.fromkeys(set(unpack_links(before)).difference(links), key))
            notes = json.dumps(visit.memos.pop(key, {}))
            with_links[key] = (crawl, key, site, notes, struct.pack(f"<{len(links)}q", *links))
        notes_only |= {other: (crawl, other, site, json.dumps(memo)) for other, memo in visit.memos.items()}
    database.replace("memos", "crawl, id", "site, notes, links", list(with_links.values()))
    database.replace("memos", "crawl, id", "site, notes", list(notes_only.values()))
    return unlisted


def memos(database: Database, crawl: int, keys: list[int]) -> dict[int, Memo]:
    rows = database.query("select id, notes from memos where crawl = ? and id in (?)", crawl, keys)
    return {key: json.loads(notes) for key, notes in rows if notes}


def feed_identity(database: Database, keys: list[int]) -> int | None:
    sql = "select notes from crawls c cross join frontier f where f.crawl = c.id and f.id in (?) order by c.id"
    known = (json.loads(notes).get("feed_id") for (notes,) in database.query(sql, keys) if notes)
    return next(filter(None, known), None)


def unpack_links(packed: bytes | None) -> tuple[int, ...]:
    return struct.unpack(f"<{len(packed) // 8}q", packed) if packed else ()
