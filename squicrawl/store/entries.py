"""The table `entries`, as a crawl writes it. What each crawl has seen of an entry is in `memos`."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple, TypedDict

from squicrawl.extract.feed.fields import summary_of
from squicrawl.extract.html import PageText
from squicrawl.extract.language import language_of
from squicrawl.model.text import printable
from squicrawl.model.urls import site_of
from squicrawl.store import documents
from squicrawl.store.database import Database
from squicrawl.store.documents import Document
from squicrawl.store.packing import compact_json

_TEXTS = ("title", "published", "author", "summary")  # which a pipeline may change


class Version(TypedDict):
    digest: int | str  # release 0.1.0 wrote text, made in another way
    updated: str


class Stored(NamedTuple):
    url: str
    title: str | None
    published: str | None
    summary: str | None
    first_seen: str
    date: str


class EntryRow(NamedTuple):
    id: int
    feed_site: int
    feed_id: int
    item: Mapping[str, Any]
    first_seen: str
    date: str
    text: str | None
    version: Version

    def revised(self, fields: Mapping[str, Any]) -> "EntryRow":
        texts = {name: fields[name] for name in _TEXTS if isinstance(fields.get(name, ()), str | None)}
        return self._replace(item={**self.item, **{name: text and printable(text) for name, text in texts.items()}})

    @staticmethod
    def save(database: Database, crawl: int, rows: Sequence["EntryRow"]) -> None:
        rows = list({row.id: row for row in rows}.values())
        fields = ("url", "feed", *_TEXTS)
        cells = [
            (key, site_of(item["url"]), feed_site, feed_id, first_seen, date, *(item[name] for name in fields))
            for key, feed_site, feed_id, item, first_seen, date, *_ in rows
        ]
        database.replace("entries", "id", f"site, feed_site, feed_id, first_seen, date, {', '.join(fields)}", cells)
        versions = [(crawl, row.id, row.feed_site, compact_json(row.version)) for row in rows]
        database.replace("memos", "crawl, id", "site, notes", versions)
        with_pages = database.query(
            "select id from entries where has_page_text and id in (?)", [row.id for row in rows]
        )
        pages = documents.with_ids(database, [key for (key,) in with_pages])
        with_text = [row for row in rows if row.text is not None]
        documents.update(database, [row._document(pages.get(row.id)) for row in with_text])
        for row in with_text:
            if row.id in pages and row.item["summary"] is None:  # it keeps the one that its page gave it
                database.query("update entries set summary = ? where id = ?", summary_of(pages[row.id].main), row.id)

    def _document(self, page: Document | None) -> Document:
        item, text = self.item, self.text or ""
        content = (page.main, page.rest, page.language) if page else (text, "", language_of(text))
        place = self.id, site_of(item["url"]), item["url"]
        return Document(*place, item["title"], *content, item["published"], item["feed_title"])


class Completion(EntryRow):
    """An entry that release 0.1.0 stored, with what that did not keep. It is no news."""


class EntryPage(NamedTuple):
    """The text of an entry's own page, which stands for that in its feed from now on."""

    id: int
    text: PageText
    summary: str | None

    @staticmethod
    def save(database: Database, crawl: int, rows: Sequence["EntryPage"]) -> None:
        stored = documents.with_ids(database, [row.id for row in rows])
        texts = [stored[key]._replace(**text._asdict()) for key, text, _ in rows if key in stored]
        documents.update(database, texts)
        for key, _, summary in rows:
            sql = "update entries set has_page_text = true, summary = coalesce(summary, ?) where id = ?"
            database.query(sql, summary, key)


class CompleteFeed(NamedTuple):
    """RFC 5005: what it no longer holds is no longer part of it."""

    feed_id: int
    entries: frozenset[int]

    @staticmethod
    def save(database: Database, crawl: int, rows: Sequence["CompleteFeed"]) -> None:
        for feed_id, kept in rows:
            stored = database.query("select id from entries where feed_id = ?", feed_id)
            dropped = [key for (key,) in stored if key not in kept]
            database.query("delete from entries where id in (?)", dropped)
            database.query("delete from memos where crawl = ? and id in (?)", crawl, dropped)
            documents.update(database, [], dropped)


def get(database: Database, keys: Collection[int]) -> dict[int, Stored]:
    return _stored(database, "id in (?)", list(keys))


def of_feed(database: Database, feed_id: int) -> dict[int, Stored]:
    return _stored(database, "feed_id = ?", feed_id)


def _stored(database: Database, condition: str, parameter: object) -> dict[int, Stored]:
    rows = database.query(f"select id, {', '.join(Stored._fields)} from entries where {condition}", parameter)
    return {row[0]: Stored._make(row[1:]) for row in rows}
