"""Format 3 measures nearness by walks. A crawl's graph is kept, and its next run reviews the sites, nearest first."""

from squicrawl.store.database import Database
from squicrawl.store.migrations.rebuilding import kept, rebuild
from squicrawl.store.schema import Schema

_KEPT = "crawl, site, is_seed, is_read, likeness, inbound, near_inbound, votes, vote, nearness, targets, sources, words"


def migrate(database: Database, schema: Schema) -> None:
    added = {"turn": "1 - old.nearness", "sent_nearness": "old.nearness", "either_way": "0", "along": "0"}
    rebuild(schema, "nearness", kept(_KEPT) | added, hashed="site")
    schema.create("nearness_reviews")
