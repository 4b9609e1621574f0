"""The `report` command. `web/report.py` makes the page."""

import argparse
from pathlib import Path

from squicrawl.cli import StoreCommand, add_crawl_option, crawl_id, replacing
from squicrawl.model.errors import BadArgument


class Command(StoreCommand):
    """Writes the report, which replaces an older file only once it is whole."""

    def syntax(self) -> str:
        return "[--crawl NAME] [-o FILE]"

    def short_desc(self) -> str:
        return "Write a report on one crawl, by default the latest, as one HTML file"

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        add_crawl_option(parser)
        parser.add_argument("-o", "-O", "--output", type=Path, default="report.html", metavar="FILE")

    def work(self, args: list[str], opts: argparse.Namespace) -> None:
        from squicrawl.web.report import report

        self.expect_arguments(0, args)
        if opts.output.resolve() == Path(self.settings["SQUICRAWL_DB"]).resolve():
            raise BadArgument(f"{opts.output} is the database; name another file")
        with self.database() as database, replacing(opts.output) as file:
            file.write(report(database, crawl_id(database, opts.crawl)))
        print(f"Wrote {opts.output}")
