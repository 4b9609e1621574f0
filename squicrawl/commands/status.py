import argparse
import json
from collections.abc import Iterator
from typing import Any

from squicrawl.cli import StoreCommand, add_crawl_option, crawl_id, listed
from squicrawl.model.text import counted, listed_counts, printable

_CAUSES_SHOWN, _NAMES_SHOWN = 12, 8


class Command(StoreCommand):
    def syntax(self) -> str:
        return "[--crawl NAME] [--json]"

    def short_desc(self) -> str:
        return "Show how the crawl stands; exits 1 if a crawl's last run crashed or failed"

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        add_crawl_option(parser)
        parser.add_argument("--json", action="store_true", help="print one JSON object")

    def work(self, args: list[str], opts: argparse.Namespace) -> None:
        from squicrawl.store import overview

        self.exactly(0, args)
        with self.database() as database:
            status = overview.status(database, crawl_id(database, opts.crawl))
        lines = _lines(status, is_of_one=opts.crawl is not None)
        print(json.dumps(status, ensure_ascii=False) if opts.json else "\n".join(map(printable, lines)))
        self.exitcode = int(bool(status["failures"]))


def _lines(status: dict[str, Any], is_of_one: bool) -> Iterator[str]:
    yield from _crawl_lines(status) if status["crawl_count"] else ["No crawl has begun."]
    if (others := status["crawl_count"] - 1) > 0:
        running = f"; running: {listed(status['also_running'], _NAMES_SHOWN)}" if status["also_running"] else ""
        yield f"Others   {counted(others, 'more crawl')}, which `crawls` lists{running}"
    if status["blocked"]:
        yield f"Blocked  {listed(status['blocked'], _NAMES_SHOWN, status['blocked_count'])} (for every crawl)"
    whose = " of all crawls" if others > 0 and not is_of_one else ""
    sections = {
        "Waiting": [f"{site['root']} until {site['until']}, {site['queued']:,} queued" for site in status["waiting"]],
        f"Feeds{whose}": _feed_lines(status["feeds"]),
        f"Runs{whose}": [_run_line(run) for run in status["runs"]],
        "Needs attention": [_failure_line(run) for run in status["failures"]],
    }
    for heading, lines in sections.items():
        yield from ["", heading, *(f"  {line}" for line in lines)] if lines else ()


def _crawl_lines(status: dict[str, Any]) -> Iterator[str]:
    crawl, is_running = status["crawl"], status["running"]
    seeds = listed(crawl["seeds"], 1, crawl["seed_count"]) or "its own requests"
    state = "running" if is_running else "not running"
    yield f"Crawl    {crawl['name']}: {crawl['spider']} from {seeds}; pass {crawl['pass']}, {state}"
    pace = f"{status['sites_per_hour']:,} an hour in {'this' if is_running else 'the last'} run"
    yield f"Sites    {status['sites']:,} reached of {status['sites_found']:,} to visit; {pace}"
    rate = f"; lately {status['pages_per_second']} a second" if is_running else ""
    yield f"Pages    {status['pages']:,} requested in this pass, {status['indexed']:,} indexed{rate}"
    yield f"Queue    {counted(status['queued'], 'URL')} of {status['urls']:,} known"
    for name in ("errors", "flawed", "skipped"):
        if status[name]:
            yield f"{name.title():<8} {listed_counts(status[name], _CAUSES_SHOWN)}"


def _feed_lines(feeds: list[dict[str, Any]]) -> list[str]:
    from squicrawl.store.feed_troubles import Trouble
    from squicrawl.store.overview import trouble_lines

    return trouble_lines([Trouble(**feed) for feed in feeds])


def _run_line(run: dict[str, Any]) -> str:
    job, detail = f"  job {run['job']}" if run["job"] else "", f" ({run['detail']})" if run["detail"] else ""
    work = f"{run['seconds']:,.0f} s, {counted(run['pages'], 'page')}, {counted(run['sites'], 'new site')}"
    what = f"{run['crawl_name']}  {work}" if run["crawl"] else f"{run['spider']}  never began"
    return f"{run['id']:>3}  {run['started_at']}  {what}{job}  {run['outcome']}{detail}"


def _failure_line(run: dict[str, Any]) -> str:
    if not run["crawl"]:
        return f"Run {run['id']} of {run['spider']} failed before it began: {run['detail']}"
    cause = run["detail"] or f"it was last seen at {run['seen_at']}; run the same command to resume"
    return f"Run {run['id']} of {run['crawl_name']} {run['outcome']}: {cause}"
