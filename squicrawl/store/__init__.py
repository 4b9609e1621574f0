"""The only SQL. It is written once, for SQLite and PostgreSQL alike; `sqlite` and `postgres` hold what differs."""

from squicrawl.model.errors import BadArgument
from squicrawl.store import migrations
from squicrawl.store.database import Access, Database
from squicrawl.store.sqlite import Sqlite


def open_database(location: str, access: Access = "read") -> Database:
    """In today's format, whichever it was stored in."""
    database = _connect(location, access)
    try:
        migrations.bring_up_to_date(database, access)
        if access == "read" and isinstance(database, Sqlite):
            database.query("pragma query_only = on")
    except BaseException:
        database.close()
        raise
    return database


def _connect(location: str, access: Access) -> Database:
    if not location.startswith(("postgresql://", "postgres://")):
        if "://" in location or not location:
            raise BadArgument("SQUICRAWL_DB must be a file or a postgresql:// URL")
        return Sqlite(location, access)
    try:
        from squicrawl.store.postgres import Postgres
    except ImportError as error:
        raise BadArgument("PostgreSQL needs the `postgres` extra: pip install '.[postgres]'") from error
    return Postgres(location)
