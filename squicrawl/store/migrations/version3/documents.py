"""Give `documents` the columns by which search tells lists and copies. A page fills them when it is next read."""

from squicrawl.store.database import SqlDatabase
from squicrawl.store.schema import Schema


def migrate(database: SqlDatabase, schema: Schema) -> None:
    for column in ("canonical text", "is_list boolean not null default false", "first_seen text"):
        database.query(f"alter table documents add column {column}")
