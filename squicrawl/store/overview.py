"""How things stand, for `status`, `why` and the summary of a run. Nothing here reads a large table."""

import json
from dataclasses import dataclass
from typing import Any

from squicrawl.model.reasons import Reason
from squicrawl.model.records import State
from squicrawl.model.runs import RunState
from squicrawl.model.text import timestamp
from squicrawl.model.urls import Target, id_within
from squicrawl.store import blocks, crawls, memos, tallies, urls
from squicrawl.store.database import Database
from squicrawl.store.tallies import Tally

RUNNING = "running"
_MAX_CHAIN = 100_000


def latest_crawl(database: Database) -> int:
    return int(database.value("select crawl from runs where crawl is not null order by id desc limit 1") or 0)


def figures(database: Database, crawl: int) -> dict[str, Any]:
    """Pages and errors are those of the crawl's current pass."""
    counts = tallies.read(database, crawl)
    totals = {kind: sum(reasons.values()) for kind, reasons in counts.items()}

    def worded(state: State) -> dict[str, int]:
        return {
            reason.value: count for reason, count in counts[state].items() if reason and reason is not Reason.REDIRECT
        }

    return {
        "sites": totals[Tally.SITES_REACHED],
        "sites_found": totals[Tally.SITES_FOUND],
        "pages": totals[State.INDEXED] + totals[State.FAILED],
        "indexed": totals[State.INDEXED],
        "queued": totals[State.QUEUED],
        "errors": worded(State.FAILED),
        "flawed": worded(State.INDEXED),
        "skipped": worded(State.SKIPPED),
    }


def status(database: Database) -> dict[str, Any]:
    """The latest crawl in full, and the recent runs of all."""
    crawl, runs = latest_crawl(database), recent_runs(database)
    spider, arguments, pass_ = (
        database.query("select spider, arguments, pass from crawls where id = ?", crawl) or [("", "{}", 0)]
    )[0]
    seeds = json.loads(arguments).get("seed", [])
    workers = _workers_of(crawl, runs)
    return {
        "database": database.name,
        "crawl": {"id": crawl, "spider": spider, "seeds": seeds[:5], "seed_count": len(seeds), "pass": pass_},
        "running": any(run["outcome"] == RUNNING for run in runs),
        **figures(database, crawl),
        "sites_per_hour": round(sum(3600 * run["sites"] / max(run["seconds"], 1) for run in workers)),
        "pages_per_second": round(sum(run["pages"] / max(run["seconds"], 1) for run in workers), 1),
        "waiting": waiting_sites(database, crawl),
        "feeds": feed_troubles(database, feeds.id) if (feeds := crawls.latest(database, "feeds")) else [],
        "blocked": blocks.blocked_roots(database),
        "runs": runs,
    }


def _workers_of(crawl: int, runs: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The runs whose rates add up: those still going, or else the last and those that ran beside it."""
    own = [run for run in runs if run["crawl"] == crawl]
    running = [run for run in own if run["outcome"] == RUNNING]
    return running or [run for run in own if run["seen_at"] > runs[0]["started_at"]] or runs[:1]


def recent_runs(database: Database, most: int = 10) -> list[dict[str, Any]]:
    names = ("id", "crawl", "spider", "pass", "job", "process", "outcome", "detail", "pages", "sites")
    sql = """
        select id, crawl, spider, pass, job, process, state, detail, pages, sites, started_at, seen_at
        from runs order by id desc limit ?"""
    runs, now = [], database.now()
    for *cells, started_at, seen_at in database.query(sql, most):
        run = dict(zip(names, cells, strict=True))
        has_died = run["outcome"] == RunState.RUNNING and not database.is_alive(run["id"], now - seen_at)
        run["outcome"] = (RunState.CRASHED if has_died else RunState(run["outcome"])).name.lower()
        run |= {"started_at": timestamp(started_at), "seen_at": timestamp(seen_at)}
        runs.append(run | {"seconds": round(max(seen_at - started_at, 0), 1)})
    return runs


def waiting_sites(database: Database, crawl: int, most: int = 20) -> list[dict[str, Any]]:
    sql = """
        select root, queued, due from queues cross join sites
        where crawl = ? and due > ? and id = site order by due limit ?"""
    rows = database.query(sql, crawl, database.now(), most)
    return [{"root": root, "queued": queued, "until": timestamp(due)} for root, queued, due in rows]


def count_put_off(database: Database, crawl: int) -> tuple[int, int]:
    """The sites that must wait, and their URLs."""
    sites, urls = database.query("select count(*), sum(queued) from queues where crawl = ? and due > 0", crawl)[0]
    return sites, int(urls or 0)


def feed_troubles(database: Database, crawl: int, most: int = 200) -> list[dict[str, str]]:
    """The feeds, lists and sitemaps that failed, moved, are gone or are forbidden."""
    sql = f"""
        select id from frontier
        where crawl = ? and state in (0, 2) and coalesce(notes, '') not like '%"role":"page"%'
            and reason <> {Reason.UNLISTED.code} and (revisit = 0 or reason <> {Reason.REDIRECT.code}) limit ?"""
    troubles = []
    for key, record in urls.get(database, crawl, [key for (key,) in database.query(sql, crawl, most)]).items():
        url, reason = record.url, record.reason
        trouble = {Reason.REDIRECT: "moved", Reason.of(410): "gone", Reason.FORBIDDEN: str(reason), None: ""}.get(
            reason, f"failed: {reason}"
        )
        if reason is Reason.REDIRECT:
            onward = [*urls.get(database, crawl, memos.links_of(database, crawl, [key]).get(key, ())).values()]
            trouble += f" to {onward[0].url}" if onward and onward[0].url != url else " to its twin"
        if feed := record.notes.get("own", {}).get("feed"):
            trouble += f"; the history of {feed} is incomplete"
        troubles.append({"url": url, "trouble": trouble})
    return sorted(troubles, key=lambda trouble: trouble["url"])


@dataclass(frozen=True, slots=True)
class Story:
    """How one crawl came to a URL, and what it did with it."""

    spider: str
    crawl: int
    state: str
    reason: Reason | None
    chain: list[str]  # from the seed to the URL


def stories(database: Database, target: Target) -> list[Story]:
    found = []
    for crawl, spider in database.query("select id, spider from crawls order by id desc"):
        sql = "select url, parent, state, reason from frontier where crawl = ? and id = ?"
        # The target of a redirect from its own twin is kept under its exact URL.
        if rows := database.query(sql, crawl, id_within(target.site, target.url)) or database.query(
            sql, crawl, target.id
        ):
            _, _, state, reason = rows[0]
            chain: dict[str, None] = {}
            while rows and rows[0][0] not in chain and len(chain) < _MAX_CHAIN:
                chain[rows[0][0]] = None
                rows = database.query(sql, crawl, rows[0][1])
            found.append(
                Story(spider, crawl, State(state).name.lower(), reason and Reason.of(reason), list(reversed(chain)))
            )
    return found


def top_hits(database: Database, crawl: int, most: int) -> list[tuple[str, str, int, str | None]]:
    sql = "select url, keyword, count, summary from hits where crawl = ? order by count desc, url, keyword limit ?"
    return database.query(sql, crawl, most)
