"""The table `frontier`: every URL that a crawl knows."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

from squicrawl.model.reasons import Reason
from squicrawl.model.records import Notes, Revisit, State, Tier, UrlRecord
from squicrawl.policy.site import QueuedUrl
from squicrawl.store import keys
from squicrawl.store.crawl import memos
from squicrawl.store.database import Row, SqlDatabase
from squicrawl.store.packing import compact_json

COLUMNS = ", ".join(UrlRecord.__struct_fields__)
# SQL on the frontier's row `f`: the URL of the page that it was found on.
FOUND_ON = f"""(
    select url from frontier where crawl = f.crawl and id = f.parent
    and site_number = case when f.parent_site is null then f.site_number else {keys.number_of("f.parent_site")} end)"""
# SQL on the row `q` of `queues`: that site's queued URLs, the best first.
_BEST_QUEUED = f"""
    from frontier where crawl = q.crawl and site_number = q.site_number and state = {State.QUEUED}
    order by tier desc, priority desc"""
_STATES = tuple(State)
_TIERS = tuple(Tier)
_REVISITS = {revisit.value: revisit for revisit in Revisit}
_NO_NOTES = Notes()


def read(database: SqlDatabase, crawl: int, wanted: Collection[keys.Key]) -> dict[int, UrlRecord]:
    """The records of those of these URLs that the crawl knows, by id."""
    return {row[0]: from_row(row) for row in keys.select(database, "frontier", COLUMNS, wanted, f"crawl = {crawl}")}


def get(database: SqlDatabase, crawl: int, ids: Iterable[int]) -> dict[int, UrlRecord]:
    """As `read`, for a caller that does not know the URLs' sites."""
    return read(database, crawl, keys.of_ids(database, ids))


def put(database: SqlDatabase, crawl: int, records: Collection[UrlRecord]) -> None:
    numbers = keys.site_numbers(database, {record.site for record in records})
    rows = sorted((crawl, numbers[record.site], *to_row(record)) for record in records)
    database.replace("frontier", "crawl, site_number, id", COLUMNS.removeprefix("id, "), rows)


def scan(database: SqlDatabase, crawl: int, site: int | None = None) -> Iterator[UrlRecord]:
    """All of a crawl's URLs, or those of one site."""
    if site is None:
        rows = database.scan(COLUMNS, "frontier where crawl = ?", "site_number, id", crawl)
    else:
        of_site = f"frontier where crawl = ? and site_number = {keys.number_of()}"
        rows = database.scan(COLUMNS, of_site, "id", crawl, site)
    return map(from_row, rows)


def best_queued(database: SqlDatabase, crawl: int, sites: list[int], most: int) -> dict[int, list[QueuedUrl]]:
    """The `most` best queued URLs of each site, each with the page that it was found on and its last request's memo."""
    sql = f"""
        select {", ".join(f"f.{column}" for column in UrlRecord.__struct_fields__)}, {FOUND_ON}, m.notes,
            m.revision = (select revision from pages where site_number = m.site_number and id = m.page)
        from sites s cross join queues q cross join frontier f
            left join memos m on m.crawl = f.crawl and m.site_number = f.site_number and m.id = f.id
        where s.id in (?) and q.crawl = ? and q.site_number = s.number
            and f.crawl = q.crawl and f.site_number = q.site_number
            and f.id {database.among(f"select id {_BEST_QUEUED} limit {most}")}"""
    queued = defaultdict(list)
    for *row, found_on, notes, is_current in database.query(sql, sites, crawl):
        record = from_row(row)
        queued[record.site].append(QueuedUrl(record, found_on, memos.parse(notes, is_current)))
    return queued


def best_ranks(database: SqlDatabase, crawl: int, sites: list[int]) -> dict[int, tuple[Tier, int]]:
    """The tier and priority of each site's best queued URL."""
    sql = f"""
        select s.id, (select tier {_BEST_QUEUED} limit 1), (select priority {_BEST_QUEUED} limit 1)
        from sites s cross join queues q where s.id in (?) and q.crawl = ? and q.site_number = s.number"""
    rows = database.query(sql, sites, crawl) if sites else []
    return {site: (_TIERS[tier], priority) for site, tier, priority in rows if tier is not None}


def due(database: SqlDatabase, crawl: int, revisit: Revisit, by: float, most: int) -> list[UrlRecord]:
    """The URLs with this kind of revisit that are due by then, the longest overdue first."""
    sql = f"select {COLUMNS} from frontier where crawl = ? and revisit = ? and due <= ? order by due limit ?"
    return [from_row(row) for row in database.query(sql, crawl, revisit, int(by), most)]


def count_refreshing(database: SqlDatabase, crawl: int) -> int:
    """How many URLs are queued because they fell due again."""
    return int(database.value(f"select count(*) from frontier where crawl = ? and tier = {Tier.DUE}", crawl))


def change_refresh(database: SqlDatabase, crawl: int, seconds_more: int) -> None:
    """Move the due times after the crawl's `refresh` has grown by so many seconds, or shrunk."""
    sql = "update frontier set due = due + cast(coalesce(spacing, 1) * ? as bigint) where crawl = ? and due is not null"
    database.query(sql, seconds_more, crawl)


def to_row(record: UrlRecord) -> Row:
    """The cells of COLUMNS. Unary `+` makes plain integers of the enums, which SQLite's driver takes more quickly."""
    return (
        record.id,
        record.site,
        record.url,
        +record.state,
        record.reason and record.reason.code,
        +record.tier,
        record.priority,
        record.depth,
        record.parent,
        record.hint,
        +record.revisit,
        record.due,
        record.spacing,
        compact_json(record.notes) if record.notes else None,
        None if record.parent_site == record.site else record.parent_site,
    )


def from_row(row: Sequence[Any]) -> UrlRecord:
    key, site, url, state, reason, tier, priority, depth, parent, hint, revisit, due, spacing, notes, parent_site = row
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
        site if parent_site is None else parent_site,
    )
