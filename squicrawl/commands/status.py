import argparse
import json
from collections.abc import Iterator
from typing import Any

from squicrawl.cli import StoreCommand
from squicrawl.model.text import counted, listed_counts, printable


class Command(StoreCommand):
    def syntax(self) -> str:
        return "[--json]"

    def short_desc(self) -> str:
        return "Show how the crawl stands; exits 1 if the last run crashed or failed"

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument("--json", action="store_true", help="print one JSON object")

    def work(self, args: list[str], opts: argparse.Namespace) -> None:
        from squicrawl.store import overview

        self.exactly(0, args)
        with self.database() as database:
            status = overview.status(database)
        print(json.dumps(status, ensure_ascii=False) if opts.json else "\n".join(map(printable, _lines(status))))
        self.exitcode = int(any(run["outcome"] in ("crashed", "failed") for run in status["runs"][:1]))


def _lines(status: dict[str, Any]) -> Iterator[str]:
    crawl = status["crawl"]
    more = f" and {crawl['seed_count'] - 1:,} more" if crawl["seed_count"] > 1 else ""
    state = "running" if status["running"] else "not running"
    yield f"Crawl    {crawl['spider']} from {''.join(crawl['seeds'][:1])}{more}; pass {crawl['pass']}, {state}"
    yield "Sites    {sites:,} reached of {sites_found:,} found; {sites_per_hour:,} an hour".format_map(status)
    yield "Pages    {pages:,} requested, {indexed:,} indexed; {pages_per_second} a second".format_map(status)
    yield f"Queue    {counted(status['queued'], 'URL')}"
    for name in ("errors", "flawed", "skipped"):
        if status[name]:
            yield f"{name.title():<8} {listed_counts(status[name], 12)}"
    if status["blocked"]:
        yield f"Blocked  {', '.join(status['blocked'])}"
    sections = {
        "Waiting": [f"{site['root']} until {site['until']}, {site['queued']:,} queued" for site in status["waiting"]],
        "Feeds": [f"{feed['url']}: {feed['trouble']}" for feed in status["feeds"]],
        "Runs": [_run_line(run) for run in status["runs"]],
    }
    for heading, lines in sections.items():
        yield from ["", heading, *(f"  {line}" for line in lines)] if lines else ()


def _run_line(run: dict[str, Any]) -> str:
    job, detail = f"  job {run['job']}" if run["job"] else "", f" ({run['detail']})" if run["detail"] else ""
    work = f"{run['seconds']:,.0f} s, {counted(run['pages'], 'page')}, {counted(run['sites'], 'new site')}"
    return f"{run['id']:>3}  {run['started_at']}  {run['spider']}  {work}{job}  {run['outcome']}{detail}"
