import argparse
import sys
from contextlib import nullcontext
from pathlib import Path

from squicrawl.cli import StoreCommand, replacing
from squicrawl.model.errors import BadArgument


class Command(StoreCommand):
    def syntax(self) -> str:
        return "pages|urls|sites|links|entries [-o FILE]"

    def short_desc(self) -> str:
        return "Write out the database, as JSON lines, CSV or OPML"

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument("-o", "-O", "--output", metavar="FILE", help=".jsonl, .csv, or for sites .opml")

    def work(self, args: list[str], opts: argparse.Namespace) -> None:
        from squicrawl.exports import WRITERS
        from squicrawl.store import tables

        (name,) = self.exactly(1, args)
        if name not in tables.NAMES:
            raise BadArgument(f"cannot export {name!r}; choose from {', '.join(tables.NAMES)}")
        output = None if opts.output in (None, "-") else Path(opts.output)
        suffix = output.suffix.lower() if output else ".jsonl"
        if suffix not in WRITERS or (suffix == ".opml" and name != "sites"):
            raise BadArgument(f"cannot write {name} to {output}; use .jsonl or .csv{' or .opml' * (name == 'sites')}")
        with self.database() as database:
            records, fields = tables.records(database, name), tables.fields_of(name)
            with replacing(output) if output else nullcontext(sys.stdout) as file:
                WRITERS[suffix](records, fields, file)
