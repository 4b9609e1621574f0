"""`export sites`: each site that is known. `since` keeps those first or last seen since."""

from collections.abc import Iterator, Sequence

from squicrawl.model.batching import batches
from squicrawl.model.sites import SiteState
from squicrawl.policy.nearness import shown
from squicrawl.store.crawl import roles
from squicrawl.store.database import SqlDatabase
from squicrawl.store.exporting.base import Record, Selection, root_of_site, select_list, site_condition, time_as_text
from squicrawl.store.reports.directory import PAGE_COUNT

_FIELDS = (
    *("root", "title", "pages", "inbound", "first_seen", "feed"),
    *("url", "state", "moved_to", "language", "description", "last_seen", "nearness"),
)
_FIELDS_OF_A_CRAWL = ("role", "depth", "notes")
_STATE_NAMES = {state.value: state.name.lower() for state in SiteState}


def fields(database: SqlDatabase, selection: Selection) -> Sequence[str]:
    return _FIELDS if selection.crawl is None else _FIELDS + _FIELDS_OF_A_CRAWL


def records(database: SqlDatabase, selection: Selection) -> Iterator[Record]:
    names = fields(database, selection)
    columns = select_list(names, **_expressions(selection.crawl))
    for rows in batches(database.scan(f"id, {columns}", f"sites where {_condition(selection)}", "number")):
        sites = {key: _readable(dict(zip(names, cells, strict=True))) for key, *cells in rows}
        if selection.crawl is not None:
            _add_what_the_crawl_knows(database, selection.crawl, sites)
        yield from sites.values()


def _expressions(crawl: int | None) -> dict[str, str]:
    """SQL for the fields that are no column of `sites`, or that have another value in one crawl."""
    expressions = {"pages": PAGE_COUNT, "moved_to": root_of_site("sites.moved_to")}
    if crawl is None:
        return expressions
    own_nearness = f"(select n.nearness from nearness n where crawl = {crawl} and site = sites.id and is_read)"
    return expressions | {
        "pages": f"coalesce((select pages from queues where crawl = {crawl} and site_number = sites.number), 0)",
        "nearness": f"coalesce({own_nearness}, sites.nearness)",
        "role": roles.role_sql(crawl, "sites.id"),
        "depth": f"(select min(f.depth) from frontier f where f.crawl = {crawl} and f.site_number = sites.number)",
        "notes": "null",
    }


def _condition(selection: Selection) -> str:
    condition = site_condition(selection)
    if selection.since is None:
        return condition
    return f"{condition} and (first_seen >= {selection.since} or last_seen >= {selection.since})"


def _readable(site: Record) -> Record:
    site["state"] = _STATE_NAMES[site["state"]]
    site["first_seen"] = time_as_text(site["first_seen"])
    site["last_seen"] = site["last_seen"] and time_as_text(site["last_seen"])
    return site


def _add_what_the_crawl_knows(database: SqlDatabase, crawl: int, sites: dict[int, Record]) -> None:
    notes = roles.notes_of(database, crawl, sites)
    for key, site in sites.items():
        site["notes"] = notes.get(key, {})
        site["nearness"] = site["nearness"] and shown(site["nearness"])
