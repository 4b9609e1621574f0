"""The `block` command: set, list and lift blocks."""

import argparse
import sys
from contextlib import suppress
from typing import TYPE_CHECKING

from squicrawl.cli import StoreCommand, listed
from squicrawl.model.errors import BadArgument, NoDatabase
from squicrawl.model.paths import typed_path
from squicrawl.model.text import counted, without_email

if TYPE_CHECKING:
    from squicrawl.policy.blocks import Block

_NAMES_SHOWN = 5


class Command(StoreCommand):
    """Blocks the targets for every crawl, or lifts their blocks. With no target, it lists the blocks."""

    def syntax(self) -> str:
        return "[TARGET ...] [--file FILE] [--undo]"

    def short_desc(self) -> str:
        return "Stop crawling sites, hosts, paths or pages, and remove what was stored from them"

    def long_desc(self) -> str:
        return f"{self.short_desc()}. With no target, list the blocks."

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument("--file", action="append", default=[], help="a list of targets; - is standard input")
        parser.add_argument("--undo", action="store_true", help="allow the targets again")

    def work(self, args: list[str], opts: argparse.Namespace) -> None:
        from squicrawl.policy.blocks import Block
        from squicrawl.seeds.blocklist import listed_targets, typed_targets

        self.expect_arguments(len(args), args)  # any number will do, but no unknown option
        targets = typed_targets(args)
        for name in opts.file:
            targets += listed_targets(_read(name), name)
        named = list(dict.fromkeys(map(Block.of, targets)))
        if named and opts.undo:
            self._unblock(named)
        elif named:
            self._block(named)
        elif opts.undo:
            raise BadArgument("--undo needs a target; `block` alone lists them")
        else:
            self._list()

    def _list(self) -> None:
        from squicrawl.store.shared import blocks

        with suppress(NoDatabase), self.database() as database:
            if names := blocks.names(database):
                print("\n".join(names))
                return
        print("Nothing is blocked.", file=sys.stderr)

    def _block(self, named: "list[Block]") -> None:
        from squicrawl.search.upkeep import purge
        from squicrawl.store.shared import blocks

        with self.database("crawl") as database:
            removed = blocks.block(database, named)
            purge(database)
        print(f"Blocked {_names(named)} and removed {counted(removed, 'page')}.")
        if spared := [suffix for block in named for suffix in block.spared.split()]:
            print(f"The names under {listed(spared, _NAMES_SHOWN)} are sites of their own, which are not blocked.")

    def _unblock(self, named: "list[Block]") -> None:
        from squicrawl.store.shared import blocks

        with self.database("edit") as database:
            lifted = blocks.unblock(database, named)
            remaining = blocks.read(database)
        wider = list(dict.fromkeys(filter(None, (remaining.covering(block.url) for block in named))))
        if wider and not lifted:
            raise BadArgument(f"the block is of {_names(wider)}; undo that")
        if not lifted:
            raise BadArgument(f"{_names(named)} is not blocked")
        print(f"Unblocked {_names(lifted)}. A place is crawled again once a link or a seed leads to it.")
        lifted_urls = {block.url for block in lifted}
        if missing := [block for block in named if block.url not in lifted_urls]:
            print(f"There was no block of {_names(missing)}.")
        if wider:
            print(f"Still blocked: {_names(wider)}.")


def _read(name: str) -> bytes:
    try:
        return sys.stdin.buffer.read() if name == "-" else typed_path(name).read_bytes()
    except OSError as error:
        raise BadArgument(f"cannot read {name}: {error.strerror}") from error


def _names(blocks: "list[Block]") -> str:
    return listed([without_email(block.name) for block in blocks], _NAMES_SHOWN)
