"""The table `runs`, as a run writes it: its beginning, its heartbeats and its end. `run_log` reads it for people."""

import os
import socket
from typing import NamedTuple

from squicrawl.model.runs import Opening, RunState
from squicrawl.store.crawl import queues
from squicrawl.store.database import SqlDatabase


class RunRecord(NamedTuple):
    """The run of this process, as the frontier knows it."""

    id: int
    crawl: int
    pass_: int
    opening: Opening


class OtherRun(NamedTuple):
    """A run that is going in the same database, of any crawl."""

    id: int
    crawl: int
    process: str
    job: str | None


def begin(database: SqlDatabase, spider: str, job: str | None, crawl: int | None, pass_: int = 0) -> int:
    """Add a run of this process, and return its id."""
    now = database.now()
    process = f"{os.getpid()}@{socket.gethostname()}"
    columns = "crawl, spider, pass, job, process, started_at, seen_at"
    cells = (crawl, spider, pass_, job, process, now, now)
    return int(database.value(f"insert into runs ({columns}) values (?, ?, ?, ?, ?, ?, ?) returning id", *cells))


def end(database: SqlDatabase, run: int, state: RunState, detail: str | None) -> None:
    database.query("update runs set state = ?, detail = ? where id = ?", state, detail, run)


def record_failed_start(database: SqlDatabase, spider: str, job: str | None, state: RunState, detail: str) -> None:
    """Store a run that failed before it had a crawl, as on a bad argument, so that `status` reports it."""
    with database.transaction():
        run = begin(database, spider, job, None)
        end(database, run, state, detail)


def heartbeat(database: SqlDatabase, run: int, now: float, rate: float) -> bool:
    """Store that a run is alive. Returns False if another has already marked it as crashed.

    Its row stays locked until the commit, so that nobody can do that in the middle of the transaction.
    """
    sql = f"update runs set seen_at = ?, rate = ? where id = ? and state = {RunState.RUNNING} returning 1"
    return bool(database.query(sql, now, rate, run))


def rejoin(database: SqlDatabase, run: RunRecord, delay: float) -> None:
    """Go on after a lost commit, or after being taken for dead. The run gives up its sites, and takes them anew."""
    now = database.now()
    database.query(f"update runs set seen_at = ?, state = {RunState.RUNNING} where id = ?", now, run.id)
    database.lock_frontier()
    queues.free(database, run.crawl, run.id, now, delay)


def end_dead_runs(database: SqlDatabase, now: float, delay: float, own_run: int = 0) -> list[OtherRun]:
    """Mark the runs that have died as crashed, and free their sites. Returns the living, but for the run `own_run`."""
    alive = []
    sql = f"select id, crawl, process, job, seen_at from runs where state = {RunState.RUNNING} and id <> ?"
    # A run that commits meanwhile changes its `seen_at`, and is spared.
    mark_crashed = f"update runs set state = {RunState.CRASHED} where id = ? and seen_at = ? returning 1"
    for *cells, seen_at in database.query(sql, own_run):
        run = OtherRun(*cells)
        if database.is_alive(run.id, now - seen_at):
            alive.append(run)
        elif database.query(mark_crashed, run.id, seen_at):
            last_request = min(now, seen_at + database.lease)
            queues.free(database, run.crawl, run.id, last_request, delay)
    return alive


def last_seen(database: SqlDatabase) -> float:
    """When any run last committed, or 0."""
    return float(database.value("select max(seen_at) from runs") or 0)


def add_counts(database: SqlDatabase, run: int, pages: int, indexed: int, sites: int) -> None:
    sql = "update runs set pages = pages + ?, indexed = indexed + ?, sites = sites + ? where id = ?"
    database.query(sql, pages, indexed, sites, run)


def has_indexed(database: SqlDatabase, run: RunRecord) -> bool:
    """Whether any run of this pass has fetched anything."""
    return bool(database.value("select 1 from runs where crawl = ? and pass = ? and indexed > 0", run.crawl, run.pass_))
