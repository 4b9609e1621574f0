import argparse

from squicrawl.cli import StoreCommand
from squicrawl.model.errors import BadArgument
from squicrawl.model.text import counted


class Command(StoreCommand):
    def syntax(self) -> str:
        return "ROOT [--undo]"

    def short_desc(self) -> str:
        return "Stop crawling a site, and remove what was stored from it"

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument("--undo", action="store_true", help="allow the site again")

    def work(self, args: list[str], opts: argparse.Namespace) -> None:
        from squicrawl.search.upkeep import purge
        from squicrawl.seeds.typed import required_seed
        from squicrawl.store import blocks

        (name,) = self.exactly(1, args)
        root = required_seed(name if "://" in name else f"http://{name}").target.root
        with self.database("edit") as database:
            if not opts.undo:
                removed = blocks.block(database, root)
                purge(database)
                print(f"Blocked {root} and removed {counted(removed, 'page')}.")
            elif blocks.unblock(database, root):
                print(f"Unblocked {root}. It is crawled again once a link or a seed leads to it.")
            else:
                raise BadArgument(f"{root} is not blocked")
