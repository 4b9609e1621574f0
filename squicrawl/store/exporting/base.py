"""What the modules of this package share: what each must offer, what is asked of it, and some pieces of SQL."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from squicrawl.model.sites import Role, SiteState
from squicrawl.model.text import timestamp
from squicrawl.store.database import Database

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

    def fields(self, database: Database, selection: Selection) -> Sequence[str]: ...

    def records(self, database: Database, selection: Selection) -> Iterator[Record]: ...


def root_of_site(column: str) -> str:
    """SQL for the root of the site whose id is in this column."""
    return f"(select root from sites named where named.id = {column})"


def select_list(fields: Sequence[str], **expressions: str) -> str:
    """SQL that selects each field: by its expression if one is given, or else as the column of that name."""
    return ", ".join(f"{expressions.get(field, field)} as out_{field}" for field in fields)


def not_before(column: str, since: float | None) -> str:
    """An SQL condition on a column that holds a time as text."""
    if since is None:
        return "true"
    return f"{column} >= '{timestamp(since)}'"
