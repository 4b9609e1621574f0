"""From version 1, the format of release 0.1.0."""

from squicrawl.store.database import Database
from squicrawl.store.migrations.version2 import crawls, documents, feeds, sites
from squicrawl.store.schema import Schema


def migrate(database: Database, schema: Schema) -> None:
    database.query("drop view urls")
    for part in (documents, crawls, sites, feeds):
        part.migrate(database, schema)
    schema.create("nearness")
    schema.create_views()
