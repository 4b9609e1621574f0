"""What the steps share: giving a table its new shape, in bounded memory and with progress shown."""

from collections.abc import Iterator, Mapping

from squicrawl.model.progress import progress
from squicrawl.store.database import HIGHEST_ID, LOWEST_ID
from squicrawl.store.schema import Schema

_PARTS = 64


def rebuild(schema: Schema, table: str, columns: Mapping[str, str], hashed: str | None = None) -> None:
    """Give a table the shape and the indexes that it has in `schema`.

    `columns` gives each new column as SQL on the old row, which is called `old`. Columns that it leaves out get their
    defaults. A large table names a column of hashes as `hashed`, and is copied in ranges of it.
    """
    database = schema.database
    # The new rows can take the room of the old indexes.
    for index in schema.indexes(table):
        database.query(f"drop index if exists {index.name}")
    database.query(f"alter table {table} rename to old_{table}")
    schema.create_named(table)
    copy = f"insert into {table} ({', '.join(columns)}) select {', '.join(columns.values())} from old_{table} as old"
    if hashed:
        # Naming every crawl lets SQLite use a key that begins with the crawl.
        of_a_crawl = "old.crawl in (select id from crawls) and" if "crawl" in columns else ""
        for bounds in id_ranges(f"Upgrading {table}"):
            database.query(f"{copy} where {of_a_crawl} old.{hashed} between ? and ?", *bounds)
    else:
        database.query(copy)
    database.query(f"drop table old_{table}")
    schema.create_indexes(table)


def id_ranges(label: str) -> Iterator[tuple[int, int]]:
    """Hashes are spread evenly, so equal ranges of them are equal parts of the work."""
    width = (HIGHEST_ID - LOWEST_ID + 1) // _PARTS
    for part in progress(range(_PARTS), label, _PARTS):
        yield LOWEST_ID + part * width, LOWEST_ID + (part + 1) * width - 1


def kept(columns: str) -> dict[str, str]:
    """For `rebuild`: the columns, named between commas, that keep their names and values."""
    return {column: f"old.{column}" for column in columns.split(", ")}


def mapped(column: str, codes: Mapping[str, int], otherwise: object = "null") -> str:
    """SQL that turns a column of words into their codes."""
    cases = " ".join(f"when {_quoted(word)} then {code}" for word, code in codes.items())
    return f"case {column} {cases} else {otherwise} end"


def _quoted(text: str) -> str:
    escaped = text.replace("'", "''")
    return f"'{escaped}'"
