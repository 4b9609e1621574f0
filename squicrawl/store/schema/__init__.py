"""The tables of each stored format, as SQL files in the folder `versionN`.

New databases are made from the newest folder, and a change to it needs a part in that version's step in migrations/.
The folder of a format that was released never changes, because its step builds tables from it.
"""

import re
from importlib import resources
from typing import NamedTuple

from squicrawl.store.database import SqlDatabase

VERSION = 3
_CREATE = re.compile(r"(?m)^create (?:unique )?(?P<kind>table|index|view) (?P<name>\w+)(?: on (?P<table>\w+))?")


class Definition(NamedTuple):
    """One `create` statement of a schema."""

    kind: str  # table, index or view
    name: str
    table: str  # the one that an index is on, or else the name again
    sql: str


class Schema:
    """One format's tables, indexes and views, in the dialect of one database. Migrations create them through it."""

    def __init__(self, database: SqlDatabase, version: int = VERSION) -> None:
        self.database = database
        self.definitions = _read_definitions(database, version)

    def of_kind(self, kind: str) -> list[Definition]:
        return [definition for definition in self.definitions if definition.kind == kind]

    def indexes(self, table: str) -> list[Definition]:
        return [index for index in self.of_kind("index") if index.table == table]

    def create_all(self) -> None:
        self.create(*(table.name for table in self.of_kind("table")))
        self.create_views()

    def create(self, *tables: str) -> None:
        """Create these tables, each with its indexes."""
        for table in tables:
            self.create_named(table)
            self.create_indexes(table)

    def create_named(self, name: str) -> None:
        """Create one index, one view, or one table without its indexes."""
        by_name = {definition.name: definition for definition in self.definitions}
        self.database.query(by_name[name].sql)

    def create_indexes(self, table: str) -> None:
        for index in self.indexes(table):
            self.database.query(index.sql)

    def create_views(self) -> None:
        for view in self.of_kind("view"):
            self.database.query(view.sql)


def _read_definitions(database: SqlDatabase, version: int) -> list[Definition]:
    keys = {column: database.by_crawl(column) for column in ("id", "site", "site_number")}
    keys["url"] = database.by_crawl("site_number, id")
    folder = resources.files(__name__) / f"version{version}"
    definitions = []
    for file in sorted(folder.iterdir(), key=lambda file: file.name):
        if not file.name.endswith(".sql"):
            continue
        script = file.read_text("utf-8").format(by_crawl=keys, **database.dialect)
        for statement in re.split(r"(?m);$", script):
            if found := _CREATE.search(statement):
                table = found["table"] or found["name"]
                definitions.append(Definition(found["kind"], found["name"], table, statement[found.start() :]))
    return definitions
