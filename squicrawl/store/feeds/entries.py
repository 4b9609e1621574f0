"""The entries of feeds, as the `feeds` spider reads and writes them. `store/feeds/planet.py` reads them for exports.

All crawls share an entry's row and its HTML. Each crawl notes for itself which version it last yielded.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from squicrawl.extract.feed import Entry
from squicrawl.extract.feed.fields import summary_of
from squicrawl.extract.feed.safe_html import safe_html
from squicrawl.extract.language import language_of
from squicrawl.model.documents import Document
from squicrawl.model.entries import EntryVersion, StoredEntry
from squicrawl.model.pages import PageText
from squicrawl.model.urls import site_of
from squicrawl.model.zstd import zstd
from squicrawl.store.database import Row, SqlDatabase
from squicrawl.store.shared import documents

_ITEM_COLUMNS = ("url", "feed", "title", "published", "updated", "author", "summary", "enclosure")
_OTHER_COLUMNS = ("site", "feed_site", "feed_id", "first_seen", "date", "digest", "authors", "enclosure_type")
_FIELDS_PIPELINES_MAY_CHANGE = ("title", "published", "updated", "author", "summary", "enclosure", "content")


class EntryRow(NamedTuple):
    """A new or changed entry, staged for the commit."""

    id: int
    feed_site: int
    feed_id: int
    entry: Entry  # as its feed gave it
    item: Mapping[str, Any]  # as the pipelines have left it
    first_seen: str
    date: str
    digest: int
    version: EntryVersion
    text: str | None  # None for a crawl that keeps no text, which leaves the stored text and HTML as they are
    is_hidden: bool  # its feed says `noindex`, so any stored text and HTML go

    def revised(self, fields: Mapping[str, Any]) -> "EntryRow":
        item = {**self.item, **{name: fields[name] for name in _FIELDS_PIPELINES_MAY_CHANGE if name in fields}}
        # What is stored is published as it is, so a pipeline's HTML is cleaned as a blog's is.
        if item["content"] and item["content"] != self.item["content"]:
            item["content"] = safe_html(item["content"], item["url"], item["url"])
        return self._replace(item=item)

    @staticmethod
    def save(database: SqlDatabase, crawl: int, rows: Sequence["EntryRow"]) -> None:
        rows = list({row.id: row for row in rows}.values())
        columns = ", ".join((*_ITEM_COLUMNS, *_OTHER_COLUMNS))
        database.replace("entries", "id", columns, [row._cells() for row in rows])
        versions = [(row.id, crawl, *row.version) for row in rows]
        database.replace("seen_entries", "id, crawl", "digest, updated", versions)
        _save_contents(database, rows)
        _save_documents(database, rows)

    def _cells(self) -> Row:
        authors = self.entry.authors
        enclosure = self.entry.enclosure
        has_own_authors = len(authors) > 1 and self.item["author"] == self.entry.author
        return (
            self.id,
            *(self.item[name] for name in _ITEM_COLUMNS),
            site_of(self.item["url"]),
            self.feed_site,
            self.feed_id,
            self.first_seen,
            self.date,
            self.digest,
            "\n".join(authors) if has_own_authors else None,
            enclosure.type if enclosure and enclosure.url == self.item["enclosure"] else None,
        )

    def _document(self, page: Document | None) -> Document:
        """`page` is its stored document, if that holds the text of the entry's own page."""
        text = self.text or ""
        return Document(
            id=self.id,
            site=site_of(self.item["url"]),
            url=self.item["url"],
            title=self.item["title"],
            main=page.main if page else text,
            rest=page.rest if page else "",
            language=page.language if page else language_of(text),
            published=self.item["published"],
            feed_title=self.item["feed_title"],
        )


class EntryBackfill(EntryRow):
    """Adds the fields that an earlier release did not keep to an entry that it stored. It is not yielded as new."""


def _save_contents(database: SqlDatabase, rows: Sequence[EntryRow]) -> None:
    contents = {row.id: row.item["content"] for row in rows if row.text is not None or row.is_hidden}
    packed = [(key, zstd.compress(content.encode())) for key, content in contents.items() if content]
    database.replace("entry_contents", "id", "html", packed)
    if emptied := [key for key, content in contents.items() if not content]:
        database.query("delete from entry_contents where id in (?)", emptied)


def _save_documents(database: SqlDatabase, rows: Sequence[EntryRow]) -> None:
    with_text = [row for row in rows if row.text is not None]
    sql = "select id from entries where has_page_text and id in (?)"
    with_pages = [key for (key,) in database.query(sql, [row.id for row in with_text])]
    pages = documents.with_ids(database, with_pages)
    hidden = [row.id for row in rows if row.is_hidden]
    documents.update(database, [row._document(pages.get(row.id)) for row in with_text], hidden)
    for key, page in pages.items():
        _use_page_summary(database, key, page.main)


def _use_page_summary(database: SqlDatabase, key: int, page_text: str) -> None:
    """An entry whose feed gives no summary takes the start of its page."""
    sql = "update entries set has_page_text = true, summary = coalesce(summary, ?) where id = ?"
    database.query(sql, summary_of(page_text), key)


class EntryPage(NamedTuple):
    """The text of an entry's own page, which search uses from now on in place of the text in its feed."""

    id: int
    text: PageText

    @staticmethod
    def save(database: SqlDatabase, crawl: int, rows: Sequence["EntryPage"]) -> None:
        stored = documents.with_ids(database, [row.id for row in rows])
        revised = [
            stored[key]._replace(main=text.main, rest=text.rest, language=text.language)
            for key, text in rows
            if key in stored
        ]
        documents.update(database, revised)
        for key, text in rows:
            _use_page_summary(database, key, text.main)


class DeletedEntries(NamedTuple):
    """Entries that their blog has deleted, staged for the commit."""

    ids: Collection[int]

    @staticmethod
    def save(database: SqlDatabase, crawl: int, rows: Sequence["DeletedEntries"]) -> None:
        keys = [key for row in rows for key in row.ids]
        remove(database, keys)
        documents.update(database, [], keys)


def remove(database: SqlDatabase, keys: list[int]) -> None:
    """Remove these entries, with their HTML and versions. Their documents are left to the caller."""
    for table in ("entries", "entry_contents", "seen_entries"):
        database.query(f"delete from {table} where id in (?)", keys)


def get(database: SqlDatabase, keys: Collection[int]) -> dict[int, StoredEntry]:
    return _stored(database, "id in (?)", list(keys))


def of_feed(database: SqlDatabase, feed_id: int) -> dict[int, StoredEntry]:
    return _stored(database, "feed_id = ?", feed_id)


def _stored(database: SqlDatabase, condition: str, parameter: object) -> dict[int, StoredEntry]:
    rows = database.query(f"select id, {', '.join(StoredEntry._fields)} from entries where {condition}", parameter)
    return {row[0]: StoredEntry._make(row[1:]) for row in rows}


def seen_versions(database: SqlDatabase, crawl: int, keys: Collection[int]) -> dict[int, EntryVersion]:
    """The version of each of these entries that a crawl last yielded."""
    sql = "select id, digest, updated from seen_entries where crawl = ? and id in (?)"
    return {key: EntryVersion(digest, updated) for key, digest, updated in database.query(sql, crawl, list(keys))}


def contents(database: SqlDatabase, keys: Collection[int]) -> dict[int, str]:
    """The safe HTML of those of these entries that have any."""
    rows = database.query("select id, html from entry_contents where id in (?)", list(keys))
    return {key: zstd.decompress(packed).decode() for key, packed in rows}
