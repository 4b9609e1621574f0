"""The table `pages`: one record of each page for all crawls. Only this module writes it.

It also keeps the page's text in `documents` in step with the record.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence

from msgspec import Struct
from msgspec.structs import astuple

from squicrawl.model.batching import batches
from squicrawl.model.documents import Document
from squicrawl.model.outcome import Outcome
from squicrawl.model.pages import PageRecord
from squicrawl.policy import pages as policy
from squicrawl.store import keys
from squicrawl.store.database import Row, SqlDatabase
from squicrawl.store.keys import Key
from squicrawl.store.packing import pack_links, unpack_links
from squicrawl.store.shared import documents

_COLUMNS = ", ".join(PageRecord.__struct_fields__)
_LINKS = PageRecord.__struct_fields__.index("links")  # the one cell that is packed


class PageChange(Struct, frozen=True, gc=False):
    """A record before and after a request. What is derived from the records is brought up to date with these."""

    before: PageRecord
    after: PageRecord


def read(database: SqlDatabase, wanted: Collection[Key]) -> dict[int, PageRecord]:
    return {row[0]: _record(row) for row in keys.select(database, "pages", _COLUMNS, wanted)}


def of_site(database: SqlDatabase, site: int) -> Iterator[PageRecord]:
    return map(_record, database.scan(_COLUMNS, f"pages where site_number = {keys.number_of()}", "id", site))


def save(database: SqlDatabase, crawl: int, outcomes: Sequence[Outcome], now: int) -> dict[int, PageChange]:
    """Revise the records by these outcomes. Returns each change, by the id of its URL in the frontier."""
    relevant = [outcome for outcome in outcomes if outcome.is_page or outcome.reason in policy.REFUSED_BY_SITE]
    blanks = [policy.blank_record(outcome, crawl) for outcome in relevant]
    records = read(database, [(blank.site, blank.id) for blank in blanks])
    changes: dict[int, PageChange] = {}
    texts: dict[int, Document] = {}
    for outcome, blank in zip(relevant, blanks, strict=True):
        if blank.id not in records and not outcome.item:  # only the item pipeline adds a page
            continue
        before = records.get(blank.id, blank)
        page = policy.revised(before, outcome, now)
        records[blank.id] = page
        changes[outcome.record.id] = PageChange(before, page)
        if outcome.item and outcome.content and (text := outcome.content.text):
            texts[page.id] = Document(page.id, page.site, page.url, page.title, **text._asdict())
    write(database, changes.values(), texts.values())
    keys.delete(database, "pages", _superseded(database, crawl, relevant, changes))
    return changes


def write(database: SqlDatabase, changes: Collection[PageChange], texts: Iterable[Document] = ()) -> None:
    """Store revised records, with any new texts. Of several changes to one record, the last counts."""
    records = {change.after.id: change.after for change in changes}
    numbers = keys.site_numbers(database, (page.site for page in records.values()))
    rows = sorted((numbers[page.site], *_row(page)) for page in records.values())
    database.replace("pages", "site_number, id", _COLUMNS.removeprefix("id, "), rows)
    kept = [text for text in texts if records[text.id].may_keep_text]
    had_text = [change.before.id for change in changes if change.before.may_keep_text]
    withdrawn = [key for key in had_text if not records[key].may_keep_text]
    documents.update(database, kept, withdrawn)


def remove(database: SqlDatabase, removed: Collection[Key]) -> None:
    """Remove these records and their texts, for `block` and `drop`."""
    for batch in batches(removed):
        keys.delete(database, "pages", batch)
        documents.update(database, [], [key for _, key in batch])


def _superseded(
    database: SqlDatabase, crawl: int, outcomes: Sequence[Outcome], changes: dict[int, PageChange]
) -> list[Key]:
    """The separate records that these URLs had, private or of a redirect, and that their latest responses replace."""
    candidates = []
    for url in (outcome.record for outcome in outcomes):
        if url.was_fetched and url.id in changes:
            page = changes[url.id].after
            own_ids = [] if page.is_private else [policy.private_id(url, crawl), policy.twin_redirect_id(url)]
            candidates += [(url.site, key) for key in own_ids if key != page.id]
    return keys.select(database, "pages", "site, id", candidates)


def _row(page: PageRecord) -> Row:
    cells = astuple(page)
    return *cells[:_LINKS], pack_links(page.links), *cells[_LINKS + 1 :]


def _record(row: Row) -> PageRecord:
    cells: Row = *row[:_LINKS], unpack_links(row[_LINKS]), *row[_LINKS + 1 :]
    return PageRecord(*cells)
