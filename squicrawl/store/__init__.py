"""All of squicrawl's SQL. It is written once for SQLite and PostgreSQL, and `backends` holds what differs.

A caller gets a connection from `open_database`, and passes it to the functions of the module for its subject.
"""

from squicrawl.model.errors import BadArgument
from squicrawl.store import migrations
from squicrawl.store.backends.sqlite import Sqlite
from squicrawl.store.database import Access, SqlDatabase


def open_database(location: str, access: Access = "read") -> SqlDatabase:
    """Open a SQLite file or a PostgreSQL URL, and migrate it if its format is an older one."""
    database = connect(location, access)
    try:
        migrations.bring_up_to_date(database, access)
        if access == "read" and isinstance(database, Sqlite):
            database.query("pragma query_only = on")
    except BaseException:
        database.close()
        raise
    return database


def connect(location: str, access: Access) -> SqlDatabase:
    """Open a database in the format that it has, which may be an older one."""
    if not location.startswith(("postgresql://", "postgres://")):
        if "://" in location or not location:
            raise BadArgument("SQUICRAWL_DB must be a file or a postgresql:// URL")
        return Sqlite(location, access)
    # psycopg is optional, and slow to import.
    try:
        from squicrawl.store.backends.postgres import Postgres
    except ImportError as error:
        raise BadArgument("PostgreSQL needs the `postgres` extra: pip install '.[postgres]'") from error
    return Postgres(location)
