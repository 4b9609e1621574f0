"""What the frontier of a `feeds` crawl knew becomes rows of `feeds`, and entries gain their feed's id and a summary."""

import json
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any, NamedTuple

from squicrawl.extract.feed.records import summary_of
from squicrawl.model.reasons import Reason
from squicrawl.model.text import timestamp
from squicrawl.model.urls import URL_BITS, id_within, target_of
from squicrawl.store import documents, feeds, memos
from squicrawl.store.database import Database
from squicrawl.store.feeds import Kind, Source
from squicrawl.store.migrations.rebuilding import kept, rebuild
from squicrawl.store.packing import compact_json
from squicrawl.store.schema import Schema

_BATCH = 500
_PERMANENT = 0  # the `revisit` of a redirect that was not to be asked again


class _Url(NamedTuple):
    """A row of the frontier that is not a sitemap's page."""

    id: int
    url: str
    reason: int | None
    revisit: int
    parent: int | None
    notes: dict[str, Any]

    @property
    def own(self) -> dict[str, Any]:
        return dict(self.notes.get("own", {}))

    @property
    def role(self) -> str:
        return str(self.own.get("role", "source"))


def migrate(database: Database, schema: Schema) -> None:
    schema.create("feeds")
    feed_ids: dict[str, int] = {}
    for crawl, arguments in database.query("select id, arguments from crawls where spider = 'feeds'"):
        feed_ids |= _crawl(database, crawl, json.loads(arguments)["seed"])
    _entries(database, schema, feed_ids)


def _crawl(database: Database, crawl: int, seeds: list[str]) -> dict[str, int]:
    """Returns the ids of its feeds, by their URLs."""
    rows = database.scan(
        ", ".join(_Url._fields),
        "frontier where crawl = ? and coalesce(notes, '') not like ?",
        "id",
        crawl,
        '%"role":"page"%',
    )
    known = {row[0]: _Url._make((*row[:-1], json.loads(row[-1] or "{}"))) for row in rows}
    links = memos.links_of(database, crawl, list(known))
    named = {key for url in known.values() if url.reason != Reason.REDIRECT.code for key in links.get(url.id, ())}
    seed_ids = {target.id for seed in seeds if (target := target_of(seed if "://" in seed else f"https://{seed}"))}
    listed = [url for url in known.values() if url.id in seed_ids or (url.role == "source" and url.id in named)]
    last_run = int(database.value("select max(seen_at) from runs where crawl = ?", crawl) or database.now())
    sources_by_feed = {}
    for first in listed:
        chain = list(_chain(first, known, links))
        members = [key for key in links.get(chain[-1].id, ()) if key in known and known[key].role == "source"]
        source = _source(database, crawl, chain, last_run)._replace(is_seed=first.id in seed_ids)
        is_list = bool(members) and chain[-1].reason != Reason.REDIRECT.code
        feeds.put(database, crawl, [source._replace(kind=Kind.LIST) if is_list else source])
        if is_list:
            feeds.set_members(database, crawl, source.id, members)
        sources_by_feed[source.feed_id] = source.id
        for url in chain:  # from now on the table `feeds` says when it is asked
            _renote(database, crawl, url, url.notes | {"own": {"role": url.role, "source": first.id}}, 0, None)
    for url in known.values():
        if url.role == "older" and (key := sources_by_feed.get(url.own.get("feed_id"))):
            sql = "update frontier set notes = ? where crawl = ? and id = ?"
            database.query(sql, compact_json(url.notes | {"own": url.own | {"source": key}}), crawl, url.id)
        elif url.role == "sitemap" and url.notes.pop("version", None) and url.reason != Reason.UNLISTED.code:
            _renote(database, crawl, url, url.notes, 2, last_run)  # its index's `lastmod` is no longer trusted
    feeds.relist(database, crawl)
    return {url.url: url.own["feed_id"] for url in known.values() if "feed_id" in url.own and url.role != "older"}


def _chain(url: _Url, known: Mapping[int, _Url], links: Mapping[int, tuple[int, ...]]) -> Iterator[_Url]:
    """From a listed URL through its redirects, and from a home page to its feed."""
    passed = set()
    while url.id not in passed:
        passed.add(url.id)
        yield url
        onward = (known[key] for key in links.get(url.id, ()) if key in known)
        is_redirect = url.reason == Reason.REDIRECT.code
        url = next((each for each in onward if is_redirect or (each.role == "found" and not url.reason)), url)


def _source(database: Database, crawl: int, chain: list[_Url], last_run: int) -> Source:
    first, last = chain[0], chain[-1]
    source = Source.new(first.id, first.url)
    read = [index for index, url in enumerate(chain) if "feed_id" in url.own]
    if read:
        reached = chain[: read[-1] + 1]
        feed, is_found = reached[-1], reached[-1].role == "found"
        polled = next(
            (url for url in reached if url.reason == Reason.REDIRECT.code and url.revisit != _PERMANENT), feed
        )
        feed_id, target = feed.own["feed_id"], target_of(feed.url)
        history = memos.get(database, crawl, [feed.id, _history_id(feed_id)])
        source = source._replace(
            kind=Kind.HOME if is_found else Kind.FEED,
            polled=polled.id,
            address=polled.url,
            feed_id=feed_id,
            read_from=target.id if target else None,
            title=history.get(feed.id, {}).get("title"),
            is_history_whole=_history_id(feed_id) in history,
        )
    elif not last.reason:
        source = source._replace(kind=Kind.SITE if memos.get(database, crawl, [last.id]) else Kind.UNKNOWN)
    if last.reason and last.reason not in (Reason.UNLISTED.code, Reason.SITEMAP_CUT.code, Reason.REDIRECT.code):
        source = source._replace(error=Reason.of(last.reason).value, failing_since=last_run)
    return source


def _history_id(feed_id: int) -> int:
    return id_within(feed_id, f"history of {feed_id}")


def _renote(database: Database, crawl: int, url: _Url, notes: dict[str, Any], revisit: int, due: int | None) -> None:
    sql = "update frontier set notes = ?, revisit = ?, due = case when state <> 1 then cast(? as bigint) end"
    database.query(f"{sql} where crawl = ? and id = ?", compact_json(notes), revisit, due, crawl, url.id)


def _entries(database: Database, schema: Schema, feed_ids: Mapping[str, int]) -> None:
    now = timestamp(database.value("select max(seen_at) from runs"))
    added = {
        "feed_id": "0",
        "first_seen": f"'{now}'",
        "date": f"case when published <= '{now}' then published else '' end",
    }
    rebuild(schema, "entries", kept("id, site, feed_site, url, feed, title, published") | added, "id")
    # An entry's id begins as its feed's does, which finds the feed of one whose crawl has forgotten that URL.
    by_site = {feed_id & ~URL_BITS: feed_id for feed_id in feed_ids.values()}
    titles: dict[int, str] = dict(database.query("select feed_id, title from feeds where title is not null"))
    rows = database.scan("id, feed", "entries where true", "id")
    while batch := list(islice(rows, _BATCH)):
        texts = documents.with_ids(database, [key for key, _ in batch])
        for key, feed in batch:
            feed_id = feed_ids.get(feed) or by_site.get(key & ~URL_BITS, 0)
            summary = summary_of(texts[key].main) if key in texts else None
            database.query("update entries set feed_id = ?, summary = ? where id = ?", feed_id, summary, key)
            database.query("update documents set feed_title = ? where id = ?", titles.get(feed_id), key)
