import argparse
from pathlib import Path

from squicrawl.cli import StoreCommand, replacing
from squicrawl.model.errors import BadArgument


class Command(StoreCommand):
    def syntax(self) -> str:
        return "[-o FILE]"

    def short_desc(self) -> str:
        return "Write a report on the latest crawl, as one HTML file"

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument("-o", "-O", "--output", type=Path, default="report.html", metavar="FILE")

    def work(self, args: list[str], opts: argparse.Namespace) -> None:
        from squicrawl.web.report import report

        self.exactly(0, args)
        if opts.output.resolve() == Path(self.settings["SQUICRAWL_DB"]).resolve():
            raise BadArgument(f"{opts.output} is the database; name another file")
        with self.database() as database, replacing(opts.output) as file:
            file.write(report(database))
        print(f"Wrote {opts.output}")
