"""The tables of today's format. A change to them needs a step in migrations/."""

import re
from collections.abc import Iterator
from importlib import resources

from squicrawl.store.database import Database


def statements(database: Database) -> Iterator[tuple[str, str]]:
    """Each statement, with the table or view that it is about. Views come last."""
    keys = {column: database.by_crawl(column) for column in ("id", "site")}
    files = (file for file in resources.files(__name__).iterdir() if file.name.endswith(".sql"))
    for file in sorted(files, key=lambda file: (file.name == "views.sql", file.name)):
        for sql in re.split(r"(?m);$", file.read_text("utf-8").format(by_crawl=keys, **database.dialect)):
            if about := re.search(r"(?m)^create (?:(?:unique )?index \w+ on|table|view) (\w+)", sql):
                yield about[1], sql[about.start() :]


def create(database: Database, *tables: str, with_indexes: bool = True) -> None:
    """These tables, or all."""
    for table, sql in statements(database):
        if (table in tables or not tables) and (with_indexes or not is_index(sql)):
            database.query(sql)


def is_index(sql: str) -> bool:
    return sql.startswith(("create index", "create unique index"))
