"""The whole database as streams of records, for `export`."""

from collections.abc import Iterator
from typing import Any

from squicrawl.model.text import timestamp
from squicrawl.store.database import Database

_ROOT = "(select root from sites where id = {})"
_PAGE_COUNT = "(select count(*) from pages where site = sites.id and indexed = true)"
# name: (each field with its SQL, what follows `from`, the key to page by if not the frontier's)
_TABLES = {
    "pages": (
        {"url": "url", "root": _ROOT.format("pages.site")}
        | {name: name for name in ("indexed", "status", "title", "depth", "found_on", "fetched_at", "error")},
        "pages where true",
        "id",
    ),
    "urls": (
        {name: name for name in ("url", "root", "indexed", "queued", "reason", "depth")},
        "urls where true",
        None,
    ),
    "sites": (
        {
            "root": "root",
            "title": "title",
            "pages": _PAGE_COUNT,
            "inbound": "inbound",
            "first_seen": "first_seen",
            "feed": "feed",
        },
        "sites where true",
        "id",
    ),
    "links": (
        {"source": _ROOT.format("source"), "target": _ROOT.format("target")},
        "links where true",
        "source, target",
    ),
    "entries": ({name: name for name in ("url", "feed", "title", "published")}, "entries where true", "id"),
}
NAMES = tuple(_TABLES)


def fields_of(name: str) -> list[str]:
    return list(_TABLES[name][0])


def records(database: Database, name: str) -> Iterator[dict[str, Any]]:
    fields, source, key = _TABLES[name]
    flags = [field for field in fields if field in ("indexed", "queued")]
    columns = ", ".join(f"{sql} as out_{field}" for field, sql in fields.items())
    for row in database.scan(columns, source, key or database.by_crawl("id")):
        record = dict(zip(fields, row, strict=True))
        for flag in flags:
            record[flag] = bool(record[flag])
        if name == "sites":
            record["first_seen"] = timestamp(record["first_seen"])
        yield record


def most_linked(database: Database, most: int, offset: int = 0) -> list[dict[str, Any]]:
    page = "select id from sites order by inbound desc, id limit ? offset ?"
    columns = f"id, root, title, inbound, {_PAGE_COUNT}, feed"
    sql = f"select {columns} from sites where id in ({page}) order by inbound desc, id"
    names = ("id", "root", "title", "inbound", "pages", "feed")
    return [dict(zip(names, row, strict=True)) for row in database.query(sql, most, offset)]
