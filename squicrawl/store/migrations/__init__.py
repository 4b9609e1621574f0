"""Bring a database from any format that was released to today's. `open_database` calls this.

The package `versionN` has the step from format N - 1. A step uses its own SQL and the schema of its own format, never
the store's live modules, so that it goes on giving the same result when those change. Each step is one transaction,
so a kill leaves the format before it.
"""

from importlib import import_module

from squicrawl.model.errors import NoDatabase, StoreError
from squicrawl.model.reasons import Reason
from squicrawl.store.backends.sqlite import Sqlite
from squicrawl.store.database import Access, SqlDatabase
from squicrawl.store.schema import VERSION, Schema


def bring_up_to_date(database: SqlDatabase, access: Access) -> None:
    """Migrate an older database. For a crawl, give an empty one its tables."""
    while (version := database.version()) != VERSION:
        if version > VERSION:
            raise StoreError(f"{database.name} was written by a newer squicrawl (format {version}); upgrade to open it")
        if not version and access != "crawl":
            raise NoDatabase(f"{database.name} holds no crawl yet")
        with database.transaction(is_long=True):
            database.lock_frontier()
            # Another program may have got here first.
            if database.version() == version:
                _take_step(database, version)
                _store_reason_wordings(database)
    if access == "crawl":
        with database.transaction():
            _store_reason_wordings(database)


def _take_step(database: SqlDatabase, version: int) -> None:
    if not version:
        Schema(database).create_all()
        database.set_version(VERSION)
        return
    if _has_older_writers(database, version):
        raise StoreError(f"{database.name} needs upgrading, and an older squicrawl is crawling in it; stop that first")
    target = version + 1
    # A step is imported only when it is needed, since every command would pay for its parsers.
    step = import_module(f"{__name__}.version{target}")
    step.migrate(database, Schema(database, target))
    database.set_version(target)


def _has_older_writers(database: SqlDatabase, version: int) -> bool:
    """Whether a run of an older release is still going, whose tables a step would take away."""
    if version == 1 and isinstance(database, Sqlite):
        return database.has_version1_run()
    has_not_ended = "outcome is null" if version == 1 else "state = 0"
    runs = database.query(f"select id, seen_at from runs where {has_not_ended}")
    now = database.now()
    return any(database.is_alive(run, now - seen_at) for run, seen_at in runs)


def _store_reason_wordings(database: SqlDatabase) -> None:
    """The view `urls` reads them from a table, and a release may reword them without a new format."""
    current = {(reason.code, reason.value) for reason in Reason}
    stored = set(database.query("select code, wording from reasons"))
    database.replace("reasons", "code", "wording", sorted(current - stored))
