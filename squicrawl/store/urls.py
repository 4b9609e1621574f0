"""The table `frontier`: every URL that a crawl knows."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from operator import itemgetter
from typing import Any

from squicrawl.model.reasons import Reason
from squicrawl.model.records import Notes, Revisit, State, Tier, UrlRecord
from squicrawl.model.urls import URL_BITS
from squicrawl.policy.site import QueuedUrl
from squicrawl.store.database import Database
from squicrawl.store.packing import compact_json

_COLUMNS = ", ".join(UrlRecord._fields)
_STATES, _TIERS, _REVISITS = tuple(State), tuple(Tier), {revisit.value: revisit for revisit in Revisit}
_NO_NOTES = Notes()
_BEST = "from frontier where crawl = q.crawl and site = q.site and state = 1 order by tier desc, priority desc"
OF_A_SITE = "id between ? and ? and site = ?"


def bounds_of(site: int) -> tuple[int, int, int]:
    """The parameters of OF_A_SITE. A site's ids lie together, so it needs no index of its own."""
    return site & ~URL_BITS, site | URL_BITS, site


def get(database: Database, crawl: int, keys: Collection[int]) -> dict[int, UrlRecord]:
    sql = f"select {_COLUMNS} from frontier where crawl = ? and id in (?)"
    return {row[0]: _record(row) for row in database.query(sql, crawl, list(keys))} if keys else {}


def put(database: Database, crawl: int, records: Iterable[UrlRecord]) -> None:
    rows = [
        (crawl, key, site, url, +state, reason and reason.code, +tier, *rest, +revisit, due, spacing, _json(notes))
        for key, site, url, state, reason, tier, *rest, revisit, due, spacing, notes in records
    ]
    rows.sort(key=itemgetter(1))
    database.replace("frontier", "crawl, id", _COLUMNS.removeprefix("id, "), rows)


def scan(database: Database, crawl: int, site: int | None = None) -> Iterator[UrlRecord]:
    """All of a crawl's URLs, or those of one site."""
    own, bounds = (OF_A_SITE, bounds_of(site)) if site is not None else ("true", ())
    return map(_record, database.scan(_COLUMNS, f"frontier where crawl = ? and {own}", "id", crawl, *bounds))


def best_queued(database: Database, crawl: int, sites: list[int], most: int) -> dict[int, list[QueuedUrl]]:
    sql = f"""
        select {", ".join(f"f.{column}" for column in UrlRecord._fields)},
            (select url from frontier where crawl = f.crawl and id = f.parent),
            (select notes from memos where crawl = f.crawl and id = f.id)
        from queues q cross join frontier f
        where q.crawl = ? and q.site in (?) and f.crawl = q.crawl
            and f.id {database.among(f"select id {_BEST} limit {most}")}"""
    queued = defaultdict(list)
    for *row, found_on, memo in database.query(sql, crawl, sites):
        queued[row[1]].append(QueuedUrl(_record(row), found_on, json.loads(memo) if memo else None))
    return queued


def best_ranks(database: Database, crawl: int, sites: list[int]) -> dict[int, tuple[Tier, int]]:
    """The tier and priority of each site's best queued URL."""
    sql = f"""
        select site, (select tier {_BEST} limit 1), (select priority {_BEST} limit 1)
        from queues q where crawl = ? and site in (?)"""
    rows = database.query(sql, crawl, sites) if sites else []
    return {site: (_TIERS[tier], priority) for site, tier, priority in rows if tier is not None}


def due(database: Database, crawl: int, revisit: Revisit, by: float, most: int) -> list[UrlRecord]:
    """The longest overdue first."""
    sql = f"select {_COLUMNS} from frontier where crawl = ? and revisit = ? and due <= ? order by due limit ?"
    return [*map(_record, database.query(sql, crawl, revisit, int(by), most))]


def count_refreshing(database: Database, crawl: int) -> int:
    return int(database.value(f"select count(*) from frontier where crawl = ? and tier = {Tier.DUE}", crawl))


def change_refresh(database: Database, crawl: int, seconds_more: int) -> None:
    sql = "update frontier set due = due + cast(coalesce(spacing, 1) * ? as bigint) where crawl = ? and due is not null"
    database.query(sql, seconds_more, crawl)


def _json(notes: Notes) -> str | None:
    return compact_json(notes) if notes else None


def _record(row: Sequence[Any]) -> UrlRecord:
    key, site, url, state, reason, tier, priority, depth, parent, hint, revisit, due, spacing, notes = row
    return UrlRecord(
        key,
        site,
        url,
        _STATES[state],
        reason and Reason.of(reason),
        _TIERS[tier],
        priority,
        depth,
        parent,
        hint,
        _REVISITS[revisit],
        due,
        spacing,
        json.loads(notes) if notes else _NO_NOTES,
    )
