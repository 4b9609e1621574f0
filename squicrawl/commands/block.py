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

_NAMED = 5


class Command(StoreCommand):
    def syntax(self) -> str:
        return "[TARGET ...] [--file FILE] [--undo]"

    def short_desc(self) -> str:
        return "Stop crawling sites, hosts or folders, and remove what was stored from them"

    def long_desc(self) -> str:
        return f"{self.short_desc()}. With no target, list the blocks."

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument("--file", action="append", default=[], help="a list of targets; - is standard input")
        parser.add_argument("--undo", action="store_true", help="allow the targets again")

    def work(self, args: list[str], opts: argparse.Namespace) -> None:
        from squicrawl.policy.blocks import Block
        from squicrawl.seeds.blocklist import listed_targets, typed_targets

        targets = typed_targets(self.exactly(len(args), args))
        for name in opts.file:
            targets += listed_targets(_read(name), name)
        roots = {Block.of(target): target.root for target in targets}
        if roots:
            (self._unblock if opts.undo else self._block)(roots)
        elif opts.undo:
            raise BadArgument("--undo needs a target; `block` alone lists them")
        else:
            self._list()

    def _list(self) -> None:
        from squicrawl.store import blocks

        with suppress(NoDatabase), self.database() as database:
            if names := blocks.names(database):
                print("\n".join(names))
                return
        print("Nothing is blocked.", file=sys.stderr)

    def _block(self, roots: "dict[Block, str]") -> None:
        from squicrawl.search.upkeep import purge
        from squicrawl.seeds.blocklist import is_shared_by_sites
        from squicrawl.store import blocks

        with self.database("crawl") as database:
            removed = blocks.block(database, roots)
            purge(database)
        print(f"Blocked {_names(roots)} and removed {counted(removed, 'page')}.")
        if shared := [root for block, root in roots.items() if not block.host and is_shared_by_sites(root)]:
            print(f"The names under {listed(shared, _NAMED)} are sites of their own, which are not blocked.")

    def _unblock(self, roots: "dict[Block, str]") -> None:
        from squicrawl.store import blocks

        with self.database("edit") as database:
            lifted = {block: roots[block] for block in blocks.unblock(database, list(roots))}
            left = blocks.read(database)
        wider = {
            around: root
            for block, root in roots.items()
            if (around := left.covering(block.site, f"http://{block.name(root)}{'' if block.folder else '/'}"))
        }
        missing = {block: root for block, root in roots.items() if block not in lifted}
        if not lifted:
            raise BadArgument(
                f"the block is of {_names(wider)}; undo that" if wider else f"{_names(missing)} is not blocked"
            )
        print(f"Unblocked {_names(lifted)}. A place is crawled again once a link or a seed leads to it.")
        if missing:
            print(f"There was no block of {_names(missing)}.")
        if wider:
            print(f"Still blocked: {_names(wider)}.")


def _read(name: str) -> bytes:
    try:
        return sys.stdin.buffer.read() if name == "-" else typed_path(name).read_bytes()
    except OSError as error:
        raise BadArgument(f"cannot read {name}: {error.strerror}") from error


def _names(roots: "dict[Block, str]") -> str:
    return listed([without_email(block.name(root)) for block, root in roots.items()], _NAMED)
