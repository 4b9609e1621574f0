"""The feeds, lists and sitemaps that need a look, for `status` and a run's summary."""

import json
from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

from squicrawl.model.plan import DAY
from squicrawl.model.reasons import Reason
from squicrawl.model.records import State
from squicrawl.model.text import timestamp
from squicrawl.store import crawls, feeds
from squicrawl.store.database import Database
from squicrawl.store.feeds import GONE, LAST_ENTRY, Kind, of_crawl_sql

SILENT_AFTER = 180 * DAY
_MOST_PARTS = 200


class TroubleKind(StrEnum):
    """The most urgent first."""

    NEWLY_FAILING = "newly failing"
    FAILING = "failing"
    GONE = "gone"
    FLAWED = "flawed"
    MOVED = "moved"
    SILENT = "silent"


class Trouble(NamedTuple):
    url: str
    kind: TroubleKind
    since: str | None
    trouble: str

    def __str__(self) -> str:
        """The shipped schedule looks for the first words."""
        alert = "Failing for a week: " if self.kind is TroubleKind.NEWLY_FAILING else ""
        return f"{alert}{self.url}: {self.trouble}{f', since {self.since[:10]}' if self.since else ''}"


def troubles(database: Database, crawl: int | None, now: float) -> list[Trouble]:
    found = {*_of_listed(database, crawl, now), *_of_parts(database, crawl)}
    return sorted(found, key=lambda trouble: (list(TroubleKind).index(trouble.kind), trouble.url))


def _of_listed(database: Database, crawl: int | None, now: float) -> Iterator[Trouble]:
    last_run = "select max(started_at) - 1 from runs where crawl = feeds.crawl"
    sql = f"""
        select url, address, kind, error, failing_since, reported_at >= ({last_run}), {LAST_ENTRY}
        from feeds where {of_crawl_sql(crawl)} and is_listed"""
    for url, address, kind, error, failing_since, is_news, last_entry in database.query(sql):
        if failing_since is not None:
            lasting = TroubleKind.GONE if error == GONE else TroubleKind.FAILING
            urgency = TroubleKind.NEWLY_FAILING if is_news else lasting
            yield Trouble(address, urgency, timestamp(failing_since), _worded(error))
        elif error:
            yield Trouble(address, TroubleKind.FLAWED, None, error)
        if failing_since is None and last_entry and last_entry < timestamp(now - SILENT_AFTER):
            yield Trouble(address, TroubleKind.SILENT, last_entry, "silent")
        if address.partition(":")[2] != url.partition(":")[2] and kind != Kind.HOME:
            yield Trouble(url, TroubleKind.MOVED, None, f"moved to {address}")


def _of_parts(database: Database, crawl: int | None) -> Iterator[Trouble]:
    """Older pages of feeds, and sitemaps that another document named."""
    of_feeds = [each.id for each in crawls.select(database, "spider = 'feeds'") if crawl in (None, each.id)]
    sql = f"""
        select crawl, url, reason, notes from frontier
        where crawl in (?) and state <> {State.QUEUED}
            and reason not in ({Reason.UNLISTED.code}, {Reason.REDIRECT.code})
            and (notes like ? or notes like ?) limit {_MOST_PARTS}"""
    for its_crawl, url, code, notes in database.query(sql, of_feeds, '%"role":"older"%', '%"role":"sitemap"%'):
        own, consequence = json.loads(notes)["own"], ""
        if "feed" in own:
            consequence = f"; the history of {own['feed']} is incomplete"
        elif "site" in own and (home := feeds.get(database, its_crawl, [own["source"]]).get(own["source"])):
            consequence = f"; no feed was found at {home.url}"
        yield Trouble(url, TroubleKind.FLAWED, None, _worded(Reason.of(code)) + consequence)


def _worded(error: str) -> str:
    if error in (Reason.FORBIDDEN, Reason.SITEMAP_CUT, Reason.DAMAGED_FEED):
        return str(error)
    return "gone" if error == GONE else f"failed: {error}"
