"""`export entries`: the entries of the feeds. With a limit they are the newest."""

from collections.abc import Iterator, Sequence

from squicrawl.store import planet
from squicrawl.store.database import Database
from squicrawl.store.exporting.base import Record, Selection


def fields(database: Database, selection: Selection) -> Sequence[str]:
    return planet.ENTRY_FIELDS


def records(database: Database, selection: Selection) -> Iterator[Record]:
    return planet.entries(database, selection.crawl, selection.since, selection.limit)
