"""`drop NAME`: remove a crawl, and give its space back."""

import argparse

from squicrawl.cli import StoreCommand, named_crawl
from squicrawl.model.errors import StoreError
from squicrawl.model.text import counted


class Command(StoreCommand):
    """Removes the crawl, purges its text from the search index, and shrinks the database."""

    def syntax(self) -> str:
        return "NAME"

    def short_desc(self) -> str:
        return "Remove a crawl, and what no other crawl holds"

    def work(self, args: list[str], opts: argparse.Namespace) -> None:
        from squicrawl.search.upkeep import purge
        from squicrawl.store.crawl import run_log
        from squicrawl.store.upkeep import dropping

        (name,) = self.expect_arguments(1, args)
        with self.database("edit") as database:
            crawl = named_crawl(database, name)
            before = database.size()
            removed = dropping.drop(database, crawl)
            print(f"Dropped {crawl.name} and removed {counted(removed, 'page')}.", flush=True)
            purge(database)
            # Shrinking locks the tables, and workers that waited for that would lose their sites.
            if database.takes_workers and run_log.running(database):
                print("Other crawls are running, so the space is kept for them to use.")
                return
            try:
                database.shrink()
            except StoreError as error:
                raise StoreError(f"its space will be used again, but could not be given back: {error}") from error
            print(f"The database went from {before / 1e6:,.1f} to {database.size() / 1e6:,.1f} MB.")
