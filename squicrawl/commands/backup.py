"""`backup FILE`: a whole copy of a SQLite database, safe during a crawl."""

import argparse

from squicrawl.cli import StoreCommand
from squicrawl.model.errors import BadArgument
from squicrawl.model.paths import typed_path


class Command(StoreCommand):
    """Writes the copy and says how large it is. It refuses PostgreSQL, which has its own tool."""

    def syntax(self) -> str:
        return "FILE"

    def short_desc(self) -> str:
        return "Write a whole copy of the SQLite database, also during a crawl"

    def work(self, args: list[str], opts: argparse.Namespace) -> None:
        from squicrawl.store import connect
        from squicrawl.store.backends.sqlite import Sqlite
        from squicrawl.store.upkeep.backups import back_up

        (name,) = self.expect_arguments(1, args)
        if "://" in name:
            raise BadArgument("a backup is a file on this machine; to move to PostgreSQL, use `copy`")
        target = typed_path(name)
        # A backup is wanted most before an upgrade, so the database is left in the format that it has.
        with connect(self.settings["SQUICRAWL_DB"], "read") as database:
            if not isinstance(database, Sqlite):
                raise BadArgument("`backup` is for SQLite; for PostgreSQL, run `pg_dump --format=custom -f FILE URL`")
            back_up(database, target)
        print(f"Backed {database.name} up to {name} ({target.stat().st_size / 1e6:,.1f} MB).")
