"""Give feeds and entries what a planet of whole posts needs, and take entries out of `memos`.

Each feed forgets its validators, so that its next poll is answered in full and brings its entries' HTML.
"""

import json

from squicrawl.model.batching import batches
from squicrawl.store.database import Database
from squicrawl.store.schema import Schema

_NEW_COLUMNS = {
    "feeds": ("name text", "has_login boolean not null default false", "deny text"),
    "entries": ("updated text", "authors text", "enclosure text", "enclosure_type text", "digest bigint"),
}
_SITE = 5  # the kind of a listed URL that is a sitemap, or leads to one


def migrate(database: Database, schema: Schema) -> None:
    for table, columns in _NEW_COLUMNS.items():
        for column in columns:
            database.query(f"alter table {table} add column {column}")
    schema.create("entry_contents", "seen_entries")
    for (crawl,) in database.query("select distinct crawl from feeds"):
        _move_versions(database, crawl)
        _forget_validators(database, crawl)


def _move_versions(database: Database, crawl: int) -> None:
    """The old digests were made in another way, so only `updated` is kept."""
    of_entries = "memos where crawl = ? and exists (select 1 from entries where entries.id = memos.id)"
    for batch in batches(database.scan("id, notes", of_entries, "id", crawl)):
        versions = [(key, crawl, json.loads(notes or "{}").get("updated") or "") for key, notes in batch]
        database.put("seen_entries", "id, crawl, updated", versions)
        database.query("delete from memos where crawl = ? and id in (?)", crawl, [key for key, _ in batch])


def _forget_validators(database: Database, crawl: int) -> None:
    rows = database.query(f"select polled, read_from from feeds where crawl = ? and kind <> {_SITE}", crawl)
    keys = [key for row in rows for key in row if key is not None]
    database.query("update memos set notes = null where crawl = ? and id in (?)", crawl, keys)
