"""What a feed's document means for its stored entries: which are edited or deleted, and where each stands in a planet.

The `feeds` spider asks, in `spiders/feeds/changes.py`. Times are UTC timestamps, which sort as text.
"""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime

from squicrawl.extract.feed import Entry, Feed
from squicrawl.model.entries import EntryVersion, StoredEntry
from squicrawl.model.plan import DAY
from squicrawl.model.text import timestamp
from squicrawl.policy.entry_ids import has_same_title

CLOCK_ERROR = DAY  # a date up to so far ahead comes from a wrong time zone, and means now


def is_changed(
    entry: Entry, stored: StoredEntry, version: EntryVersion, last: EntryVersion, is_on_older_page: bool
) -> bool:
    """Whether a version replaces the last. The latest `updated` wins; failing that, the feed's first page is right."""
    if version.updated and last.updated and version.updated != last.updated:
        return version.updated > last.updated
    if is_on_older_page:
        return False
    if last.digest is None:
        return not has_same_title(entry, stored) or stored.summary not in (None, entry.summary)
    return version.digest != last.digest


def date_of(entry: Entry, stored: StoredEntry | None, now: float, is_new_since_last_poll: bool) -> str:
    """The date by which a planet sorts it, which is never later than its first sighting. An edit does not raise it."""
    if stored:
        if entry.published and entry.published <= stored.first_seen:
            return min(entry.published, stored.date or stored.first_seen)
        return stored.date
    if entry.published and entry.published <= timestamp(now + CLOCK_ERROR):
        return min(entry.published, timestamp(now))
    return timestamp(now) if is_new_since_last_poll else ""


def updated_of(entry: Entry, stored: StoredEntry | None, is_edited: bool, now: float) -> str | None:
    """When it was last edited. Feed readers show an edit only if this rises, and many blogs do not raise theirs."""
    stated = entry.updated if entry.updated and entry.updated <= timestamp(now) else None
    if stored is None:
        return stated
    if not is_edited:
        return stored.updated or stated
    before = max(stored.updated or "", stored.date)
    if stated and stated > before:
        return stated
    just_after = datetime.fromisoformat(before).timestamp() + 1 if before else now
    return timestamp(max(now, just_after))


def deleted(feed: Feed, current_ids: Collection[int], stored: Mapping[int, StoredEntry]) -> list[int]:
    """The stored entries that the first page of their feed shows to be deleted.

    A feed holds only its newest posts, so a missing post may just have fallen off the end. It has not if the feed is in
    order of date and still holds an older one.
    """
    missing = {key: post for key, post in stored.items() if key not in current_ids}
    if feed.complete:
        return list(missing)
    # With no stored post in it, this may be another feed, as a server in trouble can send.
    if not feed.is_whole or len(missing) == len(stored):
        return []
    start = _start_of(feed.entries)
    if not start:
        return []
    return [key for key, post in missing.items() if (post.published or "") > start]


def _start_of(entries: Sequence[Entry]) -> str | None:
    """The time after which a feed holds every post, if its order tells."""
    published = [entry.published or "" for entry in entries]
    if not all(published) or not _is_in_order(published):
        return None
    # A feed that is in order of `updated` too may be chosen by that, and its oldest post be far older than the rest.
    # Where all have one `updated`, that is just when the site was built.
    updated = [max(entry.updated or "", entry.published or "") for entry in entries]
    is_build_time = len(entries) > 1 and len(set(updated)) == 1
    return min(updated) if _is_in_order(updated) and not is_build_time else min(published)


def _is_in_order(times: list[str]) -> bool:
    return times in (sorted(times), sorted(times, reverse=True))
