"""What the frontier of a `feeds` crawl knew becomes rows of `feeds`, and entries gain their feed's id and a summary.

It reads `frontier` and `documents` as format 2 has them.
"""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from squicrawl.model.batching import batches
from squicrawl.model.text import clean, timestamp
from squicrawl.model.urls import URL_BITS, id_within, target_of
from squicrawl.store.database import SqlDatabase
from squicrawl.store.migrations.rebuilding import kept, rebuild
from squicrawl.store.migrations.version2.cells import REASONS, compact_json, main_text, pack_ids, unpack_ids, wording_of
from squicrawl.store.schema import Schema

# `feeds.kind`
_UNKNOWN = 0
_FEED = 2
_HOME_PAGE = 3
_LIST = 4
_SITE = 5
# `frontier.revisit`
_NEVER = 0  # which a permanent redirect has
_USUAL = 2

_REDIRECT = REASONS["redirect"]
_UNLISTED = REASONS["no longer listed"]
_NOT_FAILURES = (_REDIRECT, _UNLISTED, REASONS["cut at 50,000 entries"])
_MAX_SUMMARY = 300


class _FrontierRow(NamedTuple):
    """A URL of a `feeds` crawl other than a sitemap's page."""

    id: int
    url: str
    reason: int | None
    revisit: int
    notes: dict[str, Any]

    @property
    def own(self) -> dict[str, Any]:
        """The notes that the spider kept for itself."""
        return dict(self.notes.get("own", {}))

    @property
    def role(self) -> str:
        return str(self.own.get("role", "source"))


class _FeedsRow(NamedTuple):
    """A row of format 2's `feeds`."""

    crawl: int
    id: int
    url: str
    address: str
    polled: int
    kind: int = _UNKNOWN
    is_seed: bool = False
    is_listed: bool = True
    is_retired: bool = False
    members: bytes | None = None
    feed_id: int | None = None
    read_from: int | None = None
    title: str | None = None
    is_history_whole: bool = False
    error: str | None = None
    failing_since: int | None = None


def migrate(database: SqlDatabase, schema: Schema) -> None:
    schema.create("feeds")
    feed_ids: dict[str, int] = {}
    for crawl, arguments in database.query("select id, arguments from crawls where spider = 'feeds'"):
        upgrade = _CrawlUpgrade(database, crawl, json.loads(arguments)["seed"])
        upgrade.run()
        feed_ids |= upgrade.feed_ids()
    _upgrade_entries(database, schema, feed_ids)


