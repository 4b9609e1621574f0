"""The stored text gains its language and dates, and the index within the database goes."""

from itertools import islice

from squicrawl.extract.language import language_of
from squicrawl.model.progress import progress
from squicrawl.model.text import timestamp
from squicrawl.store import documents
from squicrawl.store.database import Database
from squicrawl.store.schema import Schema

_BATCH = 500
_COLUMNS = "number, id, site, url, title, published, stored_at, text"
_OLD_COLUMNS = """
    number, id, site, url, title, (select published from entries where id = old.id),
    coalesce((select fetched_at from pages where id = old.id), '{now}'), text
"""


def migrate(database: Database, schema: Schema) -> None:
    """It reads `pages` and `entries` as version 1 has them."""
    database.query("drop table search")
    database.query("alter table documents rename to old_documents")
    schema.create("documents", "text_changes")
    total = database.value("select count(*) from old_documents")
    rows = database.scan(_OLD_COLUMNS.format(now=timestamp()), "old_documents as old where true", "number")
    rows = progress(rows, "Upgrading documents", total)
    while batch := list(islice(rows, _BATCH)):
        # Deleting as we go lets the new rows take the room of the old.
        database.query("delete from old_documents where number between ? and ?", batch[0][0], batch[-1][0])
        with_languages = [(*row, language_of(documents.unpack(row[-1])[0])) for row in batch]
        database.put("documents", f"{_COLUMNS}, language", with_languages)
    database.query("drop table old_documents")
    if total:
        documents.log(database, documents.Change(database.value("select max(number) from documents"), total=total))
