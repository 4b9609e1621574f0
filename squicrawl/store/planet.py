"""Feeds and entries as records, for exports and planets. `crawl` and `since` narrow each, unless they are None."""

from collections.abc import Iterator
from typing import Any

from squicrawl.model.reasons import Reason
from squicrawl.model.text import timestamp
from squicrawl.model.urls import origin_of, root_at
from squicrawl.store.database import Database
from squicrawl.store.feeds import Kind

Record = dict[str, Any]

ENTRY_FIELDS = ("url", "feed", "title", "published", "feed_title", "author", "summary")
FEED_FIELDS = ("url", "title", "state", "failing_since", "error", "last_entry")
PLANET_SIZE = 100
GONE = Reason.of(410).value
LAST_ENTRY = "(select nullif(max(date), '') from entries e where e.feed_id = feeds.feed_id)"
_ENTRY_COLUMNS = "feed_id, url, feed, title, published, author, summary"
_POST_COLUMNS = f"{_ENTRY_COLUMNS}, id, first_seen, date"


def entries(
    database: Database, crawl: int | None = None, since: float | None = None, limit: int | None = None
) -> Iterator[Record]:
    """With a limit, the newest first."""
    source, blogs = _entries_of(of_crawl(crawl), since), _blogs(database, crawl)
    if limit is None:
        rows = database.scan(_ENTRY_COLUMNS, source, "id")
    else:
        rows = iter(database.query(f"select {_ENTRY_COLUMNS} from {source} order by date desc, id limit ?", limit))
    for feed_id, url, feed, title, published, author, summary in rows:
        feed_title, _ = blogs.get(feed_id, (None, None))
        yield dict(zip(ENTRY_FIELDS, (url, feed, title, published, feed_title, author, summary), strict=True))


def posts(
    database: Database, crawl: int | None = None, since: float | None = None, limit: int | None = None
) -> list[Record]:
    """The newest entries of the blogs that are still listed."""
    source, blogs = _entries_of(f"{of_crawl(crawl)} and is_listed", since), _blogs(database, crawl)
    sql = f"select {_POST_COLUMNS} from {source} order by date desc, first_seen desc, id limit ?"
    rows = database.query(sql, PLANET_SIZE if limit is None else limit)
    records = [dict(zip(_POST_COLUMNS.split(", "), row, strict=True)) for row in rows]
    for record in records:
        record["feed_title"], record["home"] = blogs.get(record["feed_id"], (None, None))
        record["date"] = record["date"] or None
    return records


def feeds(database: Database, crawl: int | None = None, since: float | None = None) -> Iterator[Record]:
    """The listed feeds, each as the crawl that ran last knows it. `since` keeps those with an entry since then."""
    sql = f"""
        select address, title, failing_since, error, {LAST_ENTRY} from feeds
        where {of_crawl(crawl)} and is_listed and kind not in ({Kind.LIST}, {Kind.SITE})
        order by (select max(id) from runs where crawl = feeds.crawl), feed_id is not null, url = address"""
    latest = {row[0]: row for row in database.query(sql)}
    for url, title, failing_since, error, last_entry in map(latest.__getitem__, sorted(latest)):
        if since is None or (last_entry or "") >= timestamp(since):
            state = "ok" if failing_since is None else "gone" if error == GONE else "failing"
            values = url, title, state, failing_since and timestamp(failing_since), error, last_entry
            yield dict(zip(FEED_FIELDS, values, strict=True))


def subscriptions(database: Database, crawl: int | None = None) -> Iterator[Record]:
    """The listed feeds that have been read and are not gone, for OPML."""
    sql = f"""
        select address, max(title), max(home) from feeds
        where {of_crawl(crawl)} and is_listed and feed_id is not null and coalesce(error, '') <> ?
        group by address order by address"""
    for feed, title, home in database.query(sql, GONE):
        yield {"root": root_at(feed), "title": title, "feed": feed, "home": home or f"{origin_of(feed)}/"}


def of_crawl(crawl: int | None) -> str:
    return "true" if crawl is None else f"crawl = {crawl:d}"


def _entries_of(feeds_wanted: str, since: float | None) -> str:
    """`since` is held against an entry's date, or where that is unknown, against when it was first seen."""
    held = "true" if feeds_wanted == "true" else f"feed_id in (select feed_id from feeds where {feeds_wanted})"
    recent = "true" if since is None else f"coalesce(nullif(date, ''), first_seen) >= '{timestamp(since)}'"
    return f"entries where {held} and {recent}"


def _blogs(database: Database, crawl: int | None) -> dict[int, tuple[str | None, str | None]]:
    sql = f"select feed_id, title, home from feeds where {of_crawl(crawl)} order by is_listed, crawl"
    return {feed_id: (title, home) for feed_id, title, home in database.query(sql)}
