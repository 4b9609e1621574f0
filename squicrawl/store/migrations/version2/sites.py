"""Sites gain a record."""

from squicrawl.store.database import Database
from squicrawl.store.migrations.rebuilding import kept, rebuild


def migrate(database: Database) -> None:
    rebuild(database, "sites", kept("id, root, first_seen, inbound, title, feed, ready_at, delay, owner"), "id")
