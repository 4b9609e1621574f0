"""Feeds and their entries."""

from squicrawl.store.database import Database


def migrate(database: Database) -> None:
    pass
