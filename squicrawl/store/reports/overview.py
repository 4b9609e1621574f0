"""How things stand, for `status`, `crawls` and the summary of a run. Nothing here reads a large table."""

from collections import Counter
from typing import Any, NamedTuple

from squicrawl.model.reasons import TRAPS, Reason
from squicrawl.model.records import State
from squicrawl.model.text import listed_counts, timestamp
from squicrawl.store.crawl import crawls, roles, run_log, tallies
from squicrawl.store.crawl.crawls import Crawl
from squicrawl.store.crawl.tallies import Tally
from squicrawl.store.database import SqlDatabase
from squicrawl.store.feeds.feed_troubles import FeedTrouble, FeedTroubleKind, troubles
from squicrawl.store.shared import blocks

_SEEDS_SHOWN = 5
_BLOCKS_SHOWN = 20
_TROUBLES_SHOWN = 30
_SECONDS_PER_HOUR = 3600
_NO_CRAWL = Crawl(0, "", "", False, 0, False, None, {"seed": []})
_IS_TRAP = f"reason between {min(trap.code for trap in TRAPS)} and {max(trap.code for trap in TRAPS)}"


class Trap(NamedTuple):
    """The URLs of one site that a crawl skipped as a trap of one kind."""

    root: str
    reason: Reason
    urls: int  # how many were skipped
    example: str


def figures(database: SqlDatabase, crawl: int) -> dict[str, Any]:
    """A crawl's counts of sites, URLs and pages. Those of pages and errors are for its current pass."""
    counts = tallies.read(database, crawl)
    totals = {kind: sum(reasons.values()) for kind, reasons in counts.items()}

    def by_cause(state: State) -> dict[str, int]:
        return {
            reason.value: count for reason, count in counts[state].items() if reason and reason is not Reason.REDIRECT
        }

    return {
        "sites": totals[Tally.SITES_REACHED],
        "sites_found": totals[Tally.SITES_FOUND],
        "urls": sum(totals[state] for state in State),
        "pages": totals[State.INDEXED] + totals[State.FAILED],
        "indexed": totals[State.INDEXED],
        "queued": totals[State.QUEUED],
        "errors": by_cause(State.FAILED),
        "flawed": by_cause(State.INDEXED),
        "skipped": by_cause(State.SKIPPED),
    }


def status(database: SqlDatabase, crawl: int | None = None, with_all_runs: bool = False) -> dict[str, Any]:
    """One crawl in full, by default the latest.

    With no crawl given, or `with_all_runs`, the runs, failures and feeds are those of all crawls.
    """
    every = crawls.select(database)
    shown = next((each for each in every if crawl in (None, each.id)), _NO_CRAWL)
    runs_of = None if with_all_runs else crawl
    seeds = shown.public_seeds
    going = run_log.running(database)
    workers = [run for run in going if run["crawl"] == shown.id]
    last_workers = workers or _last_together(run_log.recent(database, shown.id))
    return {
        "database": database.name,
        "crawl": {
            "id": shown.id,
            "name": shown.name,
            "spider": shown.spider,
            "seeds": seeds[:_SEEDS_SHOWN],
            "seed_count": len(seeds),
            "pass": shown.pass_,
        },
        "running": bool(workers),
        **figures(database, shown.id),
        "sites_per_hour": round(sum(_SECONDS_PER_HOUR * run["sites"] / max(run["seconds"], 1) for run in last_workers)),
        "pages_per_second": round(sum((run["pages_per_second"] for run in workers), 0.0), 1),
        "waiting": waiting_sites(database, shown.id),
        "moved": [move._asdict() for move in roles.moves(database, shown.id)],
        "crawl_count": len(every),
        "also_running": sorted({run["crawl_name"] for run in going} - {shown.name}),
        "feeds": [trouble._asdict() for trouble in troubles(database, runs_of, database.now())],
        "blocked": blocks.names(database, _BLOCKS_SHOWN),
        "blocked_count": blocks.count(database),
        "failures": run_log.failures(database, runs_of),
        "runs": run_log.recent(database, runs_of),
    }


def _last_together(runs: list[run_log.RunSummary]) -> list[run_log.RunSummary]:
    """The last run, and those that ran beside it."""
    return [run for run in runs if run is runs[0] or run["seen_at"] > runs[0]["started_at"]]


def of_crawls(database: SqlDatabase) -> list[dict[str, Any]]:
    """A summary of each crawl, for `crawls`. The one that ran last comes first."""
    running = {run["crawl"] for run in run_log.running(database)}
    records = []
    for crawl in crawls.select(database):
        counts = figures(database, crawl.id)
        arguments = crawl.public_arguments
        records.append(
            {
                "name": crawl.name,
                "spider": crawl.spider,
                "seeds": arguments["seed"],
                "arguments": arguments,
                **{name: counts[name] for name in ("sites", "pages", "urls", "queued")},
                "running": crawl.id in running,
                "last_run": next(iter(run_log.recent(database, crawl.id, most=1)), None),
            }
        )
    return records


def waiting_sites(database: SqlDatabase, crawl: int, most: int = 20) -> list[dict[str, Any]]:
    """The sites that may not be asked for now, the soonest first."""
    sql = """
        select root, queued, due from queues cross join sites
        where crawl = ? and due > ? and number = site_number order by due limit ?"""
    rows = database.query(sql, crawl, database.now(), most)
    return [{"root": root, "queued": queued, "until": timestamp(due)} for root, queued, due in rows]


def count_put_off(database: SqlDatabase, crawl: int) -> tuple[int, int]:
    """How many sites must wait, and how many URLs they have queued."""
    sites, urls = database.query("select count(*), sum(queued) from queues where crawl = ? and due > 0", crawl)[0]
    return sites, int(urls or 0)


def trouble_lines(found: list[FeedTrouble]) -> list[str]:
    """Lines for the most urgent troubles. A week's failure is reported only once, so none of those is left out."""
    shown = max(sum(trouble.kind is FeedTroubleKind.NEWLY_FAILING for trouble in found), _TROUBLES_SHOWN)
    lines = [str(trouble) for trouble in found[:shown]]
    if rest := Counter(trouble.kind.value for trouble in found[shown:]):
        lines.append(f"Also {listed_counts(rest)}; `status --json` has them all.")
    return lines


def traps(database: SqlDatabase, crawl: int, most: int) -> tuple[list[Trap], int]:
    """The crawl's largest traps, and how many there are in all."""
    sql = f"""
        select (select root from sites where number = site_number), reason, count(*), min(url), count(*) over ()
        from frontier where crawl = ? and {_IS_TRAP} group by site_number, reason order by 3 desc, 4 limit ?"""
    rows = database.query(sql, crawl, most)
    total = rows[0][-1] if rows else 0
    return [Trap(root, Reason.of(code), count, url) for root, code, count, url, _ in rows], total
