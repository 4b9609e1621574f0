"""Wordings become codes, a queue's lane leaves its priority, and what was fetched gets a time when it is due."""

import json
from typing import Any

from squicrawl.model.urls import origin_of
from squicrawl.store.database import SqlDatabase
from squicrawl.store.migrations.rebuilding import id_ranges, kept, mapped, rebuild
from squicrawl.store.migrations.version2.cells import DOWNLOAD_ERROR, REASONS, compact_json
from squicrawl.store.schema import Schema

_REFRESH_INTERVAL = 7 * 24 * 3600  # the default of release 0.2.0
_RUN_STATES = {"finished": 1, "stopped": 2, "failed": 3, "crashed": 4}
_TALLY_KINDS = {"skipped": 0, "queued": 1, "failed": 2, "indexed": 3, "sites": 4, "reached": 5}
_FEED_SPIDER_NOTES = ("role", "site", "stale", "feed", "feed_id")
# The parts of a site's history that format 2 keeps, with their new names. What was known of traps is learnt again.
_HISTORY_NAMES = {
    "introduced": "introduced",
    "yields": "yields",
    "failures": "failures",
    "renders": "renders",
    "dilution": "ancestry",
}
# SQL for the code of the wording in `old.reason`.
_STATUS_OR_ERROR = (
    f"case when old.reason like 'HTTP ___' then cast(substr(old.reason, 6) as integer) else {DOWNLOAD_ERROR} end"
)
_REASON_CODE = f"case when old.reason <> '' then {mapped('old.reason', REASONS, _STATUS_OR_ERROR)} end"


def migrate(database: SqlDatabase, schema: Schema) -> None:
    database.query("drop table if exists turns")
    schema.create("turns", "reasons", "editions")
    _upgrade_crawls_and_runs(database, schema)
    _upgrade_frontier(database, schema)
    _upgrade_notes(database)
    _upgrade_queues(database, schema)
    _upgrade_tallies(database, schema)
    _widen_path_scopes(database)
    database.query("alter table pages add column failing_since bigint")
    database.query("alter table pages add column extra text")
    rebuild(schema, "blocks", kept("site, root") | {"host": "''", "folder": "''"})
    # Format 2 keeps the rules in another form, so each robots.txt expires and is read again.
    expired = {"checked_at": "fetched_at", "expires_at": "0", "has_answered": "true"}
    rebuild(schema, "robots", kept("id, site") | expired)


def _upgrade_crawls_and_runs(database: SqlDatabase, schema: Schema) -> None:
    names = {"key": "old.name", "name": "old.spider || '-' || old.id"}
    rebuild(schema, "crawls", kept("id, spider, arguments, pass, finished, redirects, model") | names)
    columns = kept("id, crawl, pass, job, process, started_at, seen_at, detail, pages, indexed, sites")
    columns["spider"] = "(select spider from crawls where id = old.crawl)"
    columns["state"] = mapped("outcome", _RUN_STATES, 0)
    rebuild(schema, "runs", columns)
    database.continue_serials("crawls", "runs")


def _upgrade_frontier(database: SqlDatabase, schema: Schema) -> None:
    """Format 1 did not keep when a crawl fetched a URL, so each is due a whole interval after the last run."""
    was_requested = "state >= 2"
    was_refused = "reason in ('forbidden by robots.txt', 'private address', 'dropped by a middleware')"
    is_home = "url like '%/' and url not like '%/%/%/%/'"
    last_run = int(database.value("select max(seen_at) from runs") or 0)
    columns = kept("crawl, id, site, url, state, priority, depth, parent, hint, notes") | {
        "reason": _REASON_CODE,
        "tier": "1",
        # The codes stand for never, a seed, a home page and any other page.
        "revisit": f"case when once then 0 when depth = 0 then 4 when {is_home} then 3 else 2 end",
        "due": f"case when not once and ({was_requested} or {was_refused}) then {last_run + _REFRESH_INTERVAL} end",
        "spacing": f"case when {was_requested} then 1 end",
    }
    rebuild(schema, "frontier", columns, "id")


