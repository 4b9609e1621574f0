"""The only SQL. It is written once, for SQLite and PostgreSQL alike; `sqlite` and `postgres` hold what differs."""

from typing import Literal

from squicrawl.model.errors import BadArgument
from squicrawl.store.database import Database
from squicrawl.store.sqlite import Sqlite

Access = Literal["read", "edit", "crawl"]


def open_database(location: str, access: Access = "read") -> Database:
    """Only `crawl` creates a database, and only one crawl at a time may have a SQLite file."""
    if not location.startswith(("postgresql://", "postgres://")):
        if "://" in location or not location:
            raise BadArgument("SQUICRAWL_DB must be a file or a postgresql:// URL")
        return Sqlite(location, access)
    try:
        from squicrawl.store.postgres import Postgres
    except ImportError as error:
        raise BadArgument("PostgreSQL needs the `postgres` extra: pip install '.[postgres]'") from error
    return Postgres(location, access)
