"""`export feeds`: the listed feeds and their health, and the subscriptions that go into an OPML file."""

from collections.abc import Iterator, Sequence

from squicrawl.store import planet
from squicrawl.store.database import Database
from squicrawl.store.exporting import sites
from squicrawl.store.exporting.base import Record, Selection


def fields(database: Database, selection: Selection) -> Sequence[str]:
    return planet.FEED_FIELDS


def records(database: Database, selection: Selection) -> Iterator[Record]:
    return planet.feeds(database, selection.crawl, selection.since)


def subscriptions(database: Database, selection: Selection, of_sites_too: bool) -> Iterator[Record]:
    """Every feed that is polled, and perhaps for each other site the one that its pages name."""
    polled = list(planet.subscriptions(database, selection.crawl))
    known = {feed[name] for feed in polled for name in ("root", "feed")}
    if selection.since is not None:
        recent = {feed["url"] for feed in records(database, selection)}
        polled = [feed for feed in polled if feed["feed"] in recent]
    yield from polled
    if not of_sites_too:
        return
    for site in sites.records(database, selection):
        if site["feed"] and known.isdisjoint((site["root"], site["feed"])):
            yield {"root": site["root"], "title": site["title"], "feed": site["feed"], "home": site["url"]}
