"""The feeds, lists and sitemaps that need a look, for `status` and a run's summary."""

from collections.abc import Iterator
from enum import StrEnum
from itertools import islice
from typing import NamedTuple

from squicrawl.model.feeds import PartKind, SubscriptionKind
from squicrawl.model.plan import DAY
from squicrawl.model.reasons import Reason
from squicrawl.model.records import State
from squicrawl.model.text import timestamp
from squicrawl.store.crawl.ownership import of_crawl_sql
from squicrawl.store.database import SqlDatabase
from squicrawl.store.feeds import feed_parts, feeds
from squicrawl.store.feeds.feeds import GONE, LAST_ENTRY, WITH_POLLS

SILENT_AFTER = 180 * DAY  # with no new entry; a judgement
_MOST_PARTS = 200  # one broken index can name thousands
_HARMLESS_REASONS = (None, Reason.UNLISTED, Reason.REDIRECT)


class FeedTroubleKind(StrEnum):
    """What is wrong with a feed. Reports list the kinds in this order, the most urgent first."""

    NEWLY_FAILING = "newly failing"
    FAILING = "failing"
    GONE = "gone"
    FLAWED = "flawed"
    MOVED = "moved"
    SILENT = "silent"


class FeedTrouble(NamedTuple):
    """One problem with one feed, list or sitemap. As a string it is a line of `status`."""

    url: str
    kind: FeedTroubleKind
    since: str | None
    trouble: str

    def __str__(self) -> str:
        # Users' cron jobs search the output for these words.
        alert = "Failing for a week: " if self.kind is FeedTroubleKind.NEWLY_FAILING else ""
        since = f", since {self.since[:10]}" if self.since else ""
        return f"{alert}{self.url}: {self.trouble}{since}"


def troubles(database: SqlDatabase, crawl: int | None, now: float) -> list[FeedTrouble]:
    """The troubles of one crawl or of all, the most urgent first."""
    found = {*_of_subscriptions(database, crawl, now), *islice(_of_parts(database, crawl), _MOST_PARTS)}
    return sorted(found, key=lambda trouble: (list(FeedTroubleKind).index(trouble.kind), trouble.url))


def _of_subscriptions(database: SqlDatabase, crawl: int | None, now: float) -> Iterator[FeedTrouble]:
    last_run = "select max(started_at) - 1 from runs where crawl = feeds.crawl"  # `reported_at` is rounded down
    sql = f"""
        select url, address, kind, error, failing_since, reported_at >= ({last_run}), {LAST_ENTRY}
        from {WITH_POLLS} where {of_crawl_sql(crawl)} and is_listed"""
    for url, address, kind, error, failing_since, is_newly_reported, last_entry in database.query(sql):
        if failing_since is not None:
            lasting = FeedTroubleKind.GONE if error == GONE else FeedTroubleKind.FAILING
            urgency = FeedTroubleKind.NEWLY_FAILING if is_newly_reported else lasting
            yield FeedTrouble(address, urgency, timestamp(failing_since), _describe(error))
        elif error:
            yield FeedTrouble(address, FeedTroubleKind.FLAWED, None, error)
        if failing_since is None and last_entry and last_entry < timestamp(now - SILENT_AFTER):
            yield FeedTrouble(address, FeedTroubleKind.SILENT, last_entry, "silent")
        differs_beyond_scheme = address.partition(":")[2] != url.partition(":")[2]
        if differs_beyond_scheme and kind != SubscriptionKind.HOME:
            yield FeedTrouble(url, FeedTroubleKind.MOVED, None, f"moved to {address}")


def _of_parts(database: SqlDatabase, crawl: int | None) -> Iterator[FeedTrouble]:
    for (each_crawl,) in database.query(f"select distinct crawl from feeds where {of_crawl_sql(crawl)}"):
        listed = {each.id: each for each in feeds.of_crawl(database, each_crawl) if each.is_listed}
        for part, record in feed_parts.with_records(database, each_crawl):
            subscription = listed.get(part.subscription)
            if subscription is None or record.state is State.QUEUED or record.reason in _HARMLESS_REASONS:
                continue
            consequences = {
                PartKind.OLDER_PAGE: f"; the history of {subscription.address} is incomplete",
                PartKind.SITEMAP_FOR_FEED: f"; no feed was found at {subscription.url}",
            }
            trouble = _describe(str(record.reason)) + consequences.get(part.kind, "")
            yield FeedTrouble(record.url, FeedTroubleKind.FLAWED, None, trouble)


def _describe(error: str) -> str:
    if error in (Reason.FORBIDDEN, Reason.SITEMAP_CUT, Reason.DAMAGED_FEED):
        return str(error)
    return "gone" if error == GONE else f"failed: {error}"
