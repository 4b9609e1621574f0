"""What the modules of this package share: what each must offer, what is asked of it, and some pieces of SQL."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Protocol

from squicrawl.model.sites import Role, SiteState
from squicrawl.model.text import timestamp
from squicrawl.model.urls import twin_id
from squicrawl.store import keys
from squicrawl.store.crawl.ownership import knows_site_sql
from squicrawl.store.crawl.roles import role_sql
from squicrawl.store.database import Row, SqlDatabase

Record = dict[str, Any]


@dataclass(frozen=True)
class Selection:
    """Which records the user asks for. A field that is None does not narrow them."""

    crawl: int | None = None
    since: float | None = None  # seconds since 1970
    limit: int | None = None  # applied by `exporting.records`, so an export needs it only to choose an order
    states: frozenset[SiteState] | None = None  # of sites
    roles: frozenset[Role] | None = None  # of sites, in `crawl`


EVERYTHING = Selection()


class Export(Protocol):
    """The two functions that the module of an export has."""

    def fields(self, database: SqlDatabase, selection: Selection) -> Sequence[str]: ...

    def records(self, database: SqlDatabase, selection: Selection) -> Iterator[Record]: ...


def root_of_row(table: str) -> str:
    """SQL for the root of the site that a row of this table belongs to, if the table has `site_number`."""
    return f"(select root from sites named where named.number = {table}.site_number)"


def root_of_site(column: str) -> str:
    """SQL for the root of the site whose id is in this column. It is slower than `root_of_row`: ids are in no order."""
    return f"(select root from sites named where named.id = {column})"


@lru_cache(maxsize=4096)
def time_as_text(seconds: int) -> str:
    """Rows lie in the order in which they were made, so neighbours often have the same second."""
    return timestamp(seconds)


def select_list(fields: Sequence[str], **expressions: str) -> str:
    """SQL that selects each field: by its expression if one is given, or else as the column of that name."""
    return ", ".join(f"{expressions.get(field, field)} as out_{field}" for field in fields)


def not_before(column: str, since: float | None) -> str:
    """An SQL condition on a column that holds a time as text."""
    if since is None:
        return "true"
    return f"{column} >= '{timestamp(since)}'"


def crawls_of(database: SqlDatabase, selection: Selection) -> list[int]:
    """The crawl that was asked for, or else all, the newest first."""
    if selection.crawl is not None:
        return [selection.crawl]
    return [crawl for (crawl,) in database.query("select id from crawls order by id desc")]


def requested_since(database: SqlDatabase, rows: list[Row], since: float | None) -> list[Row]:
    """Of rows that begin with a site's id and a URL, those whose page was requested since then."""
    if since is None:
        return rows
    rows = [row for row in rows if row[0]]  # a saved page that gave a hunt its seeds has no site
    pages = [(site, twin_id(url)) for site, url, *_ in rows]
    recent = pages_fetched_since(database, pages, since)
    return [row for row, page in zip(rows, pages, strict=True) if page in recent]


def pages_fetched_since(database: SqlDatabase, pages: list[keys.Key], since: float) -> set[keys.Key]:
    return set(keys.select(database, "pages", "site, id", pages, not_before("fetched_at", since)))


def site_condition(selection: Selection) -> str:
    """An SQL condition on a row of `sites`, for the crawl, states and roles. Sites and links both go by it."""
    conditions = ["true"]
    if selection.states is not None:
        conditions.append(f"state in ({', '.join(str(state.value) for state in selection.states)})")
    if selection.crawl is not None:
        conditions.append(knows_site_sql(selection.crawl))
        if selection.roles is not None:
            wanted = ", ".join(f"'{role}'" for role in selection.roles)
            conditions.append(f"{role_sql(selection.crawl, 'sites.id')} in ({wanted})")
    return " and ".join(conditions)
