"""The table `feed_parts`: which of a crawl's URLs are older pages of feeds, and sitemaps that another document named.

The `feeds` spider notes them, so that `store/feeds/feed_troubles.py` can tell of those that could not be read.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from squicrawl.model.batching import batches
from squicrawl.model.feeds import PartKind
from squicrawl.model.records import UrlRecord
from squicrawl.store.crawl import urls
from squicrawl.store.database import SqlDatabase


class FeedPart(NamedTuple):
    """One such URL, staged for the commit."""

    id: int
    site: int
    subscription: int
    kind: PartKind

    @staticmethod
    def save(database: SqlDatabase, crawl: int, rows: Sequence["FeedPart"]) -> None:
        cells = {part.id: (crawl, part.id, part.site, part.subscription, part.kind.value) for part in rows}
        database.put("feed_parts", "crawl, id, site, subscription, kind", list(cells.values()))


def with_records(database: SqlDatabase, crawl: int) -> Iterator[tuple[FeedPart, UrlRecord]]:
    """Each part, with what the frontier knows of its URL."""
    rows = database.scan("id, site, subscription, kind", "feed_parts where crawl = ?", "id", crawl)
    parts = (FeedPart(key, site, subscription, PartKind(kind)) for key, site, subscription, kind in rows)
    for batch in batches(parts):
        records = urls.read(database, crawl, [(part.site, part.id) for part in batch])
        yield from ((part, records[part.id]) for part in batch if part.id in records)