def _upgrade_notes(database: SqlDatabase) -> None:
    for (crawl,) in database.query("select id from crawls"):
        for bounds in id_ranges("Upgrading notes"):
            sql = "select id, notes from frontier where crawl = ? and id between ? and ? and notes is not null"
            for key, stored in database.query(sql, crawl, *bounds):
                notes = json.loads(stored)
                renamed = _renamed_notes(notes)
                if renamed != notes:
                    sql = "update frontier set notes = ? where crawl = ? and id = ?"
                    database.query(sql, compact_json(renamed), crawl, key)


def _renamed_notes(old: dict[str, Any]) -> dict[str, Any]:
    notes = dict(old)
    if "barren" in notes:
        notes["repeats"] = notes.pop("barren")
    if "role" in notes:
        notes["is_listed"] = True
    if "role" in notes or "feed_id" in notes:
        notes["own"] = {name: notes.pop(name) for name in _FEED_SPIDER_NOTES if name in notes}
    return notes


def _upgrade_queues(database: SqlDatabase, schema: Schema) -> None:
    """Format 1 added 10,000 to the priority of a new site, and took 10,000 from that of one that was put off."""
    columns = kept("crawl, site, queued, standing") | {
        "requests": "old.pages",
        "pages": "case when reached then (select count(*) from pages where site = old.site and indexed) else 0 end",
        "lane": "case when priority >= 5000 then 1 when priority >= -5000 then 2 else 3 end",
        "priority": "priority + case when priority >= 5000 then -10000 when priority >= -5000 then 0 else 10000 end",
        # The codes stand for empty, free, held by a run and waiting.
        "status": "case when due is null then 0 when due = 0 then 1 when due < 0 then 2 else 3 end",
        "due": "case when due > 0 then due end",
        "history": "memory",
    }
    rebuild(schema, "queues", columns, "site")
    only_history = "(crawl, site) do update set history = excluded.history"
    for (crawl,) in database.query("select id from crawls"):
        for bounds in id_ranges("Upgrading sites"):
            sql = "select site, history from queues where crawl = ? and site between ? and ? and history is not null"
            histories = database.query(sql, crawl, *bounds)
            # Every row exists, so the zeros are never written. An insert needs them all the same.
            rows = [(crawl, site, 0, 0, 0, _renamed_history(history)) for site, history in histories]
            database.put("queues", "crawl, site, lane, priority, status, history", rows, only_history)


def _renamed_history(stored: str) -> str:
    history = json.loads(stored)
    return json.dumps({_HISTORY_NAMES[name]: value for name, value in history.items() if name in _HISTORY_NAMES})


def _upgrade_tallies(database: SqlDatabase, schema: Schema) -> None:
    sql = f"""
        select crawl, {mapped("name", _TALLY_KINDS)}, coalesce({_REASON_CODE}, 0), sum(count)
        from tallies as old group by 1, 2, 3"""
    rows = [(crawl, kind, reason, int(count)) for crawl, kind, reason, count in database.query(sql)]
    database.query("drop table tallies")
    schema.create("tallies")
    database.put("tallies", "crawl, kind, reason, count", rows)


def _widen_path_scopes(database: SqlDatabase) -> None:
    """A seed such as /docs/intro stood for its folder. Format 2 learns that as the seed is read, which it was."""
    for crawl, arguments, redirects in database.query("select id, arguments, redirects from crawls"):
        if json.loads(arguments).get("scope") == "path":
            seeds = database.query("select url from frontier where crawl = ? and depth = 0 and state = 3", crawl)
            folders = {url: folder for (url,) in seeds if (folder := _folder_around(url))}
            widened = json.dumps(folders | json.loads(redirects))
            database.query("update crawls set redirects = ? where id = ?", widened, crawl)


def _folder_around(seed: str) -> str | None:
    """None for a seed that is a folder itself, as /docs/, /docs and /users/~ann are."""
    folder, _, name = seed.partition("?")[0].rpartition("/")
    if not name or folder == origin_of(seed) or name.startswith(("~", "@")):
        return None
    return f"{folder}/"
