"""Sentences become codes, a queue's lane leaves its priority, and what was fetched gets a time when it is due."""

import json
from typing import Any

from squicrawl.model.plan import DEFAULT_REFRESH
from squicrawl.policy.scope import folder_around
from squicrawl.store.database import Database
from squicrawl.store.migrations.rebuilding import id_ranges, kept, mapped, rebuild
from squicrawl.store.schema import Schema

_REASONS = {
    "nofollow": 1,
    "found on a page that does not match": 2,
    "no longer listed": 3,
    "listed by another site's sitemap": 6,
    "too many lists within lists": 7,
    "out of scope": 10,
    "matches deny": 11,
    "does not match allow": 12,
    "too deep": 13,
    "URL too long": 14,
    "not a page": 15,
    "not an http(s) URL": 19,
    "trap: nothing new": 20,
    "trap: endless filters": 21,
    "trap: URL keeps growing": 22,
    "too many redirects": 23,
    "redirect loop": 24,
    "forbidden by robots.txt": 30,
    "private address": 31,
    "blocked": 32,
    "request was not storable": 33,
    "dropped by a middleware": 34,
    "no such host": 40,
    "DNS failure": 41,
    "connection refused": 42,
    "cannot connect": 43,
    "network unreachable": 44,
    "TLS failure": 45,
    "bad certificate": 46,
    "timeout": 47,
    "connection lost": 48,
    "malformed response": 49,
    "robots.txt redirects out of reach": 50,
    "redirect": 60,
    "bad redirect": 61,
    "too large": 62,
    "incomplete body": 63,
    "bad compression": 64,
    "not rendered": 65,
    "malformed XML": 66,
    "malformed JSON": 67,
    "XML entities": 68,
    "not a feed": 69,
    "cut at 50,000 entries": 70,
}
_DOWNLOAD_ERROR = 51  # version 1 kept the name of the exception, as `pages.error` still does
_ASKED_AGAIN = "('forbidden by robots.txt', 'private address', 'dropped by a middleware')"
_RUN_STATES = {"finished": 1, "stopped": 2, "failed": 3, "crashed": 4}
_TALLIES = {"skipped": 0, "queued": 1, "failed": 2, "indexed": 3, "sites": 4, "reached": 5}
_FEED_NOTES = ("role", "site", "stale", "feed", "feed_id")
_HISTORY = {"introduced": "introduced", "yields": "yields", "failures": "failures", "renders": "renders"}
_HISTORY |= {"dilution": "ancestry"}


def migrate(database: Database, schema: Schema) -> None:
    database.query("drop table if exists turns")
    schema.create("turns", "reasons", "editions")
    _crawls(database, schema)
    _frontier(database, schema)
    _queues(database, schema)
    _path_scopes(database)
    for column in ("failing_since bigint", "extra text"):
        database.query(f"alter table pages add column {column}")
    rebuild(schema, "blocks", kept("site, root") | {"host": "''", "folder": "''"})
    # Rules are now kept in another form, so each robots.txt is read again.
    rebuild(
        schema, "robots", kept("id, site") | {"checked_at": "fetched_at", "expires_at": "0", "has_answered": "true"}
    )
    tallies = f"select crawl, {mapped('name', _TALLIES)}, coalesce({_reason()}, 0), sum(count) from tallies as old"
    rows = [(*key, int(count)) for *key, count in database.query(f"{tallies} group by 1, 2, 3")]
    database.query("drop table tallies")
    schema.create("tallies")
    database.put("tallies", "crawl, kind, reason, count", rows)


def _reason() -> str:
    other = (
        f"case when old.reason like 'HTTP ___' then cast(substr(old.reason, 6) as integer) else {_DOWNLOAD_ERROR} end"
    )
    return f"case when old.reason <> '' then {mapped('old.reason', _REASONS, other)} end"


