"""Have the sites that release 0.1.0 read described, by fetching each one's address in full once more.

That release kept no site's description or language, and a page that answers 304 would never give them. A database
that release 0.2.0 upgraded has the same gap. This reads `sites` and `memos` as format 2 has them, so it runs before
the part `pages`.
"""

import json

from squicrawl.model.batching import batches
from squicrawl.model.urls import target_of
from squicrawl.store.database import SqlDatabase
from squicrawl.store.schema import Schema


def migrate(database: SqlDatabase, schema: Schema) -> None:
    crawls = [crawl for (crawl,) in database.query("select id from crawls where spider <> 'feeds'")]
    undescribed = database.scan("url", "sites where url is not null and description is null", "id")
    addresses = (target.id for (url,) in undescribed if (target := target_of(url)))
    for keys in batches(addresses):
        for crawl in crawls:
            _forget_validators(database, crawl, keys)


def _forget_validators(database: SqlDatabase, crawl: int, keys: list[int]) -> None:
    sql = "select id, notes from memos where crawl = ? and id in (?) and notes is not null"
    for key, stored in database.query(sql, crawl, keys):
        memo = json.loads(stored)
        # Release 0.2.0 kept a hash of each body that it read.
        was_read_by_first_release = "body_hash" not in memo
        if was_read_by_first_release and (memo.get("etag") or memo.get("modified")):
            without_validators = json.dumps(memo | {"etag": None, "modified": None})
            database.query("update memos set notes = ? where crawl = ? and id = ?", without_validators, crawl, key)