class _CrawlUpgrade:
    """Makes the rows of `feeds` for one crawl, and points its frontier at them."""

    def __init__(self, database: SqlDatabase, crawl: int, seeds: list[str]) -> None:
        self._database = database
        self._crawl = crawl
        targets = (target_of(seed if "://" in seed else f"https://{seed}") for seed in seeds)
        self._seeds = {target.id for target in targets if target}
        self._last_run = int(database.value("select max(seen_at) from runs where crawl = ?", crawl) or database.now())
        self._urls: dict[int, _FrontierRow] = {}
        for *cells, notes in database.scan("id, url, reason, revisit, notes", "frontier where crawl = ?", "id", crawl):
            url = _FrontierRow._make((*cells, json.loads(notes or "{}")))
            if url.role != "page":
                self._urls[url.id] = url
        memos = database.query("select id, links from memos where crawl = ? and id in (?)", crawl, list(self._urls))
        self._links = {key: unpack_ids(links) for key, links in memos}

    def run(self) -> None:
        rows = []
        for listed in self._listed_urls():
            chain = self._chain_from(listed)
            rows.append(self._row_for(chain))
            # From now on the table `feeds` says when these are asked.
            for url in chain:
                self._reschedule(url, url.notes | {"own": {"role": url.role, "source": listed.id}}, _NEVER, None)
        reachable = self._reachable_from_seeds(rows)
        rows = [row._replace(is_listed=row.id in reachable) for row in rows]
        self._database.put("feeds", ", ".join(_FeedsRow._fields), rows)
        self._update_other_urls({row.feed_id: row.id for row in rows})

    def feed_ids(self) -> dict[str, int]:
        """The ids of the crawl's feeds, by their URLs."""
        feeds = (url for url in self._urls.values() if "feed_id" in url.own and url.role != "older")
        return {url.url: url.own["feed_id"] for url in feeds}

    def _listed_urls(self) -> list[_FrontierRow]:
        """The seeds, and the URLs that a list names."""
        urls = self._urls.values()
        named = {key for url in urls if url.reason != _REDIRECT for key in self._links.get(url.id, ())}
        return [url for url in urls if url.id in self._seeds or (url.role == "source" and url.id in named)]

    def _linked_from(self, url: _FrontierRow) -> list[_FrontierRow]:
        return [self._urls[key] for key in self._links.get(url.id, ()) if key in self._urls]

    def _chain_from(self, listed: _FrontierRow) -> list[_FrontierRow]:
        """The way from a listed URL through its redirects, and from a home page to its feed."""
        chain = [listed]
        while True:
            last = chain[-1]
            onward = self._linked_from(last)
            if last.reason != _REDIRECT:
                onward = [url for url in onward if url.role == "found" and not last.reason]
            if not onward or onward[0] in chain:
                return chain
            chain.append(onward[0])

    def _row_for(self, chain: list[_FrontierRow]) -> _FeedsRow:
        first = chain[0]
        last = chain[-1]
        row = _FeedsRow(self._crawl, first.id, first.url, first.url, first.id, is_seed=first.id in self._seeds)
        feed_places = [place for place, url in enumerate(chain) if "feed_id" in url.own]
        if feed_places:
            row = self._with_feed(row, chain[: feed_places[-1] + 1])
        elif not last.reason and self._memo(last.id) is not None:
            row = row._replace(kind=_SITE)
        if last.reason and last.reason not in _NOT_FAILURES:
            row = row._replace(error=wording_of(last.reason), failing_since=self._last_run)
        members = [url.id for url in self._linked_from(last) if url.role == "source"]
        if members and last.reason != _REDIRECT:
            row = row._replace(kind=_LIST, members=pack_ids(members))
        return row

    def _with_feed(self, row: _FeedsRow, chain: list[_FrontierRow]) -> _FeedsRow:
        """`chain` ends at the feed. It is polled there, unless a temporary redirect is on the way."""
        feed = chain[-1]
        temporary = [url for url in chain if url.reason == _REDIRECT and url.revisit != _NEVER]
        polled = temporary[0] if temporary else feed
        feed_id = feed.own["feed_id"]
        target = target_of(feed.url)
        return row._replace(
            kind=_HOME_PAGE if feed.role == "found" else _FEED,
            polled=polled.id,
            address=polled.url,
            feed_id=feed_id,
            read_from=target.id if target else None,
            title=(self._memo(feed.id) or {}).get("title"),
            is_history_whole=self._memo(id_within(feed_id, f"history of {feed_id}")) is not None,
        )

    def _memo(self, key: int) -> dict[str, Any] | None:
        notes = self._database.value("select notes from memos where crawl = ? and id = ?", self._crawl, key)
        return json.loads(notes) if notes else None

    def _reachable_from_seeds(self, rows: list[_FeedsRow]) -> set[int]:
        """Through any depth of lists."""
        members = {row.id: unpack_ids(row.members) for row in rows}
        reachable: set[int] = set()
        newest = self._seeds
        while newest:
            reachable |= newest
            newest = {member for key in newest for member in members.get(key, ())} - reachable
        return reachable

    def _update_other_urls(self, listed_by_feed: Mapping[int | None, int]) -> None:
        for url in self._urls.values():
            if url.role == "older" and (listed := listed_by_feed.get(url.own.get("feed_id"))):
                notes = compact_json(url.notes | {"own": url.own | {"source": listed}})
                sql = "update frontier set notes = ? where crawl = ? and id = ?"
                self._database.query(sql, notes, self._crawl, url.id)
            elif url.role == "sitemap" and url.notes.get("version") and url.reason != _UNLISTED:
                # Format 1 fetched such a sitemap only when its index gave a new date. Format 2 asks in every pass.
                undated = {name: note for name, note in url.notes.items() if name != "version"}
                self._reschedule(url, undated, _USUAL, self._last_run)

    def _reschedule(self, url: _FrontierRow, notes: dict[str, Any], revisit: int, due: int | None) -> None:
        """A URL that is queued (state 1) has no due time."""
        sql = """
            update frontier set notes = ?, revisit = ?, due = case when state <> 1 then cast(? as bigint) end
            where crawl = ? and id = ?"""
        self._database.query(sql, compact_json(notes), revisit, due, self._crawl, url.id)


def _upgrade_entries(database: SqlDatabase, schema: Schema, feed_ids: Mapping[str, int]) -> None:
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
    for batch in batches(database.scan("id, feed", "entries where true", "id")):
        keys = [key for key, _ in batch]
        texts: dict[int, bytes] = dict(database.query("select id, text from documents where id in (?)", keys))
        for key, feed in batch:
            feed_id = feed_ids.get(feed) or by_site.get(key & ~URL_BITS, 0)
            summary = _summary_of(main_text(texts[key])) if key in texts else None
            database.query("update entries set feed_id = ?, summary = ? where id = ?", feed_id, summary, key)
            database.query("update documents set feed_title = ? where id = ?", titles.get(feed_id), key)


def _summary_of(text: str) -> str | None:
    """The start of a text, cut between words in the scripts that have spaces."""
    text = clean(text[: 4 * _MAX_SUMMARY])
    if len(text) <= _MAX_SUMMARY:
        return text or None
    last_space = text.rfind(" ", _MAX_SUMMARY // 2, _MAX_SUMMARY)
    end = last_space if last_space > 0 else _MAX_SUMMARY - 1
    return text[:end].rstrip(",;:.") + "…"
