"""`export feeds`: the listed feeds and their health, and the subscriptions that go into an OPML file."""

from collections.abc import Iterator, Sequence

from squicrawl.model.feeds import SubscriptionKind
from squicrawl.model.text import timestamp
from squicrawl.model.urls import origin_of, root_at
from squicrawl.store.crawl.ownership import of_crawl_sql
from squicrawl.store.database import SqlDatabase
from squicrawl.store.exporting import sites
from squicrawl.store.exporting.base import Record, Selection
from squicrawl.store.feeds.feeds import GONE, LAST_ENTRY, WITH_POLLS

_FIELDS = ("url", "title", "state", "failing_since", "error", "last_entry")


def fields(database: SqlDatabase, selection: Selection) -> Sequence[str]:
    return _FIELDS


def records(database: SqlDatabase, selection: Selection) -> Iterator[Record]:
    """The listed feeds, each as the crawl that ran last knows it. `since` keeps those with an entry since then."""
    sql = f"""
        select address, coalesce(name, title), failing_since, error, {LAST_ENTRY} from {WITH_POLLS}
        where {of_crawl_sql(selection.crawl)} and is_listed
            and kind not in ({SubscriptionKind.LIST}, {SubscriptionKind.SITE})
        order by (select max(id) from runs where crawl = feeds.crawl), feed_id is not null, url = address"""
    latest = {row[0]: row for row in database.query(sql)}
    since = "" if selection.since is None else timestamp(selection.since)
    for address in sorted(latest):
        _, title, failing_since, error, last_entry = latest[address]
        if (last_entry or "") >= since:
            yield {
                "url": address,
                "title": title,
                "state": _state(failing_since, error),
                "failing_since": failing_since and timestamp(failing_since),
                "error": error,
                "last_entry": last_entry,
            }


def _state(failing_since: int | None, error: str | None) -> str:
    if failing_since is None:
        return "ok"
    return "gone" if error == GONE else "failing"


def _polled(database: SqlDatabase, crawl: int | None) -> Iterator[Record]:
    """The listed feeds that have been read and are not gone."""
    sql = f"""
        select address, coalesce(max(name), max(title)), max(home) from {WITH_POLLS}
        where {of_crawl_sql(crawl)} and is_listed and feed_id is not null and coalesce(error, '') <> ?
        group by address order by address"""
    for feed, title, home in database.query(sql, GONE):
        yield {"root": root_at(feed), "title": title, "feed": feed, "home": home or f"{origin_of(feed)}/"}


def subscriptions(database: SqlDatabase, selection: Selection, of_sites_too: bool) -> Iterator[Record]:
    """Every feed that is polled, and perhaps for each other site the one that its pages name."""
    polled = list(_polled(database, selection.crawl))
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
