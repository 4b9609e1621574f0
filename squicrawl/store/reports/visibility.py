"""What of the database one visitor of the served pages may see."""

from collections.abc import Collection
from typing import NamedTuple

from squicrawl.model.runs import RunState
from squicrawl.model.secrets import secrets_in
from squicrawl.model.sites import SiteState
from squicrawl.model.urls import origin_of
from squicrawl.store.crawl import crawls
from squicrawl.store.database import SqlDatabase
from squicrawl.store.reports.members import Members
from squicrawl.store.shared import blocks

_SECONDS_PER_STEP = 10  # how long a site that a running crawl has just read may stay out of sight


class Visibility(NamedTuple):
    """The sites and URLs that one visitor may see. The defaults hide nothing.

    `web.app` makes one for each request, and `store.reports.directory` applies it.
    """

    members: Members | None = None  # if given, nothing else is shown
    is_public: bool = False  # the public is not told who has asked to be left out
    secrets: frozenset[str] = frozenset()  # no URL that holds one of these is shown

    def site_condition(self) -> tuple[str, list[object]]:
        """SQL on a row of `sites`, with its parameters."""
        is_unblocked = f"sites.state <> {SiteState.BLOCKED}" if self.is_public else "true"
        is_member, parameters = self.members.site_condition() if self.members else ("true", [])
        return f"{is_unblocked} and {is_member}", parameters

    def sites_among(self, database: SqlDatabase, sites: Collection[int]) -> set[int]:
        condition, parameters = self._replace(members=None).site_condition()
        rows = database.query(f"select id from sites where id in (?) and {condition}", list(sites), *parameters)
        known = {site for (site,) in rows}
        return self.members.sites_among(database, known) if self.members else known

    def shows_url(self, url: str) -> bool:
        return not self.secrets or self.secrets.isdisjoint(secrets_in(url))

    def without_secret(self, url: str) -> str:
        """The URL if it may be shown, and otherwise the top of its host."""
        return url if self.shows_url(url) else f"{origin_of(url)}/"


def secrets_of_seeds(database: SqlDatabase) -> frozenset[str]:
    """The logins and keys in the URLs that any crawl was given, as seeds or in a list of feeds."""
    seeds = [seed for crawl in crawls.select(database) for seed in crawl.arguments["seed"]]
    feeds = [url for row in database.query("select url, address from feeds") for url in row]
    return frozenset(secret for url in {*seeds, *feeds} for secret in secrets_in(url))


def version(database: SqlDatabase) -> tuple[object, ...]:
    """A value that changes when a run begins or ends, and with a drop, a block or another database."""
    first_run = database.value("select started_at from runs order by id limit 1")
    last_run = database.value("select max(id) from runs")
    going = tuple(database.query(f"select id from runs where state = {RunState.RUNNING} order by id"))
    all_crawls = tuple(database.query("select id from crawls order by id"))
    return first_run, last_run, going, all_crawls, blocks.version(database)


def progress(database: SqlDatabase) -> float:
    """A value that changes every few seconds while a run is going."""
    last_commit: float | None = database.value(f"select max(seen_at) from runs where state = {RunState.RUNNING}")
    return (last_commit or 0) // _SECONDS_PER_STEP
