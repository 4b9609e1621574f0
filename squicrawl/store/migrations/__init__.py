"""From any format that was released to today's. Each step is one transaction, so a kill leaves the one before it."""

from importlib import import_module

from squicrawl.model.errors import NoDatabase, StoreError
from squicrawl.model.reasons import Reason
from squicrawl.store import schema
from squicrawl.store.database import Access, Database

# The module `versionN` has the step from N - 1. Steps build their tables from today's schema, so an earlier one may
# have made a new column already: add columns with `rebuild`, not with `alter table`.
VERSION = 2


def bring_up_to_date(database: Database, access: Access) -> None:
    while (version := database.version()) != VERSION:
        if version > VERSION:
            raise StoreError(f"{database.name} was written by a newer squicrawl (format {version}); upgrade to open it")
        if not version and access != "crawl":
            raise NoDatabase(f"{database.name} holds no crawl yet")
        with database.transaction(is_long=True):
            database.lock_frontier()
            if database.version() == version:  # or another program got here first
                _step(database, version)
                _word_reasons(database)
    if access == "crawl":
        with database.transaction():
            _word_reasons(database)


def _step(database: Database, version: int) -> None:
    if version:
        database.refuse_older_writers()
        import_module(f"{__name__}.version{version + 1}").migrate(database)
    else:
        schema.create(database)
    database.set_version(version + 1 if version else VERSION)


def _word_reasons(database: Database) -> None:
    wordings = {(reason.code, reason.value) for reason in Reason}
    database.replace("reasons", "code", "wording", sorted(wordings - {*database.query("select * from reasons")}))
