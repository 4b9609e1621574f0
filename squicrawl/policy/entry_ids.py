"""Which stored entry each of a feed's entries is. The `feeds` spider asks this of every feed that has changed.

An entry is known by its guid. Some feeds give several posts one guid, or one link and no guid: the first of those
keeps the plain id, and each of the others gets one that includes what tells it apart.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import NamedTuple

from squicrawl.extract.feed import Entry
from squicrawl.extract.feed.fields import plain_title
from squicrawl.model.entries import StoredEntry
from squicrawl.model.urls import id_within, path_of


class PossibleIds(NamedTuple):
    """The two ids that an entry may be stored under."""

    plain: int  # of its guid
    particular: int  # of its guid and what tells it from other posts with that guid


def distinct(feed_id: int, entries: Iterable[Entry]) -> dict[PossibleIds, Entry]:
    """Of several versions of one entry, the latest `updated` wins."""
    latest: dict[PossibleIds, Entry] = {}
    for entry in entries:
        name = f"{feed_id} {entry.guid}"
        ids = PossibleIds(id_within(feed_id, name), id_within(feed_id, f"{name} {_distinguishing_text(entry)}"))
        if ids not in latest or (entry.updated or "") > (latest[ids].updated or ""):
            latest[ids] = entry
    return latest


def with_ids(entries: Mapping[PossibleIds, Entry], stored: Mapping[int, StoredEntry]) -> dict[int, Entry]:
    """Each entry under its id. `stored` holds what is stored under any of their possible ids."""
    guid_counts = Counter(ids.plain for ids in entries)
    found: dict[int, Entry] = {}
    for (plain, particular), entry in entries.items():
        if particular in stored or plain in found:
            found[particular] = entry
        elif plain not in stored or _is_same_post(entry, stored[plain], is_guid_shared=guid_counts[plain] > 1):
            found[plain] = entry
        else:
            found[particular] = entry
    return found


def with_former_ids(entries: Mapping[int, Entry], stored: Mapping[int, StoredEntry]) -> dict[int, Entry]:
    """A blog that moves often renames all its posts. Give each the id of the stored post that it has replaced."""
    former_ids: dict[int, int] = {}
    missing = {entry_id: post for entry_id, post in stored.items() if entry_id not in entries}
    link_counts = Counter(entry.url for entry in entries.values())

    def by_link(post: Entry | StoredEntry) -> Hashable:
        """A post that was renamed before, and now has its title edited."""
        return post.published and link_counts[post.url] == 1 and (post.url, post.published)

    # Each gives what a renamed post would still have in common with its former self, or a false value.
    key_functions: tuple[Callable[[Entry | StoredEntry], Hashable], ...] = (_by_path, _by_title, by_link)
    for key_of in key_functions:
        id_by_key = {key: entry_id for entry_id, post in missing.items() if (key := key_of(post))}
        for entry_id, entry in entries.items():
            is_unmatched = entry_id not in stored and entry_id not in former_ids
            if id_by_key and is_unmatched and (key := key_of(entry)) in id_by_key:
                former_ids[entry_id] = id_by_key.pop(key)
                del missing[former_ids[entry_id]]
    return {former_ids.get(entry_id, entry_id): entry for entry_id, entry in entries.items()}


def has_same_title(entry: Entry, stored: StoredEntry) -> bool:
    """Release 0.1.0 stored titles that were still escaped."""
    return entry.title in (stored.title, plain_title(stored.title or ""))


def _by_path(post: Entry | StoredEntry) -> Hashable:
    return (post.title or post.published) and (path_of(post.url), post.title, post.published)


def _by_title(post: Entry | StoredEntry) -> Hashable:
    """Where the title or the date is missing, the summary stands in for it."""
    if post.title and post.published:
        return post.title, post.published
    return (post.title or post.published) and post.summary and (post.title, post.published, post.summary)


def _distinguishing_text(entry: Entry) -> str | None:
    """Stored ids are made from this, so it must never change."""
    if entry.has_id:
        return entry.url
    return f"{entry.title} {entry.published}" if entry.title or entry.published else entry.summary


def _is_same_post(entry: Entry, stored: StoredEntry, is_guid_shared: bool) -> bool:
    """Whether it is the post stored under its guid. If no other entry has that guid, it is unless all else differs."""
    if entry.has_id and entry.url == stored.url:
        return True
    has_its_title = has_same_title(entry, stored)
    has_its_date = stored.published in (None, entry.published)
    if not is_guid_shared:
        return has_its_title or has_its_date or entry.published in (None, entry.updated)
    has_its_words = bool(entry.title or entry.published) or stored.summary in (None, entry.summary)
    return not entry.has_id and has_its_title and has_its_date and has_its_words
