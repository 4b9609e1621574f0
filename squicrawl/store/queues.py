"""The table `queues`: a crawl's work on each site, and which run holds which."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields
from operator import attrgetter
from typing import Any

from squicrawl.model.sites import Lane, QueueStatus, SiteQueue
from squicrawl.policy.site import Site, SiteHistory
from squicrawl.store.database import Database
from squicrawl.store.packing import compact_json

_NAMES = [field.name for field in fields(SiteQueue)]
_COLUMNS, _cells = ", ".join(_NAMES), attrgetter(*_NAMES)
_LANES, _STATUSES = tuple(Lane), tuple(QueueStatus)
FREE, HELD, WAITING = QueueStatus.FREE, QueueStatus.HELD, QueueStatus.WAITING


def get(database: Database, crawl: int, sites: Iterable[int]) -> dict[int, SiteQueue]:
    sql = f"select {_COLUMNS} from queues where crawl = ? and site in (?)"
    return {row[0]: _queue(row) for row in database.query(sql, crawl, list(sites))}


def put(database: Database, crawl: int, queues: Iterable[SiteQueue]) -> None:
    database.replace("queues", "crawl, site", ", ".join(_NAMES[1:]), [(crawl, *_cells(queue)) for queue in queues])


def wake(database: Database, crawl: int, until: float) -> None:
    database.query(f"update queues set status = {FREE}, due = null where crawl = ? and due <= ?", crawl, until)


def make_untried_new(database: Database, crawl: int) -> None:
    database.query(f"update queues set lane = {Lane.NEW} where crawl = ? and requests = 0", crawl)


def count_active(database: Database, crawl: int, most: int) -> int:
    """The sites that are free or held."""
    active = f"select 1 from queues where crawl = ? and status > 0 and status < {WAITING} limit {most}"
    return int(database.value(f"select count(*) from ({active}) as active", crawl))


def has_work_before(database: Database, crawl: int, moment: float) -> bool:
    sql = "select 1 from queues where crawl = ? and due <= ? limit 1"
    return bool(count_active(database, crawl, 1) or database.value(sql, crawl, moment))


def take(database: Database, crawl: int, run: int, lane: Lane, floor: int, count: int) -> list[tuple[Site, float]]:
    """Hold the best free sites of a lane. Each comes with the time when it may be asked."""
    sql = f"""
        select {", ".join(f"q.{name}" for name in _NAMES)}, history, root, inbound, delay, ready_at
        from queues q cross join sites
        where crawl = ? and status > 0 and status = {FREE} and lane = ? and priority >= ?
            and id = site and owner is null
        order by priority desc limit ?"""
    taken = []
    for *cells, history, root, inbound, delay, ready_at in database.query(sql, crawl, lane, floor, count):
        queue, known = _queue(cells), SiteHistory.load(json.loads(history)) if history else SiteHistory()
        queue.status = HELD
        taken.append((Site(queue.site, root, queue, known, inbound, delay), ready_at))
    if keys := [site.id for site, _ in taken]:
        database.query(f"update queues set status = {HELD} where crawl = ? and site in (?)", crawl, keys)
        database.query("update sites set owner = ? where id in (?)", run, keys)
    return taken


def save(database: Database, crawl: int, ready_at: Mapping[Site, float], owner: int | None) -> None:
    """What a run has learnt of sites that it holds. With no `owner`, it lets go of them."""
    queues = [(crawl, *_cells(site.queue), compact_json(site.history.dump())) for site in ready_at]
    database.replace("queues", "crawl, site", ", ".join([*_NAMES[1:], "history"]), queues)
    waits = [(site.id, site.root, 0, moment, site.crawl_delay, owner) for site, moment in ready_at.items()]
    assignments = "ready_at = excluded.ready_at, delay = excluded.delay, owner = excluded.owner"
    database.put("sites", "id, root, first_seen, ready_at, delay, owner", waits, f"(id) do update set {assignments}")


def wanted_by(database: Database, crawls: list[int], run: int) -> list[int]:
    """The sites that a run holds, and that one of these crawls is waiting for."""
    sql = f"""
        select id from sites where owner = ? and exists (
            select 1 from queues where crawl in (?) and site = sites.id and status + 0 = {FREE})"""
    return [site for (site,) in database.query(sql, run, crawls)]


def free(database: Database, crawl: int, run: int, last_request: float, delay: float) -> None:
    """The sites of a run that is gone. What it did last is not known, so each gets a whole delay."""
    sites = [site for (site,) in database.query("select id from sites where owner = ?", run)]
    status = f"case when queued > 0 then {FREE} else {QueueStatus.EMPTY} end"
    database.query(f"update queues set status = {status}, due = null where crawl = ? and site in (?)", crawl, sites)
    wait = f"{last_request} + case when delay > {delay} then delay else {delay} end"
    sql = f"update sites set owner = null, ready_at = case when ready_at > {wait} then ready_at else {wait} end"
    database.query(f"{sql} where owner = ?", run)


def _queue(row: Sequence[Any]) -> SiteQueue:
    site, queued, requests, pages, lane, priority, standing, status, due, is_near = row
    return SiteQueue(site, queued, requests, pages, _LANES[lane], priority, standing, _STATUSES[status], due, is_near)
