"""The table `queues`: a crawl's work on each site, and which run holds which."""

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import fields
from operator import attrgetter
from typing import Any

from squicrawl.model.sites import Lane, QueueStatus, SiteQueue
from squicrawl.policy.site import Site, SiteHistory
from squicrawl.store import keys
from squicrawl.store.database import SqlDatabase
from squicrawl.store.packing import compact_json

_NAMES = [field.name for field in fields(SiteQueue)]
_COLUMNS = ", ".join(_NAMES)
_cells = attrgetter(*_NAMES)
_LANES = tuple(Lane)
_STATUSES = tuple(QueueStatus)
FREE = QueueStatus.FREE
HELD = QueueStatus.HELD
WAITING = QueueStatus.WAITING
# A query must repeat the condition of the partial index `queues_by_turn`, or SQLite does not use that.
_IS_IN_TURN_INDEX = "status > 0"


def get(database: SqlDatabase, crawl: int, sites: Iterable[int]) -> dict[int, SiteQueue]:
    # In a join, PostgreSQL takes a young table for an empty one, and looks all the sites up for each of its rows.
    is_wanted = f"site_number {database.among('select number from sites where id in (?)')}"
    sql = f"select {_COLUMNS} from queues where crawl = ? and {is_wanted}"
    return {row[0]: _queue(row) for row in database.query(sql, crawl, list(sites))}


def put(database: SqlDatabase, crawl: int, queues: Collection[SiteQueue]) -> None:
    numbers = keys.site_numbers(database, (queue.site for queue in queues))
    rows = [(crawl, numbers[queue.site], *_cells(queue)) for queue in queues]
    database.replace("queues", "crawl, site_number", _COLUMNS, rows)


def wake(database: SqlDatabase, crawl: int, until: float) -> None:
    """Free the waiting sites whose waits end by then."""
    database.query(f"update queues set status = {FREE}, due = null where crawl = ? and due <= ?", crawl, until)


def make_untried_new(database: SqlDatabase, crawl: int) -> None:
    """Move the sites that have had no request into the lane of new sites."""
    database.query(f"update queues set lane = {Lane.NEW} where crawl = ? and requests = 0", crawl)


def count_active(database: SqlDatabase, crawl: int, most: int) -> int:
    """How many sites are free or held, counting no further than `most`."""
    active = f"select 1 from queues where crawl = ? and {_IS_IN_TURN_INDEX} and status < {WAITING} limit {most}"
    return int(database.value(f"select count(*) from ({active}) as active", crawl))


def has_work_before(database: SqlDatabase, crawl: int, moment: float) -> bool:
    """Whether any site is free or held, or ends its wait by then."""
    sql = "select 1 from queues where crawl = ? and due <= ? limit 1"
    return bool(count_active(database, crawl, 1) or database.value(sql, crawl, moment))


def take(database: SqlDatabase, crawl: int, run: int, lane: Lane, floor: int, count: int) -> list[tuple[Site, float]]:
    """Have a run hold a lane's best free sites, down to priority `floor`. Each comes with the time it may be asked."""
    sql = f"""
        select {", ".join(f"q.{name}" for name in _NAMES)}, history, root, inbound, delay, ready_at
        from queues q cross join sites
        where crawl = ? and {_IS_IN_TURN_INDEX} and status = {FREE} and lane = ? and priority >= ?
            and number = site_number and owner is null
        order by priority desc limit ?"""
    taken = []
    for *cells, history, root, inbound, delay, ready_at in database.query(sql, crawl, lane, floor, count):
        queue = _queue(cells)
        site_history = SiteHistory.load(json.loads(history)) if history else SiteHistory()
        queue.hold()
        taken.append((Site(queue.site, root, queue, site_history, inbound, delay), ready_at))
    if taken:
        sql = "update sites set owner = ? where id in (?) returning number"
        numbers = [number for (number,) in database.query(sql, run, [site.id for site, _ in taken])]
        database.query(f"update queues set status = {HELD} where crawl = ? and site_number in (?)", crawl, numbers)
    return taken


def save(database: SqlDatabase, crawl: int, ready_at: Mapping[Site, float], owner: int | None) -> None:
    """Store what a run has learnt of the sites that it holds. With no `owner`, it lets go of them."""
    numbers = keys.site_numbers(database, (site.id for site in ready_at))
    sites = [site for site in ready_at if site.id in numbers]
    queues = [(crawl, numbers[site.id], *_cells(site.queue), compact_json(site.history.dump())) for site in sites]
    database.replace("queues", "crawl, site_number", f"{_COLUMNS}, history", queues)
    waits = [(site.id, ready_at[site], site.crawl_delay, owner) for site in sites]
    database.update("sites", "id", "ready_at, delay, owner", waits)


def wanted_by(database: SqlDatabase, crawls: list[int], run: int) -> list[int]:
    """The sites that a run holds, and that one of these crawls is waiting for."""
    # `+ 0` keeps the planner off the index on `status`, so that it finds each queue by its key.
    sql = f"""
        select id from sites where owner = ? and exists (
            select 1 from queues where crawl in (?) and site_number = number and status + 0 = {FREE})"""
    return [site for (site,) in database.query(sql, run, crawls)]


def free(database: SqlDatabase, crawl: int, run: int, last_request: float, delay: float) -> None:
    """Release the sites of a run that is gone. Its last requests are not known, so each site gets a whole delay."""
    numbers = [number for (number,) in database.query("select number from sites where owner = ?", run)]
    status = f"case when queued > 0 then {FREE} else {QueueStatus.EMPTY} end"
    sql = f"update queues set status = {status}, due = null where crawl = ? and site_number in (?)"
    database.query(sql, crawl, numbers)
    wait = f"{last_request} + case when delay > {delay} then delay else {delay} end"
    sql = f"update sites set owner = null, ready_at = case when ready_at > {wait} then ready_at else {wait} end"
    database.query(f"{sql} where owner = ?", run)


def _queue(row: Sequence[Any]) -> SiteQueue:
    site, queued, requests, pages, lane, priority, standing, status, due, is_near = row
    return SiteQueue(site, queued, requests, pages, _LANES[lane], priority, standing, _STATUSES[status], due, is_near)
