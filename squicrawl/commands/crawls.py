"""`crawls`: the crawls in the database, as a table or as JSON lines."""

import argparse
import json
from collections.abc import Iterator
from typing import Any

from squicrawl.cli import StoreCommand, listed
from squicrawl.model.text import printable

_COUNTS = ("sites", "pages", "urls", "queued")
_HEADINGS = ("Name", "Spider", "Sites", "Pages", "URLs", "Queued", "Last run", "Seeds")
_ALIGNMENTS = "<<>>>><<"


class Command(StoreCommand):
    """Lists each crawl with its size and its last run. The names are those that `--crawl` takes."""

    def syntax(self) -> str:
        return "[--json]"

    def short_desc(self) -> str:
        return "List the crawls in the database"

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument("--json", action="store_true", help="print one JSON object for each crawl")

    def work(self, args: list[str], opts: argparse.Namespace) -> None:
        from squicrawl.store.reports import overview

        self.expect_arguments(0, args)
        with self.database() as database:
            crawls = overview.of_crawls(database)
        if opts.json:
            lines = [json.dumps(crawl, ensure_ascii=False) for crawl in crawls]
        elif crawls:
            lines = list(_table([_HEADINGS, *map(_cells, crawls)]))
        else:
            lines = ["No crawl has begun."]
        for line in lines:
            print(line)


def _cells(crawl: dict[str, Any]) -> tuple[str, ...]:
    last_run = ""
    if run := crawl["last_run"]:
        outcome = "running" if crawl["running"] else run["outcome"]
        last_run = f"{run['started_at']} {outcome}"
    counts = (f"{crawl[name]:,}" for name in _COUNTS)
    return crawl["name"], crawl["spider"], *counts, last_run, listed(crawl["seeds"], 1)


def _table(rows: list[tuple[str, ...]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (f"{cell:{side}{width}}" for cell, side, width in zip(row, _ALIGNMENTS, widths, strict=True))
        yield printable("  ".join(cells).rstrip())
