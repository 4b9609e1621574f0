"""Give a table its new shape, in bounded memory and with progress shown."""

import re
from collections.abc import Iterator, Mapping

from squicrawl.model.progress import progress
from squicrawl.store import schema
from squicrawl.store.database import HIGHEST_ID, LOWEST_ID, Database

_PARTS = 64


def rebuild(database: Database, table: str, columns: Mapping[str, str], hashed: str | None = None) -> None:
    """`columns` gives each new column as SQL on the old row, `old`. A large table is copied in ranges of `hashed`."""
    indexes = [sql for about, sql in schema.statements(database) if about == table and schema.is_index(sql)]
    for sql in indexes:
        database.query("drop index if exists {}".format(*re.findall(r"index (\w+) on", sql)))
    database.query(f"alter table {table} rename to old_{table}")
    schema.create(database, table, with_indexes=False)
    copy = f"insert into {table} ({', '.join(columns)}) select {', '.join(columns.values())} from old_{table} as old"
    if hashed:
        of_a_crawl = "crawl in (select id from crawls) and" if "crawl" in columns else ""
        for bounds in id_ranges(f"Upgrading {table}"):
            database.query(f"{copy} where {of_a_crawl} old.{hashed} between ? and ?", *bounds)
    else:
        database.query(copy)
    database.query(f"drop table old_{table}")
    for sql in indexes:
        database.query(sql)


def id_ranges(label: str) -> Iterator[tuple[int, int]]:
    """Hashes are spread evenly, so equal ranges of them are equal parts of the work."""
    width = (HIGHEST_ID - LOWEST_ID + 1) // _PARTS
    for part in progress(range(_PARTS), label, _PARTS):
        yield LOWEST_ID + part * width, LOWEST_ID + (part + 1) * width - 1


def kept(columns: str) -> dict[str, str]:
    return {column: f"old.{column}" for column in columns.split(", ")}


def mapped(column: str, codes: Mapping[str, int], otherwise: object = "null") -> str:
    """SQL that turns a column of words into their codes."""
    cases = " ".join("when '{}' then {}".format(word.replace("'", "''"), code) for word, code in codes.items())
    return f"case {column} {cases} else {otherwise} end"
