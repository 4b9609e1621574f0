"""`export text`: the main text of each stored page and entry. `since` keeps those stored since."""

from collections.abc import Iterator, Sequence
from itertools import chain

from squicrawl.model.batching import batches
from squicrawl.model.urls import root_at
from squicrawl.store import documents, feeds
from squicrawl.store.database import Database, Row
from squicrawl.store.exporting.base import Record, Selection, not_before
from squicrawl.store.exporting.pages import requested_pages


def fields(database: Database, selection: Selection) -> Sequence[str]:
    return "url", "root", "title", "language", "text"


def records(database: Database, selection: Selection) -> Iterator[Record]:
    for url, title, language, packed in _documents(database, selection):
        text = documents.unpack(packed)[0]
        yield {"url": url, "root": root_at(url), "title": title, "language": language, "text": text}


def _documents(database: Database, selection: Selection) -> Iterator[Row]:
    columns = "url, title, language, text"
    recent = f"documents where {not_before('stored_at', selection.since)}"
    if selection.crawl is None:
        yield from database.scan(columns, recent, "number")
        return
    page_ids = (key for key, *_ in requested_pages(database, selection.crawl))
    for batch in batches(chain(page_ids, feeds.entry_ids(database, selection.crawl))):
        yield from database.query(f"select {columns} from {recent} and id in (?)", batch)
