"""`status`: how a crawl stands, for a person or for a monitor."""

import argparse
import json
from collections.abc import Iterator
from typing import Any

from squicrawl.cli import StoreCommand, add_crawl_option, crawl_id, listed
from squicrawl.model.text import counted, listed_counts, printable

_CAUSES_SHOWN = 12
_NAMES_SHOWN = 8
_MOVES_SHOWN = 20


class Command(StoreCommand):
    """Prints what `store.reports.overview` gathers. Monitors read the exit status."""

    def syntax(self) -> str:
        return "[--crawl NAME] [--json]"

    def short_desc(self) -> str:
        return "Show how the crawl stands; exits 1 if a crawl's last run crashed or failed"

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        add_crawl_option(parser)
        parser.add_argument("--json", action="store_true", help="print one JSON object")

    def work(self, args: list[str], opts: argparse.Namespace) -> None:
        from squicrawl.store.reports import overview

        self.expect_arguments(0, args)
        with self.database() as database:
            status = overview.status(database, crawl_id(database, opts.crawl))
        if opts.json:
            print(json.dumps(status, ensure_ascii=False))
        else:
            for line in _lines(status, is_of_one_crawl=opts.crawl is not None):
                print(printable(line))
        self.exitcode = 1 if status["failures"] else 0


def _lines(status: dict[str, Any], is_of_one_crawl: bool) -> Iterator[str]:
    yield from _crawl_lines(status) if status["crawl_count"] else ["No crawl has begun."]
    other_crawls = status["crawl_count"] - 1
    if other_crawls > 0:
        running = f"; running: {listed(status['also_running'], _NAMES_SHOWN)}" if status["also_running"] else ""
        yield f"Others   {counted(other_crawls, 'more crawl')}, which `crawls` lists{running}"
    if status["blocked"]:
        yield f"Blocked  {listed(status['blocked'], _NAMES_SHOWN, status['blocked_count'])} (for every crawl)"

    whose = " of all crawls" if other_crawls > 0 and not is_of_one_crawl else ""
    sections = {
        "Seeds that have moved": _move_lines(status["moved"]),
        "Waiting": [f"{site['root']} until {site['until']}, {site['queued']:,} queued" for site in status["waiting"]],
        f"Feeds{whose}": _feed_lines(status["feeds"]),
        f"Runs{whose}": [_run_line(run) for run in status["runs"]],
        "Needs attention": [_failure_line(run) for run in status["failures"]],
    }
    for heading, lines in sections.items():
        if lines:
            yield ""
            yield heading
            yield from (f"  {line}" for line in lines)


def _crawl_lines(status: dict[str, Any]) -> Iterator[str]:
    crawl = status["crawl"]
    is_running = status["running"]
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


def _move_lines(moves: list[dict[str, str]]) -> list[str]:
    lines = [f"{move['root']} has moved to {move['moved_to']}, which is not listed" for move in moves[:_MOVES_SHOWN]]
    if len(moves) > _MOVES_SHOWN:
        lines.append(f"Also {len(moves) - _MOVES_SHOWN:,} more; `status --json` has them all.")
    return lines


def _feed_lines(feeds: list[dict[str, Any]]) -> list[str]:
    from squicrawl.store.feeds.feed_troubles import FeedTrouble
    from squicrawl.store.reports.overview import trouble_lines

    return trouble_lines([FeedTrouble(**feed) for feed in feeds])


def _run_line(run: dict[str, Any]) -> str:
    work = f"{run['seconds']:,.0f} s, {counted(run['pages'], 'page')}, {counted(run['sites'], 'new site')}"
    what = f"{run['crawl_name']}  {work}" if run["crawl"] else f"{run['spider']}  never began"
    job = f"  job {run['job']}" if run["job"] else ""
    detail = f" ({run['detail']})" if run["detail"] else ""
    return f"{run['id']:>3}  {run['started_at']}  {what}{job}  {run['outcome']}{detail}"


def _failure_line(run: dict[str, Any]) -> str:
    if not run["crawl"]:
        return f"Run {run['id']} of {run['spider']} failed before it began: {run['detail']}"
    cause = run["detail"] or f"it was last seen at {run['seen_at']}; the next run resumes"
    return f"Run {run['id']} of {run['crawl_name']} {run['outcome']}: {cause}"
