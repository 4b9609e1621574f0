"""The table `runs`: beginnings, heartbeats and endings."""

import os
import socket
from typing import NamedTuple

from squicrawl.model.runs import Opening, RunState
from squicrawl.store import queues
from squicrawl.store.database import Database


class RunRecord(NamedTuple):
    id: int
    crawl: int
    pass_: int
    opening: Opening


class OtherRun(NamedTuple):
    id: int
    crawl: int
    process: str
    job: str | None


def begin(database: Database, spider: str, job: str | None, crawl: int | None, pass_: int = 0) -> int:
    now = database.now()
    columns = "crawl, spider, pass, job, process, started_at, seen_at"
    cells = crawl, spider, pass_, job, f"{os.getpid()}@{socket.gethostname()}", now, now
    return int(database.value(f"insert into runs ({columns}) values (?, ?, ?, ?, ?, ?, ?) returning id", *cells))


def end(database: Database, run: int, state: RunState, detail: str | None) -> None:
    database.query("update runs set state = ?, detail = ? where id = ?", state, detail, run)


def record_false_start(database: Database, spider: str, job: str | None, state: RunState, detail: str) -> None:
    with database.transaction():
        end(database, begin(database, spider, job, None), state, detail)


def heartbeat(database: Database, run: int, now: float, rate: float) -> bool:
    """False if the run was given up for dead. Its row stays locked, so that it cannot be until this commits."""
    sql = f"update runs set seen_at = ?, rate = ? where id = ? and state = {RunState.RUNNING} returning 1"
    return bool(database.query(sql, now, rate, run))


def rejoin(database: Database, run: RunRecord, delay: float) -> None:
    now = database.now()
    database.query(f"update runs set seen_at = ?, state = {RunState.RUNNING} where id = ?", now, run.id)
    database.lock_frontier()
    queues.free(database, run.crawl, run.id, now, delay)


def living(database: Database, now: float, delay: float, besides: int = 0) -> list[OtherRun]:
    """The runs that are going. Those that died are marked as crashed, and their sites freed."""
    alive = []
    sql = f"select id, crawl, process, job, seen_at from runs where state = {RunState.RUNNING} and id <> ?"
    for *cells, seen_at in database.query(sql, besides):
        run = OtherRun(*cells)
        crash = f"update runs set state = {RunState.CRASHED} where id = ? and seen_at = ? returning 1"
        if database.is_alive(run.id, now - seen_at):
            alive.append(run)
        elif database.query(crash, run.id, seen_at):
            queues.free(database, run.crawl, run.id, min(now, seen_at + database.lease), delay)
    return alive


def last_seen(database: Database) -> float:
    return float(database.value("select max(seen_at) from runs") or 0)


def add_counts(database: Database, run: int, pages: int, indexed: int, sites: int) -> None:
    sql = "update runs set pages = pages + ?, indexed = indexed + ?, sites = sites + ? where id = ?"
    database.query(sql, pages, indexed, sites, run)


def has_indexed(database: Database, run: RunRecord) -> bool:
    """Whether any run of this pass has fetched anything."""
    return bool(database.value("select 1 from runs where crawl = ? and pass = ? and indexed > 0", run.crawl, run.pass_))
