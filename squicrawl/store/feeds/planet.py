"""What a planet is made from: a crawl's blogs and their entries, for `web/planet/`. With no crawl, those of all."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from squicrawl.model.feeds import SubscriptionKind
from squicrawl.model.secrets import secrets_in
from squicrawl.model.urls import origin_of, site_of
from squicrawl.policy.planet import SUMMARY_START_LENGTH, Blog, PostCopy
from squicrawl.store.crawl.ownership import of_crawl_sql
from squicrawl.store.database import SqlDatabase
from squicrawl.store.feeds import entries
from squicrawl.store.shared import blocks

_COPY_COLUMNS = (
    f"first_seen, id, feed_id, url, title, published, substr(summary, 1, {SUMMARY_START_LENGTH}), date, updated"
)


class EntryBody(NamedTuple):
    """The rest of an entry, which is read only for the posts that are chosen."""

    authors: tuple[str, ...] = ()
    summary: str | None = None
    content: str | None = None
    enclosure: str | None = None
    enclosure_type: str | None = None


def blogs(database: SqlDatabase, crawl: int | None) -> list[Blog]:
    """The blogs that are or were listed, but for blocked ones. Of several rows for one feed, the best comes last."""
    sql = f"""
        select feed_id, url, address, kind, name, title, home, is_listed, has_login from feeds
        where {of_crawl_sql(crawl)} and kind <> {SubscriptionKind.LIST}
        order by is_listed, feed_id is not null, name is not null, crawl, url = address, id"""
    blocklist = blocks.read(database)
    return [
        Blog(
            feed_id=feed_id,
            feed=None if kind == SubscriptionKind.SITE or _is_unconfirmed(kind, url, address) else address,
            name=name,
            title=title,
            home=home or (url if kind == SubscriptionKind.HOME else f"{origin_of(address)}/"),
            is_listed=bool(is_listed),
            secrets=frozenset(secrets_in(url) | secrets_in(address)),
            has_login=bool(has_login),
        )
        for feed_id, url, address, kind, name, title, home, is_listed, has_login in database.query(sql)
        if not blocklist.covers(site_of(address), address)
    ]


def _is_unconfirmed(kind: int, url: str, address: str) -> bool:
    """Nothing says that it is a feed, or leads to one."""
    return kind == SubscriptionKind.UNKNOWN and address == url


def copies(database: SqlDatabase, crawl: int | None, feed_ids: Collection[int]) -> Iterator[PostCopy]:
    """The entries of these feeds, but for those that `deny` has matched since they were stored."""
    sql = f"select feed_id, deny from feeds where {of_crawl_sql(crawl)} and is_listed and deny is not null"
    denied = {feed_id: re.compile(pattern) for feed_id, pattern in database.query(sql)}
    for feed_id in feed_ids:
        pattern = denied.get(feed_id)
        rows = database.query(f"select {_COPY_COLUMNS} from entries where feed_id = ?", feed_id)
        yield from (copy for copy in map(PostCopy._make, rows) if not (pattern and pattern.search(copy.url)))


def bodies(database: SqlDatabase, keys: list[int]) -> dict[int, EntryBody]:
    contents = entries.contents(database, keys)
    sql = "select id, coalesce(authors, author), summary, enclosure, enclosure_type from entries where id in (?)"
    found = {}
    for key, authors, summary, enclosure, enclosure_type in database.query(sql, keys):
        names = tuple(authors.split("\n")) if authors else ()
        found[key] = EntryBody(names, summary, contents.get(key), enclosure, enclosure_type)
    return found


def first_run(database: SqlDatabase, crawl: int | None) -> float | None:
    """When the planet's first run began, which tells it from any other planet of its name."""
    sql = f"select min(started_at) from runs where crawl in (select crawl from feeds where {of_crawl_sql(crawl)})"
    began: float | None = database.value(sql)
    return began