def _crawls(database: Database, schema: Schema) -> None:
    names = {"key": "old.name", "name": "old.spider || '-' || old.id"}
    rebuild(schema, "crawls", kept("id, spider, arguments, pass, finished, redirects, model") | names)
    columns = kept("id, crawl, pass, job, process, started_at, seen_at, detail, pages, indexed, sites")
    columns["spider"] = "(select spider from crawls where id = old.crawl)"
    rebuild(schema, "runs", columns | {"state": mapped("outcome", _RUN_STATES, 0)})
    database.continue_serials("crawls", "runs")


def _path_scopes(database: Database) -> None:
    """A seed such as /docs/intro stood for its folder. That is now learnt from its page, which was read already."""
    for crawl, arguments, redirects in database.query("select id, arguments, redirects from crawls"):
        if json.loads(arguments).get("scope") == "path":
            seeds = database.query("select url from frontier where crawl = ? and depth = 0 and state = 3", crawl)
            folders = {url: folder for (url,) in seeds if (folder := folder_around(url))}
            database.query(
                "update crawls set redirects = ? where id = ?", json.dumps(folders | json.loads(redirects)), crawl
            )


def _frontier(database: Database, schema: Schema) -> None:
    """Version 1 did not keep when a crawl fetched a URL, so each is due a whole interval after the last run."""
    is_refreshed = f"not once and (state >= 2 or reason in {_ASKED_AGAIN})"
    is_home = "url like '%/' and url not like '%/%/%/%/'"
    last_run = int(database.value("select max(seen_at) from runs") or 0)
    columns = kept("crawl, id, site, url, state, priority, depth, parent, hint, notes") | {
        "reason": _reason(),
        "tier": "1",
        "revisit": f"case when once then 0 when depth = 0 then 4 when {is_home} then 3 else 2 end",
        "due": f"case when {is_refreshed} then {last_run + DEFAULT_REFRESH} end",
        "spacing": "case when state >= 2 then 1 end",
    }
    rebuild(schema, "frontier", columns, "id")
    with_notes = (
        "frontier where crawl = ? and id between ? and ? and (notes like '%\"barren\"%' or notes like '%\"role\"%'"
    )
    for (crawl,) in database.query("select id from crawls"):
        for bounds in id_ranges("Upgrading notes"):
            rows = database.query(f"select id, notes from {with_notes} or notes like '%\"feed_id\"%')", crawl, *bounds)
            for key, notes in rows:
                sql = "update frontier set notes = ? where crawl = ? and id = ?"
                database.query(sql, json.dumps(_notes(json.loads(notes)), separators=(",", ":")), crawl, key)


def _notes(notes: dict[str, Any]) -> dict[str, Any]:
    if "barren" in notes:
        notes["repeats"] = notes.pop("barren")
    if "role" in notes:
        notes["is_listed"] = True
    if own := {name: notes.pop(name) for name in _FEED_NOTES if name in notes}:
        notes["own"] = own
    return notes


def _queues(database: Database, schema: Schema) -> None:
    columns = kept("crawl, site, queued, standing") | {
        "requests": "old.pages",
        "pages": "case when reached then (select count(*) from pages where site = old.site and indexed) else 0 end",
        "lane": "case when priority >= 5000 then 1 when priority >= -5000 then 2 else 3 end",
        "priority": "priority + case when priority >= 5000 then -10000 when priority >= -5000 then 0 else 10000 end",
        "status": "case when due is null then 0 when due = 0 then 1 when due < 0 then 2 else 3 end",
        "due": "case when due > 0 then due end",
        "history": "memory",
    }
    rebuild(schema, "queues", columns, "site")
    for (crawl,) in database.query("select id from crawls"):
        for bounds in id_ranges("Upgrading sites"):
            sql = "select site, history from queues where crawl = ? and site between ? and ? and history is not null"
            rows = [(crawl, site, 0, 0, 0, _history(saved)) for site, saved in database.query(sql, crawl, *bounds)]
            only_history = "(crawl, site) do update set history = excluded.history"
            database.put("queues", "crawl, site, lane, priority, status, history", rows, only_history)


def _history(saved: str) -> str:
    """What was known of traps is learnt again, in today's way."""
    return json.dumps({_HISTORY[name]: value for name, value in json.loads(saved).items() if name in _HISTORY})
