"""Give polls, parts and the versions of entries their own tables, and entries what a planet of whole posts needs.

Each feed forgets its validators, so that its next poll is answered in full and brings its entries' HTML.
"""

import json

from squicrawl.model.batching import batches
from squicrawl.store.database import SqlDatabase
from squicrawl.store.migrations.rebuilding import kept, rebuild
from squicrawl.store.schema import Schema

_NEW_ENTRY_COLUMNS = ("updated text", "authors text", "enclosure text", "enclosure_type text", "digest bigint")
_KEPT_OF_FEEDS = (
    "crawl, id, url, kind, is_seed, is_listed, is_retired, members, address, feed_id, read_from, title, home, "
    "is_history_whole"
)
_SITE = 5  # the kind of a listed URL that is a sitemap, or leads to one
# The kinds of part
_OLDER_PAGE = 0
_SITEMAP = 1
_SITEMAP_FOR_FEED = 2


def migrate(database: SqlDatabase, schema: Schema) -> None:
    for column in _NEW_ENTRY_COLUMNS:
        database.query(f"alter table entries add column {column}")
    schema.create("polls", "feed_parts", "entry_contents", "seen_entries")
    for (crawl,) in database.query("select distinct crawl from feeds"):
        _move_versions(database, crawl)
        _note_parts(database, crawl)
        _forget_validators(database, crawl)
    state = "awaited, error, failing_since, retry_at, reported_at"
    database.query(f"insert into polls (crawl, id, url_id, {state}) select crawl, id, polled, {state} from feeds")
    rebuild(schema, "feeds", kept(_KEPT_OF_FEEDS))


def _note_parts(database: SqlDatabase, crawl: int) -> None:
    for batch in batches(database.scan("id, site, notes", "frontier where crawl = ?", "id", crawl)):
        parts = []
        for key, site, notes in batch:
            own = json.loads(notes or "{}").get("own", {})
            kinds = {"older": _OLDER_PAGE, "sitemap": _SITEMAP_FOR_FEED if "site" in own else _SITEMAP}
            if own.get("role") in kinds and "source" in own:
                parts.append((crawl, key, site, own["source"], kinds[own["role"]]))
        database.put("feed_parts", "crawl, id, site, subscription, kind", parts)


def _move_versions(database: SqlDatabase, crawl: int) -> None:
    """The old digests were made in another way, so only `updated` is kept."""
    of_entries = "memos where crawl = ? and exists (select 1 from entries where entries.id = memos.id)"
    for batch in batches(database.scan("id, notes", of_entries, "id", crawl)):
        versions = [(key, crawl, json.loads(notes or "{}").get("updated") or "") for key, notes in batch]
        database.put("seen_entries", "id, crawl, updated", versions)
        database.query("delete from memos where crawl = ? and id in (?)", crawl, [key for key, _ in batch])


def _forget_validators(database: SqlDatabase, crawl: int) -> None:
    rows = database.query(f"select polled, read_from from feeds where crawl = ? and kind <> {_SITE}", crawl)
    keys = [key for row in rows for key in row if key is not None]
    database.query("update memos set notes = null where crawl = ? and id in (?)", crawl, keys)
