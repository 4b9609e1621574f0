"""The path of links from a seed to a URL or a site, for `why` and the page of a site."""

from typing import NamedTuple
from urllib.parse import quote

from squicrawl.model.records import State, UrlRecord
from squicrawl.model.text import MASK
from squicrawl.model.urls import Target, host_of, id_within
from squicrawl.store.crawl import urls
from squicrawl.store.database import SqlDatabase
from squicrawl.store.keys import number_of

_MAX_STEPS = 100_000


class LinkPath(NamedTuple):
    """How one crawl came to a URL."""

    steps: list[UrlRecord]  # the URL is the last

    @property
    def is_from_seed(self) -> bool:
        """If not, the page that led to its first step has been blocked."""
        return self.steps[0].parent is None or not self.steps[0].depth


def to_url(database: SqlDatabase, crawl: int, target: Target) -> LinkPath | None:
    # The target of a redirect from its own twin is kept under its exact URL.
    keys = [id_within(target.site, target.url), target.id]
    if quote(MASK) in target.url:  # as an export shows it
        sql = f"select id from frontier where crawl = ? and site_number = {number_of()} and url = ?"
        masked = target.url.replace(quote(MASK), MASK)
        keys += [key for (key,) in database.query(sql, crawl, target.site, masked)]
    known = urls.get(database, crawl, keys)
    return next((_back_from(database, crawl, known[key]) for key in keys if key in known), None)


def to_site(database: SqlDatabase, crawl: int, site: int, near: Target | None = None) -> LinkPath | None:
    """The path to the site's URL nearest a seed. It prefers one on the host of `near`, and then one not skipped."""
    sql = f"""
        select id from frontier where crawl = ? and site_number = {number_of()}
        order by url like ? desc, state = {State.SKIPPED}, depth, length(url), url limit 1"""
    on_host = f"http%//{host_of(near.url)}%" if near else "%"
    key = database.value(sql, crawl, site, on_host)
    return None if key is None else _back_from(database, crawl, urls.get(database, crawl, [key])[key])


def _back_from(database: SqlDatabase, crawl: int, last: UrlRecord) -> LinkPath:
    steps = {last.id: last}
    parent = last.parent
    while parent is not None and parent not in steps and len(steps) < _MAX_STEPS:
        record = urls.get(database, crawl, [parent]).get(parent)
        if record is None:
            break
        steps[record.id] = record
        parent = record.parent
    return LinkPath(list(reversed(steps.values())))
