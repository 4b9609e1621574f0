"""What is new in one page of a feed, and what that leads on to."""

from collections import Counter
from typing import Any, NamedTuple

from xxhash import xxh3_64_intdigest

from squicrawl.engine.attempt import Draft
from squicrawl.engine.run import Run
from squicrawl.extract.feed import Entry, Feed
from squicrawl.items import EntryItem
from squicrawl.model.outcome import StagedRow
from squicrawl.model.plan import DAY
from squicrawl.model.reasons import Reason
from squicrawl.model.text import has_email, timestamp
from squicrawl.model.urls import site_of, target_of
from squicrawl.spiders.feeds import identity
from squicrawl.spiders.feeds.notes import Onward, Own, Role, own_of, role_of
from squicrawl.spiders.reading import Page
from squicrawl.store import entries, memos
from squicrawl.store.entries import CompleteFeed, Completion, EntryRow, Stored, Version
from squicrawl.store.feeds import Source, Update

MAX_FEED_PAGES = 10_000
MAX_STALE_PAGES = 50  # in a row with nothing new, on the way to an end never reached
CLOCK_ERROR = DAY  # a date so far ahead is a wrong time zone, and means now


class News(NamedTuple):
    drafts: list[Draft]
    rows: list[StagedRow]
    onward: list[Onward]


class FeedReader:
    def __init__(self, run: Run, version: str) -> None:
        self._run, self._database, self._crawl, self._version = run, run.database, run.context.run.crawl, version

    def read(self, page: Page, feed: Feed, source: Source, is_watched: bool) -> News:
        """`is_watched` tells that an entry that is new here has appeared since the last poll."""
        assert source.feed_id is not None
        blocklist, is_older = self._run.frontier.sync.blocklist, role_of(page.task.record) is Role.OLDER
        allowed = (it for it in feed.entries if not has_email(it.url) and not blocklist.covers(site_of(it.url), it.url))
        distinct = identity.distinct(source.feed_id, allowed)
        stored = entries.get(self._database, [key for keys in distinct for key in keys])
        current = identity.keyed(distinct, stored)
        if (is_watched or source.is_history_whole) and current.keys() - stored.keys():
            stored |= entries.of_feed(self._database, source.feed_id)
            current = identity.with_former_keys(current, stored)
        seen: dict[int, Version] = memos.get(self._database, self._crawl, list(current))
        news, now = News([], [], []), self._run.context.clock.now()
        for key, entry in current.items():
            text = entry.text if self._run.plan.text and not page.hides_text else None
            item, known, last = _item(entry, source, page.hides_text), stored.get(key), seen.get(key)
            digest = digest_of(entry.url, entry.title, entry.published, entry.author, item["summary"], text)
            version = Version(digest=digest, updated=entry.updated or "")
            times = known.first_seen if known else timestamp(now), _date_of(entry, known, now, is_watched)
            row = EntryRow(key, page.task.site.id, source.feed_id, item, *times, text, version)
            if last is None or known is None or _supersedes(version, last, is_older):
                news.drafts.append(Draft(EntryItem(item), row))
            elif isinstance(last["digest"], str):
                news.rows.append(Completion(*row.revised({"title": known.title})))
        if feed.complete and not is_older:
            news.rows.append(CompleteFeed(source.feed_id, frozenset(current)))
        if self._run.plan.full_text:
            news.onward.extend(_pages_of(current, set(current).difference(seen), source))
        self._go_back(page, feed, source, news)
        return news

    def _go_back(self, page: Page, feed: Feed, source: Source, news: News) -> None:
        """A chain is left at the first page that holds nothing new, unless its end has never been reached."""
        assert source.feed_id is not None
        record, older = page.task.record, None if feed.complete else feed.next or feed.prev_archive
        target = target_of(older) if older else None
        if not target or (not feed.entries and not feed.prev_archive):  # some feeds offer empty pages for ever
            news.rows.extend(Update.between(source, source._replace(is_history_whole=True)))
        elif news.drafts or not source.is_history_whole:
            # A server that ignores the page number would lead on for ever, and never with anything new.
            stale = 0 if news.drafts else own_of(record).get("stale", 0) + 1
            own = Own(role=Role.OLDER, source=source.id, feed_id=source.feed_id, feed=source.address, stale=stale)
            refusal = Reason.TRAP_REPEATS if stale > MAX_STALE_PAGES else None
            # Pages shift, so they are read again; archives do not change.
            version = self._version if news.drafts and feed.next else None
            news.onward.append(
                Onward(target, own, version, Reason.NESTED_LISTS if record.depth >= MAX_FEED_PAGES else refusal)
            )


def digest_of(*values: object) -> int:
    return xxh3_64_intdigest(repr(values).encode(errors="replace"))


def _item(entry: Entry, source: Source, hides_text: bool) -> dict[str, Any]:
    return {
        "url": entry.url,
        "feed": source.address,
        "title": entry.title,
        "published": entry.published,
        "feed_title": source.title,
        "author": entry.author,
        "summary": None if hides_text else entry.summary,
    }


def _supersedes(version: Version, last: Version, is_older: bool) -> bool:
    """The latest `updated` wins. Where that does not decide, the feed's first page is right."""
    if version["updated"] and last["updated"] and version["updated"] != last["updated"]:
        return version["updated"] > last["updated"]
    return not is_older and isinstance(last["digest"], int) and version["digest"] != last["digest"]


def _date_of(entry: Entry, known: Stored | None, now: float, is_watched: bool) -> str:
    """Its place in a planet, which is never later than when it was first seen. An edit does not raise it."""
    first_seen = known.first_seen if known else timestamp(now)
    if entry.published and entry.published <= (first_seen if known else timestamp(now + CLOCK_ERROR)):
        return min(entry.published, (known and known.date) or first_seen)
    return known.date if known else first_seen if is_watched else ""


def _pages_of(current: dict[int, Entry], new: set[int], source: Source) -> list[Onward]:
    """The pages to fetch for their text. One that several entries link to is left out."""
    targets = {
        key: target for key, entry in current.items() if not entry.is_episode and (target := target_of(entry.url))
    }
    sharing = Counter(target.id for target in targets.values())
    return [
        Onward(target, Own(role=Role.ENTRY, source=source.id, entry=key))
        for key, target in targets.items()
        if key in new and sharing[target.id] == 1
    ]
