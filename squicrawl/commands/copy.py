"""`copy URL`: move a SQLite database's crawls to PostgreSQL."""

import argparse

from squicrawl.cli import StoreCommand
from squicrawl.model.errors import BadArgument
from squicrawl.model.text import counted


class Command(StoreCommand):
    """Copies the database that SQUICRAWL_DB names into the one that is given."""

    def syntax(self) -> str:
        return "postgresql://USER@HOST/DATABASE"

    def short_desc(self) -> str:
        return "Copy the SQLite database into an empty PostgreSQL one"

    def work(self, args: list[str], opts: argparse.Namespace) -> None:
        from squicrawl.store import open_database
        from squicrawl.store.backends.sqlite import Sqlite
        from squicrawl.store.upkeep.copying import copy

        if len(args) != 1 or "://" not in args[0]:
            raise BadArgument(f"name one PostgreSQL database to copy into; usage: copy {self.syntax()}")
        if "://" in self.settings["SQUICRAWL_DB"]:
            raise BadArgument(f"SQUICRAWL_DB must be the SQLite file to copy; usage: copy {self.syntax()}")
        with self.database("edit") as source, open_database(args[0], "crawl") as destination:
            assert isinstance(source, Sqlite)
            urls = counted(copy(source, destination), "URL")
            print(f"Copied {urls} to {destination.name}. Point SQUICRAWL_DB there, and the crawl resumes.")
