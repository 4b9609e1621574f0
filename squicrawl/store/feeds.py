"""Feeds and their entries."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from squicrawl.extract.language import language_of
from squicrawl.model.urls import id_within, site_of
from squicrawl.store import documents, urls
from squicrawl.store.database import Database
from squicrawl.store.documents import Document

_FIELDS = ("url", "feed", "title", "published")


class EntryRow(NamedTuple):
    id: int
    feed_site: int
    item: Mapping[str, Any]
    text: str | None
    memo: dict[str, str]

    def revised(self, fields: Mapping[str, Any]) -> "EntryRow":
        return self._replace(item={**self.item, **fields, "url": self.item["url"]})

    @staticmethod
    def save(database: Database, crawl: int, rows: Sequence["EntryRow"]) -> None:
        rows = list({row.id: row for row in rows}.values())
        cells = [
            (row.id, site_of(row.item["url"]), row.feed_site, *(row.item[name] for name in _FIELDS)) for row in rows
        ]
        database.replace("entries", "id", f"site, feed_site, {', '.join(_FIELDS)}", cells)
        database.replace(
            "memos", "crawl, id", "site, notes", [(crawl, row.id, row.feed_site, json.dumps(row.memo)) for row in rows]
        )
        texts = [
            Document(
                key, site_of(item["url"]), item["url"], item["title"], text, "", language_of(text), item["published"]
            )
            for key, _, item, text, _ in rows
            if text is not None
        ]
        documents.update(database, texts, ())


class CompleteFeed(NamedTuple):
    """RFC 5005: what it no longer holds is no longer part of it."""

    id: int
    url: str
    entries: frozenset[int]

    @staticmethod
    def save(database: Database, crawl: int, rows: Sequence["CompleteFeed"]) -> None:
        for feed in rows:
            stored = database.query(
                "select id from entries where id between ? and ? and feed = ?", *urls.bounds_of(feed.id)[:2], feed.url
            )
            dropped = [key for (key,) in stored if key not in feed.entries]
            database.query("delete from entries where id in (?)", dropped)
            database.query("delete from memos where crawl = ? and id in (?)", crawl, dropped)
            documents.update(database, [], dropped)


class WholeHistory(NamedTuple):
    """The feed has been read to its end."""

    id: int
    site: int

    @staticmethod
    def save(database: Database, crawl: int, rows: Sequence["WholeHistory"]) -> None:
        cells = [(crawl, history_id(key), site, '{"is_whole": true}') for key, site in dict(rows).items()]
        database.replace("memos", "crawl, id", "site, notes", cells)


def history_id(feed_id: int) -> int:
    return id_within(feed_id, f"history of {feed_id}")


def identity(database: Database, keys: list[int]) -> int | None:
    sql = "select notes from crawls c cross join frontier f where f.crawl = c.id and f.id in (?) order by c.id"
    known = (json.loads(notes).get("own", {}).get("feed_id") for (notes,) in database.query(sql, keys) if notes)
    return next(filter(None, known), None)
