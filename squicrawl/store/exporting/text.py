"""`export text`: the main text of each stored page and entry, once for each site. `since` keeps those stored since."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from squicrawl.model.batching import batches
from squicrawl.model.documents import Document
from squicrawl.model.urls import root_at
from squicrawl.policy import copies
from squicrawl.store.database import SqlDatabase
from squicrawl.store.exporting.base import Record, Selection, not_before
from squicrawl.store.exporting.pages import requested_pages
from squicrawl.store.feeds import feeds
from squicrawl.store.shared import documents
from squicrawl.store.shared.documents import StoredDocument

_MAX_COMPARED = 20  # earlier documents with a key in common, and copies among which the original is chosen
_READ_AT_ONCE = 100


def fields(database: SqlDatabase, selection: Selection) -> Sequence[str]:
    return "url", "root", "title", "language", "text", "published"


def records(database: SqlDatabase, selection: Selection) -> Iterator[Record]:
    """Copies are sought one site at a time, so that only one site's keys are in memory."""
    for numbers in _numbers_by_site(database, selection):
        for document in _distinct(database, numbers):
            yield {
                "url": document.url,
                "root": root_at(document.url),
                "title": document.title,
                "language": document.language,
                "text": document.main,
                "published": document.published,
            }


def _numbers_by_site(database: SqlDatabase, selection: Selection) -> Iterable[Sequence[int]]:
    recent = f"documents where {not_before('stored_at', selection.since)}"
    if selection.crawl is None:
        rows = database.scan("site, number", recent, "number")
    else:
        page_ids = (key for key, *_ in requested_pages(database, selection.crawl))
        ids = chain(page_ids, feeds.entry_ids(database, selection.crawl))
        sql = f"select site, number from {recent} and id in (?)"
        rows = (row for batch in batches(ids) for row in database.query(sql, batch))
    by_site: defaultdict[int, array[int]] = defaultdict(lambda: array("q"))
    for site, number in rows:
        by_site[site].append(number)
    return by_site.values()


def _distinct(database: SqlDatabase, numbers: Sequence[int]) -> Iterator[Document]:
    """The original of each set of copies among one site's documents, with its entry's date if it states none."""
    groups = _group_copies(database, numbers) if len(numbers) > 1 else [list(numbers)]
    for batch in batches((group[:_MAX_COMPARED] for group in groups), _READ_AT_ONCE):
        stored = {row.number: row for row in _read(database, chain.from_iterable(batch))}
        for group in batch:
            rows = [stored[number] for number in group if number in stored]  # a crawl may have replaced the others
            found = [row.document for row in sorted(rows, key=lambda row: (row.first_seen, row.number))]
            if found:
                original = copies.original_among(found)
                dates = (copy.published for copy in (original, *found) if copy.published)
                yield original._replace(published=next(dates, None))


def _group_copies(database: SqlDatabase, numbers: Sequence[int]) -> list[list[int]]:
    """The numbers of each set of copies. No text is kept in memory, so those that share an address are read again."""
    groups: list[list[int]] = []
    group_of: dict[int, list[int]] = {}
    by_text: dict[str, int] = {}
    by_address: defaultdict[str, list[int]] = defaultdict(list)
    for number, _, document in _read(database, numbers):
        text_keys = [*copies.text_keys(document), *copies.main_text_keys(document)]
        address_keys = copies.address_keys(document)
        suspects = _read(database, {other for key in address_keys for other in by_address[key][:_MAX_COMPARED]})
        earlier = [by_text[key] for key in text_keys if key in by_text]
        earlier += (other.number for other in suspects if copies.are_copies(document, other.document))
        group = group_of[earlier[0]] if earlier else []
        if not earlier:
            groups.append(group)
        # A page may join two sets that had nothing in common, as its entry and a copy of its text.
        for joined in (group_of[other] for other in earlier[1:]):
            if joined is not group:
                group_of |= dict.fromkeys(joined, group)
                group += joined
                joined.clear()
        group.append(number)
        group_of[number] = group
        by_text |= dict.fromkeys(text_keys, number)
        for key in address_keys:
            by_address[key].append(number)
    return groups


def _read(database: SqlDatabase, numbers: Iterable[int]) -> Iterator[StoredDocument]:
    for batch in batches(numbers, _READ_AT_ONCE):
        yield from documents.with_numbers(database, batch)
