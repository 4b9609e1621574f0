"""The table `tallies`: running counts of each crawl's URLs and sites, so that `status` reads no large table."""

from collections import Counter
from enum import IntEnum

from squicrawl.model.reasons import Reason
from squicrawl.model.records import State
from squicrawl.store.database import SqlDatabase


class Tally(IntEnum):
    """What is counted besides the URLs in each State."""

    SITES_FOUND = 4
    SITES_REACHED = 5


Tallies = Counter[tuple[State | Tally, Reason | None]]


def add(database: SqlDatabase, crawl: int, changes: Tallies) -> None:
    rows = [(crawl, kind, reason.code if reason else 0, count) for (kind, reason), count in changes.items() if count]
    add_to_stored = "(crawl, kind, reason) do update set count = tallies.count + excluded.count"
    database.put("tallies", "crawl, kind, reason, count", rows, add_to_stored)


def read(database: SqlDatabase, crawl: int) -> dict[int, dict[Reason | None, int]]:
    """A crawl's counts by State or Tally, and then by reason, the largest first."""
    counts: dict[int, dict[Reason | None, int]] = {kind: {} for kind in (*State, *Tally)}
    sql = "select kind, reason, count from tallies where crawl = ? and count > 0 order by count desc, reason"
    for kind, reason, count in database.query(sql, crawl):
        counts[kind][Reason.of(reason) if reason else None] = count
    return counts


def of_urls(database: SqlDatabase, condition: str, *parameters: object) -> Tallies:
    """The counts of the frontier's rows that meet a condition."""
    sql = f"select state, reason, count(*) from frontier where {condition} group by 1, 2"
    rows = database.query(sql, *parameters)
    return Tallies({(State(state), Reason.of(reason) if reason else None): count for state, reason, count in rows})
