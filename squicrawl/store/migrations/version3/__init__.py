"""The step from format 2, which release 0.2.0 wrote. Each module upgrades the tables of one subject."""

from collections.abc import Callable

from squicrawl.store.database import SqlDatabase
from squicrawl.store.migrations.version3 import blocks, descriptions, documents, feeds, members, nearness, pages
from squicrawl.store.schema import Schema

# In the order in which they run.
_PARTS: list[Callable[[SqlDatabase, Schema], None]] = [
    documents.migrate,
    descriptions.migrate,
    feeds.migrate,
    members.migrate,
    nearness.migrate,
    blocks.migrate,
    pages.migrate,
]


def migrate(database: SqlDatabase, schema: Schema) -> None:
    database.query("drop view urls")
    for part in _PARTS:
        part(database, schema)
    schema.create_views()
