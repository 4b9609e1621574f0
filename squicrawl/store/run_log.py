"""The runs as `status` and `crawls` show them, and which of their failures still stand."""

from typing import Any

from squicrawl.model.plan import DAY
from squicrawl.model.runs import RunState
from squicrawl.model.text import timestamp
from squicrawl.store.database import Database

Run = dict[str, Any]

RUNNING = RunState.RUNNING.name.lower()
_FAILURES = {RunState.FAILED.name.lower(), RunState.CRASHED.name.lower()}
_STALLED_AFTER = 10.0  # seconds without a commit, after which a run's last rate says nothing
_FALSE_START_STANDS_FOR = 7 * DAY
_FIELDS = ("id", "crawl", "crawl_name", "spider", "pass", "job", "process", "detail", "pages", "sites")
_COLUMNS = ", ".join(_FIELDS).replace("crawl_name", "(select name from crawls where crawls.id = runs.crawl)")


def recent(database: Database, crawl: int | None = None, most: int = 10) -> list[Run]:
    """Of one crawl or of all, the latest first."""
    return _select(database, f"{_of(crawl)} order by id desc limit {most}")


def going(database: Database) -> list[Run]:
    runs = _select(database, f"state = {RunState.RUNNING} order by id desc")
    return [run for run in runs if run["outcome"] == RUNNING]


def failures(database: Database, crawl: int | None = None) -> list[Run]:
    """The runs that crashed or failed, and that no later run has made good.

    Only a run of the same crawl does that. But a run that never began has no crawl, and a crawl that never fetched
    anything is likely a mistyped one, so for those any later run of their spider will do.
    """
    last = f"select max(id) from runs where {_of(crawl)} and state <> {RunState.REFUSED}"
    of_crawls = f"{last} and crawl is not null group by crawl having sum(indexed) > 0 or count(job) > 0"
    of_named_crawls = f"{last} and crawl in (select id from crawls where key is null) group by crawl"
    keys = [key for (key,) in database.query(f"{of_crawls} union {of_named_crawls} union {last} group by spider")]
    runs = _select(database, "id in (?) order by id desc", keys)
    # A crawl can be dropped. A run that never began cannot, so it lapses once others have run for a while.
    lapse = timestamp(database.now() - _FALSE_START_STANDS_FOR)
    standing = (run for run in runs if run["crawl"] or run is runs[0] or run["started_at"] > lapse)
    return [run for run in standing if run["outcome"] in _FAILURES]


def _of(crawl: int | None) -> str:
    return "true" if crawl is None else f"crawl = {crawl}"


def _select(database: Database, condition: str, *parameters: Any) -> list[Run]:
    sql = f"select {_COLUMNS}, state, rate, started_at, seen_at from runs where {condition}"
    runs, now = [], database.now()
    for *cells, state, rate, started_at, seen_at in database.query(sql, *parameters):
        run, silence = dict(zip(_FIELDS, cells, strict=True)), now - seen_at
        if state == RunState.RUNNING and not database.is_alive(run["id"], silence):
            state = RunState.CRASHED
        run["outcome"] = RunState(state).name.lower()
        run["pages_per_second"] = round(rate, 1) if state == RunState.RUNNING and silence < _STALLED_AFTER else 0.0
        run |= {"started_at": timestamp(started_at), "seen_at": timestamp(seen_at)}
        runs.append(run | {"seconds": round(max(seen_at - started_at, 0), 1)})
    return runs
