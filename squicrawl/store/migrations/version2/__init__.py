"""From version 1, the format of release 0.1.0."""

from squicrawl.store import schema
from squicrawl.store.database import Database
from squicrawl.store.migrations.version2 import crawls, documents, feeds, sites


def migrate(database: Database) -> None:
    database.query("drop view urls")
    for part in (documents, crawls, sites, feeds):
        part.migrate(database)
    schema.create(database, "nearness", "urls")
