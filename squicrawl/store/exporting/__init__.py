"""The database as streams of records, for the `export` command and the Python API.

To add an export, write a module with `fields` and `records`, and give it a line in `EXPORTS` and in docs/reference.md.
`pages.py` shows how to read a table with `--crawl` and `--since`. Test it in tests/commands/test_export.py.
tests/commands/test_copy.py fails if any export is empty, so its web may need one more page.
"""

from collections.abc import Iterator, Mapping
from itertools import islice

from squicrawl.store.database import SqlDatabase
from squicrawl.store.exporting import broken, entries, feeds, hits, links, pages, sites, text, urls
from squicrawl.store.exporting.base import EVERYTHING, Export, Record, Selection

__all__ = ["EXPORTS", "Record", "Selection", "fields_of", "records"]

EXPORTS: Mapping[str, Export] = {
    "pages": pages,
    "urls": urls,
    "sites": sites,
    "links": links,
    "text": text,
    "hits": hits,
    "broken": broken,
    "entries": entries,
    "feeds": feeds,
}


def fields_of(database: SqlDatabase, name: str, selection: Selection = EVERYTHING) -> list[str]:
    """The fields of the records that `records` gives, in order, as for the head of a CSV file."""
    return list(EXPORTS[name].fields(database, selection))


def records(database: SqlDatabase, name: str, selection: Selection = EVERYTHING) -> Iterator[Record]:
    return islice(EXPORTS[name].records(database, selection), selection.limit)
