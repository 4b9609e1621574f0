"""`export entries`: the entries of the feeds. With a limit they are the newest."""

from collections.abc import Iterable, Iterator, Sequence

from squicrawl.model.batching import batches
from squicrawl.model.text import timestamp
from squicrawl.store.crawl.ownership import of_crawl_sql
from squicrawl.store.database import Row, SqlDatabase
from squicrawl.store.exporting.base import Record, Selection
from squicrawl.store.feeds import entries

_FIELDS = ("url", "feed", "title", "published", "feed_title", "author", "summary", "content", "enclosure", "updated")
_COLUMNS = "id, feed_id, url, feed, title, published, author, summary, enclosure, updated"


def fields(database: SqlDatabase, selection: Selection) -> Sequence[str]:
    return _FIELDS


def records(database: SqlDatabase, selection: Selection) -> Iterator[Record]:
    sql = f"""
        select feed_id, coalesce(name, title) from feeds where {of_crawl_sql(selection.crawl)}
        order by is_listed, crawl"""
    feed_titles: dict[int, str | None] = dict(database.query(sql))
    for batch in batches(_rows(database, selection)):
        contents = entries.contents(database, [row[0] for row in batch])
        for row in batch:
            record = dict(zip(_COLUMNS.split(", "), row, strict=True))
            record["feed_title"] = feed_titles.get(record["feed_id"])
            record["content"] = contents.get(record["id"])
            yield {name: record[name] for name in _FIELDS}


def _rows(database: SqlDatabase, selection: Selection) -> Iterable[Row]:
    """`since` is held against an entry's date, or where that is unknown, against when it was first seen."""
    source = "entries where true"
    if selection.crawl is not None:
        source += f" and feed_id in (select feed_id from feeds where {of_crawl_sql(selection.crawl)})"
    if selection.since is not None:
        source += f" and coalesce(nullif(date, ''), first_seen) >= '{timestamp(selection.since)}'"
    if selection.limit is None:
        return database.scan(_COLUMNS, source, "id")
    return database.query(f"select {_COLUMNS} from {source} order by date desc, id limit ?", selection.limit)
