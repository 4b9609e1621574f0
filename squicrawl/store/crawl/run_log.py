"""The runs as `status` and `crawls` show them, and which of their failures are still to be reported."""

from typing import Any

from squicrawl.model.plan import DAY
from squicrawl.model.runs import RunState
from squicrawl.model.text import timestamp
from squicrawl.store.crawl.ownership import of_crawl_sql
from squicrawl.store.database import SqlDatabase

# A run as `status --json` gives it.
RunSummary = dict[str, Any]

RUNNING = RunState.RUNNING.name.lower()
_FAILURES = {RunState.FAILED.name.lower(), RunState.CRASHED.name.lower()}
# Seconds without a commit, after which a run's last rate says nothing.
_STALLED_AFTER = 10.0
# The user clears a failed crawl with `drop`. A run that failed before it had a crawl cannot be dropped, so its failure
# lapses after this long, if others have run since.
_FAILED_START_REPORTED_FOR = 7 * DAY
_FIELDS = ("id", "crawl", "crawl_name", "spider", "pass", "job", "process", "detail", "pages", "sites")
_COLUMNS = """
    id, crawl, (select name from crawls where crawls.id = runs.crawl), spider, pass, job, process, detail, pages, sites,
    state, rate, started_at, seen_at"""


def recent(database: SqlDatabase, crawl: int | None = None, most: int = 10) -> list[RunSummary]:
    """The last runs of one crawl or of all, the latest first."""
    return _select(database, f"{of_crawl_sql(crawl)} order by id desc limit {most}")


def running(database: SqlDatabase) -> list[RunSummary]:
    """The runs that have neither ended nor died, the latest first."""
    runs = _select(database, f"state = {RunState.RUNNING} order by id desc")
    return [run for run in runs if run["outcome"] == RUNNING]


def failures(database: SqlDatabase, crawl: int | None = None) -> list[RunSummary]:
    """The runs that crashed or failed, and that no later run has superseded.

    Only a run of the same crawl does that. But a run that never began has no crawl, and a crawl that has no name, was
    never scheduled and never fetched anything is likely a mistyped one. For those, any later run of the spider will do.
    """
    last = f"select max(id) from runs where {of_crawl_sql(crawl)} and state <> {RunState.REFUSED}"
    sql = f"""
        {last} and crawl is not null group by crawl having sum(indexed) > 0 or count(job) > 0
        union {last} and crawl in (select id from crawls where key is null) group by crawl
        union {last} group by spider"""
    runs = _select(database, "id in (?) order by id desc", [key for (key,) in database.query(sql)])
    lapses_before = timestamp(database.now() - _FAILED_START_REPORTED_FOR)

    def has_lapsed(run: RunSummary) -> bool:
        return not run["crawl"] and run is not runs[0] and run["started_at"] <= lapses_before

    return [run for run in runs if run["outcome"] in _FAILURES and not has_lapsed(run)]


def _select(database: SqlDatabase, condition: str, *parameters: Any) -> list[RunSummary]:
    now = database.now()
    rows = database.query(f"select {_COLUMNS} from runs where {condition}", *parameters)
    runs = []
    for *cells, state, rate, started_at, seen_at in rows:
        run = dict(zip(_FIELDS, cells, strict=True))
        silence = now - seen_at
        # A run that was killed is stored as running until the next one finds it dead.
        if state == RunState.RUNNING and not database.is_alive(run["id"], silence):
            state = RunState.CRASHED
        is_fetching = state == RunState.RUNNING and silence < _STALLED_AFTER
        run["outcome"] = RunState(state).name.lower()
        run["pages_per_second"] = round(rate, 1) if is_fetching else 0.0
        run["started_at"] = timestamp(started_at)
        run["seen_at"] = timestamp(seen_at)
        run["seconds"] = round(max(seen_at - started_at, 0), 1)
        runs.append(run)
    return runs
