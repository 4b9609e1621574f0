"""What a crawl has stored, for a Python program. The commands `search` and `export` use this module too."""

import os
import time
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, date, datetime
from typing import TYPE_CHECKING, Any, Self

from squicrawl.model.errors import BadArgument, Problem
from squicrawl.model.sites import Role, SiteState
from squicrawl.model.units import seconds_in
from squicrawl.store import exporting, open_database
from squicrawl.store.crawl import crawls
from squicrawl.store.reports.members import Members

if TYPE_CHECKING:
    from squicrawl.search.results import Results

__all__ = ["Database", "Problem"]

Moment = str | date | float


class Database:
    """A SQLite file or a postgresql:// URL, open for reading. A crawl may be writing to it.

    Use it in a `with` statement. Whatever goes wrong raises a `Problem`, whose text names the cause.
    """

    def __init__(self, path_or_url: str | os.PathLike[str]) -> None:
        self._store = open_database(os.fspath(path_or_url))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._store.close()

    def search(
        self, query: str, limit: int = 10, crawl: str | None = None, roles: Collection[str] = (), newest: bool = False
    ) -> list[dict[str, Any]]:
        """The records of `search --json`. The arguments are that command's options."""
        from squicrawl.search.results import record_of  # an export has no need to load the search library

        return [record_of(hit) for hit in self.results(query, limit, crawl, roles, newest).hits]

    def results(
        self, query: str, limit: int = 10, crawl: str | None = None, roles: Collection[str] = (), newest: bool = False
    ) -> "Results":
        """The same search, with its total, its missing words and its suggestion."""
        from squicrawl.search import results, upkeep

        if not 1 <= limit <= results.MAX_RESULTS:
            raise BadArgument(f"limit must be from 1 to {results.MAX_RESULTS}")
        members = self._members(crawl, roles)
        upkeep.refresh(self._store, lag=upkeep.FRESHNESS)
        return results.search(self._store, query, limit, members=members, newest=newest)

    def export(
        self,
        name: str,
        crawl: str | None = None,
        since: Moment | None = None,
        limit: int | None = None,
        states: Collection[str] = (),
        roles: Collection[str] = (),
    ) -> Iterator[dict[str, Any]]:
        """The records of `export NAME`, read as they are asked for. The arguments are that command's options."""
        selection = selection_of(name, crawl, since, limit, states, roles)
        if crawl is not None:
            selection = replace(selection, crawl=crawls.required(self._store, crawl).id)
        return exporting.records(self._store, name, selection)

    def _members(self, crawl: str | None, roles: Collection[str]) -> Members | None:
        wanted = _roles(roles, crawl)
        return None if crawl is None else Members(self._store, crawls.required(self._store, crawl), wanted or Role)


def selection_of(
    name: str,
    crawl: str | None,
    since: Moment | None,
    limit: int | None,
    states: Collection[str],
    roles: Collection[str],
) -> exporting.Selection:
    """Check what is asked of an export, for `Database.export` and the command alike. They add the crawl's id."""
    if name not in exporting.EXPORTS:
        raise BadArgument(f"cannot export {name!r}; choose from {', '.join(exporting.EXPORTS)}")
    if (states or roles) and name not in ("sites", "links"):
        raise BadArgument(f"--state and --role choose among sites, so they are for sites and links, not for {name}")
    return exporting.Selection(
        since=None if since is None else seconds_at(since),
        limit=limit,
        states=_states(states) or None,
        roles=_roles(roles, crawl) or None,
    )


def _roles(names: Collection[str], crawl: str | None) -> frozenset[Role]:
    if not set(names) <= set(Role):
        raise BadArgument(f"roles must be a list of some of {', '.join(Role)}, not {names!r}")
    if names and crawl is None:
        raise BadArgument("--role needs --crawl, since a site has its role in one crawl")
    return frozenset(map(Role, names))


def _states(names: Collection[str]) -> frozenset[SiteState]:
    by_name = {state.name.lower(): state for state in SiteState}
    if not set(names) <= by_name.keys():
        raise BadArgument(f"--state must be some of {', '.join(by_name)}, not {names!r}")
    return frozenset(by_name[name] for name in names)


def seconds_at(moment: Moment) -> int:
    """Seconds since 1970, from a number of those, a date, or an age such as `7d`. A date with no zone is in UTC."""
    if isinstance(moment, int | float):
        return max(int(moment), 0)
    text = moment.isoformat() if isinstance(moment, date) else moment.strip()
    if (age := seconds_in(text)) is not None:
        return max(int(time.time()) - age, 0)
    with suppress(ValueError):
        parsed = datetime.fromisoformat(text)
        return max(int(parsed.replace(tzinfo=parsed.tzinfo or UTC).timestamp()), 0)
    raise BadArgument(f"{text!r} is neither a date such as 2027-01-31 nor an age such as 12h or 7d")
