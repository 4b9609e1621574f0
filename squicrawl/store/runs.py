"""Crawls and their runs: beginning, resuming, passes, heartbeats and endings."""

import json
import os
import socket
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from squicrawl.frontier.records import STATE_NAMES
from squicrawl.plan import Plan
from squicrawl.policy.pacing import HORIZON
from squicrawl.store.database import LEASE, Database

FINISHED, STOPPED, FAILED, CRASHED = "finished", "stopped", "failed", "crashed"
# Refusals that were the site's doing or the settings', and may have changed by the next pass.
_ASKED_AGAIN = "('forbidden by robots.txt', 'private address', 'dropped by a middleware')"


@dataclass(frozen=True, slots=True)
class Run:
    id: int
    crawl: int
    pass_: int
    model: str | None
    opening: str  # "new", "resumed" or "new pass"


def latest_arguments(database: Database, spider: str) -> dict[str, Any] | None:
    sql = "select arguments from runs join crawls on crawls.id = crawl where spider = ? order by runs.id desc limit 1"
    arguments = database.value(sql, spider)
    return json.loads(arguments) if arguments else None


def begin(database: Database, plan: Plan, job: str | None, delay: float) -> Run:
    with database.transaction():
        database.lock_frontier()
        now = database.now()
        last_seen = database.value("select max(seen_at) from runs") or 0
        if last_seen > now + 5 and not database.is_shared:  # the clock was set back since
            shift_waits(database, now - last_seen)
        bury_dead(database, 0, now, delay)
        name, arguments = plan.name, json.dumps(plan.arguments())
        known = database.query("select id, pass, finished, model from crawls where name = ?", name)
        if known:
            (crawl, pass_, is_finished, model), opening = known[0], "resumed"
            if is_finished:
                pass_, opening = pass_ + 1, "new pass"
                _begin_pass(database, crawl, delay)
            sql = "update crawls set arguments = ?, pass = ?, finished = false where id = ?"
            database.query(sql, arguments, pass_, crawl)
        else:
            sql = "insert into crawls (name, spider, arguments) values (?, ?, ?) returning id"
            crawl, pass_, model, opening = database.value(sql, name, plan.spider, arguments), 1, None, "new"
        sql = "insert into runs (crawl, pass, job, process, started_at, seen_at) values (?, ?, ?, ?, ?, ?) returning id"
        now = database.now()
        run = database.value(sql, crawl, pass_, job, f"{os.getpid()}@{socket.gethostname()}", now, now)
    return Run(run, crawl, pass_, model, opening)


def _begin_pass(database: Database, crawl: int, delay: float) -> None:
    """A site so slow that each run gets one page of it finishes its last pass first."""
    too_slow = f"""
        select site from queues join sites on id = site
        where crawl = {crawl} and due is not null and (delay > {HORIZON} or {delay} > {HORIZON})"""
    again = f"crawl = ? and not once and (state >= 2 or reason in {_ASKED_AGAIN}) and site not in ({too_slow})"
    tallies: Counter[tuple[str, str]] = Counter()
    for state, reason, count in database.query(
        f"select state, reason, count(*) from frontier where {again} group by 1, 2", crawl
    ):
        tallies[STATE_NAMES[state], reason or ""] -= count
        tallies["queued", ""] += count
    add_tallies(database, crawl, tallies)
    database.query(f"update frontier set state = 1, reason = null where {again}", crawl)
    queued = "from frontier f where f.crawl = queues.crawl and f.site = queues.site and state = 1"
    sql = f"""
        update queues set queued = (select count(*) {queued}), due = coalesce(due, 0),
            priority = (select max(priority) {queued}) + standing
        where crawl = ? and exists (select 1 {queued})"""
    database.query(sql, crawl)


def heartbeat(database: Database, run: Run, now: float) -> bool:
    """False if the run was given up for dead. Its row stays locked, so that it cannot be until this commits."""
    return bool(database.query("update runs set seen_at = ? where id = ? and outcome is null returning 1", now, run.id))


def rejoin(database: Database, run: Run, delay: float) -> None:
    now = database.now()
    database.query("update runs set seen_at = ?, outcome = null where id = ?", now, run.id)
    database.lock_frontier()
    _free_sites(database, run.id, run.crawl, now, delay)


def bury_dead(database: Database, survivor: int, now: float, delay: float, crawl: int = 0) -> int:
    """Mark the runs that died as crashed, and free their sites. Returns how many workers `crawl` has."""
    workers = 0
    for run, its_crawl, seen_at in database.query("select id, crawl, seen_at from runs where outcome is null"):
        if run == survivor or database.is_alive(now - seen_at):
            workers += its_crawl == crawl
        elif database.query(
            "update runs set outcome = ? where id = ? and seen_at = ? returning 1", CRASHED, run, seen_at
        ):
            _free_sites(database, run, its_crawl, min(now, seen_at + LEASE), delay)
    return workers


def _free_sites(database: Database, run: int, crawl: int, last_request: float, delay: float) -> None:
    """What the run did last is not known, so each of its sites gets a whole delay from now."""
    sites = [site for (site,) in database.query("select id from sites where owner = ?", run)]
    sql = "update queues set due = case when queued > 0 then 0 end where crawl = ? and site in (?)"
    database.query(sql, crawl, sites)
    wait = f"{last_request} + case when delay > {delay} then delay else {delay} end"
    sql = f"update sites set owner = null, ready_at = case when ready_at > {wait} then ready_at else {wait} end"
    database.query(f"{sql} where owner = ?", run)


def shift_waits(database: Database, seconds: float) -> None:
    since = database.now() - seconds
    database.query("update sites set ready_at = ready_at + ? where ready_at > ?", seconds, since - 60)
    database.query("update queues set due = due + ? where due > 0", seconds)
    database.query("update runs set seen_at = seen_at + ? where seen_at > ?", seconds, since - 60)


def add_counts(database: Database, run: Run, pages: int, indexed: int, sites: int) -> None:
    sql = "update runs set pages = pages + ?, indexed = indexed + ?, sites = sites + ? where id = ?"
    database.query(sql, pages, indexed, sites, run.id)


def add_tallies(database: Database, crawl: int, tallies: Mapping[tuple[str, str], int]) -> None:
    rows = [(crawl, *key, count) for key, count in tallies.items() if count]
    add = "(crawl, name, reason) do update set count = tallies.count + excluded.count"
    database.put("tallies", "crawl, name, reason, count", rows, add)


def share_redirects(database: Database, run: Run, ours: dict[str, str]) -> dict[str, str]:
    stored: dict[str, str] = json.loads(database.value("select redirects from crawls where id = ?", run.crawl))
    if ours.items() - stored.items():
        database.query("update crawls set redirects = ? where id = ?", json.dumps(stored | ours), run.crawl)
    return stored | ours


def save_model(database: Database, run: Run, model: str) -> None:
    database.query("update crawls set model = ? where id = ?", model, run.crawl)


def has_indexed(database: Database, run: Run) -> bool:
    """Whether any run of this pass has fetched anything."""
    return bool(database.value("select 1 from runs where crawl = ? and pass = ? and indexed > 0", run.crawl, run.pass_))


def end(database: Database, run: Run, outcome: str, detail: str | None, is_drained: bool) -> None:
    database.query("update runs set outcome = ?, detail = ? where id = ?", outcome, detail, run.id)
    if is_drained or not database.value("select 1 from queues where crawl = ? and due is not null limit 1", run.crawl):
        database.query("update crawls set finished = true where id = ? and pass = ?", run.crawl, run.pass_)
