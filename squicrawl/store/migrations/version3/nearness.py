"""Format 3 measures nearness by walks. A crawl's graph is kept, and its next run reviews the sites, nearest first."""

from squicrawl.store.database import SqlDatabase
from squicrawl.store.migrations.rebuilding import kept, rebuild
from squicrawl.store.schema import Schema

_KEPT = "crawl, site, is_seed, is_read, likeness, inbound, near_inbound, votes, vote, targets, sources, words"
_CHANGED = {
    "nearness": "coalesce((select nearness from sites where id = old.site and old.is_read), old.nearness)",
    "sent_nearness": "old.nearness",
    "turn": "1 - old.nearness",
    "either_way": "0",
    "along": "0",
}


def migrate(database: SqlDatabase, schema: Schema) -> None:
    rebuild(schema, "nearness", kept(_KEPT) | _CHANGED, hashed="site")
    schema.create("nearness_reviews")
