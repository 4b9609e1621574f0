"""The stored text gains its language and dates, and the search index within the database goes."""

import secrets

from squicrawl.extract.language import language_of
from squicrawl.model.batching import batches
from squicrawl.model.progress import progress
from squicrawl.model.text import timestamp
from squicrawl.store.database import SqlDatabase
from squicrawl.store.migrations.version2.cells import main_text
from squicrawl.store.schema import Schema

_COLUMNS = "number, id, site, url, title, published, stored_at, text, language"
_OLD_COLUMNS = """
    number, id, site, url, title, (select published from entries where id = old.id),
    coalesce((select fetched_at from pages where id = old.id), '{now}'), text
"""


def migrate(database: SqlDatabase, schema: Schema) -> None:
    """It reads `pages` and `entries` as format 1 has them."""
    database.query("drop table search")
    database.query("alter table documents rename to old_documents")
    schema.create("documents", "text_changes")
    total = database.value("select count(*) from old_documents")
    rows = database.scan(_OLD_COLUMNS.format(now=timestamp()), "old_documents as old where true", "number")
    for batch in batches(progress(rows, "Upgrading documents", total)):
        # Deleting as we go lets the new rows take the room of the old.
        database.query("delete from old_documents where number between ? and ?", batch[0][0], batch[-1][0])
        with_languages = [(*row, language_of(main_text(row[-1]))) for row in batch]
        database.put("documents", _COLUMNS, with_languages)
    database.query("drop table old_documents")
    if total:
        last_number = database.value("select max(number) from documents")
        first_change = (last_number, secrets.randbits(63), database.now(), total, "[]", False)
        database.put("text_changes", "number, stamp, made_at, total, removed, purges", [first_change])
