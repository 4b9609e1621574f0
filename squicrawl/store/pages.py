"""The table `pages`: the url/indexed records that the item pipeline stages, with their text and a hunt's hits."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from squicrawl.extract.html import PageText
from squicrawl.model.plan import DAY
from squicrawl.model.text import printable
from squicrawl.model.urls import id_within
from squicrawl.store import documents
from squicrawl.store.database import Database
from squicrawl.store.documents import Document

KEEP_FAILING_FOR = 30 * DAY  # one bad day must not empty the index
NOT_MODIFIED = 304
_GONE = frozenset((301, 308, 404, 410))
# The fields of an item that have a column, with the types that it takes.
PAGE_COLUMNS: dict[str, tuple[type, ...]] = {
    "indexed": (bool,),
    "status": (int, type(None)),
    "title": (str, type(None)),
    "depth": (int,),
    "found_on": (str, type(None)),
    "fetched_at": (str,),
    "error": (str, type(None)),
}
_DERIVED = frozenset(("url", "root"))
_OF_A_HUNT = frozenset(("keywords", "summary"))


class PageRow(NamedTuple):
    key: int  # of its URL in the frontier
    site: int
    item: Mapping[str, Any]
    text: PageText | None = None
    hides_text: bool = False
    extra: str | None = None

    def revised(self, fields: Mapping[str, Any]) -> "PageRow":
        """As the pipelines left its item. The URL is the row's key, so it stays, and so does a field they removed."""
        if fields == self.item:
            return self
        item, extra = dict(self.item), {}
        for name, value in fields.items():
            if type(value) in PAGE_COLUMNS.get(name, ()) or (name in _OF_A_HUNT and name in item):
                item[name] = printable(value) if isinstance(value, str) else value
            elif name not in _DERIVED:
                extra[str(name)] = value
        return self._replace(item=item, extra=json.dumps(extra, default=str, skipkeys=True) if extra else None)

    @staticmethod
    def save(database: Database, crawl: int, rows: Sequence["PageRow"]) -> None:
        by_id = {id_within(row.site, row.item["url"]): row for row in rows}
        now = int(database.now())
        failing = [key for key, row in by_id.items() if not row.item["indexed"]]
        sql = "select id, failing_since from pages where id in (?) and failing_since is not null"
        since = dict.fromkeys(failing, now) | dict(database.query(sql, failing) if failing else ())
        cells = [
            (key, row.site, row.item["url"], *_cells(row.item), since.get(key), row.extra) for key, row in by_id.items()
        ]
        database.replace("pages", "id", f"site, url, {', '.join(PAGE_COLUMNS)}, failing_since, extra", cells)
        texts = [
            Document(key, row.site, row.item["url"], row.item["title"], **row.text._asdict())
            for key, row in by_id.items()
            if row.text
        ]
        gone = {
            key
            for key, row in by_id.items()
            if row.hides_text or row.item["status"] in _GONE or now - since.get(key, now) > KEEP_FAILING_FOR
        }
        documents.update(database, texts, gone)
        for row in rows:
            if "keywords" in row.item:
                save_hits(database, crawl, row.key, row.site, row.item)


def _cells(item: Mapping[str, Any]) -> list[Any]:
    """A 304 keeps the status that it stands for."""
    item = {**item, "status": 200} if item["status"] == NOT_MODIFIED else item
    return [item[name] for name in PAGE_COLUMNS]


def save_hits(database: Database, crawl: int, key: int, site: int, item: Mapping[str, Any]) -> None:
    database.query("delete from hits where crawl = ? and id = ?", crawl, key)
    counts = item["keywords"].items()
    rows = [(crawl, key, keyword, site, item["url"], count, item["summary"]) for keyword, count in counts if count]
    database.put("hits", "crawl, id, keyword, site, url, count, summary", rows)
