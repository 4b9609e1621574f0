"""The tables `robots` and `turns`: what keeps the frontier from asking a site, and holds for all runs.

A row of `turns` says when a site or a server may next be asked. A run takes a turn for one request, and stores a pause
when it has been told to stay away for longer.
"""

from collections.abc import Mapping

from squicrawl.model.reasons import Reason
from squicrawl.policy.robots import Robots
from squicrawl.store import keys
from squicrawl.store.database import FLUSH_POLL, SqlDatabase

_ROBOTS = ", ".join(Robots._fields)
_KEEP_TURNS = 60.0  # seconds for which a row of `turns` is kept after its wait has ended


def robots(database: SqlDatabase, site: int, key: int) -> Robots | None:
    sql = f"select {_ROBOTS} from robots where site_number = coalesce({keys.number_of()}, 0) and id = ?"
    rows = database.query(sql, site, key)
    if not rows:
        return None
    expires_at, checked_at, failure, *rest = rows[0]
    return Robots(expires_at, checked_at, failure and Reason.of(failure), *rest)


def put_robots(database: SqlDatabase, files: Mapping[keys.Key, Robots]) -> None:
    numbers = keys.site_numbers(database, (site for site, _ in files))
    rows = [
        (numbers.get(site, 0), key, site, expires_at, checked_at, failure and failure.code, *rest)
        for (site, key), (expires_at, checked_at, failure, *rest) in files.items()
    ]
    database.replace("robots", "site_number, id", f"site, {_ROBOTS}", rows)


def ready_at(database: SqlDatabase, site: int) -> float:
    return float(database.value("select ready_at from sites where id = ?", site) or 0)


def take_turn(database: SqlDatabase, name: int | str, pause: float) -> float:
    """Claim a request to a site or a server from the other runs. Returns 0, or how long to wait."""
    if database.is_flushing():
        return FLUSH_POLL
    now = database.clock_sql
    claim = f"(name) do update set free_at = excluded.free_at where turns.free_at <= {now} returning 1"
    if database.query(f"insert into turns values (?, {now} + ?) on conflict {claim}", str(name), pause):
        return 0.0
    wait = database.value(f"select free_at - {now} from turns where name = ?", str(name))
    # The other run's turn may have ended meanwhile, but 0 would say that this claim had succeeded.
    return max(float(wait or 0), 0.001)


def put_pauses(database: SqlDatabase, pauses: Mapping[int | str, float]) -> None:
    """Keep all runs from these sites or servers until the times given. A later time that is stored stays."""
    later = "(name) do update set free_at = excluded.free_at where excluded.free_at > turns.free_at"
    database.put("turns", "name, free_at", sorted((str(name), until) for name, until in pauses.items()), later)


def pauses(database: SqlDatabase) -> dict[int | str, float]:
    """The end of each wait that is not over, by the site's id or the server's address."""
    rows = database.query("select name, free_at from turns where free_at > ?", database.now())
    return {int(name) if name.lstrip("-").isdigit() else name: until for name, until in rows}


def forget_past_turns(database: SqlDatabase) -> None:
    database.query("delete from turns where free_at < ?", database.now() - _KEEP_TURNS)


def shift(database: SqlDatabase, seconds: float) -> None:
    """Move the stored waits by as many seconds as the wall clock has been set forward or back."""
    since = database.now() - seconds - _KEEP_TURNS
    database.query("update sites set ready_at = ready_at + ? where ready_at > ?", seconds, since)
    database.query("update queues set due = due + ? where due is not null", seconds)
    database.query("update turns set free_at = free_at + ?", seconds)
    database.query("update runs set seen_at = seen_at + ? where seen_at > ?", seconds, since)
