"""Which stored entry each of a feed's entries is.

An entry is known by its guid. Some feeds give several posts one guid, or one link and no guid: the first of those
keeps the plain key, and each of the others gets one that includes what tells it apart.
"""

from collections import Counter
from collections.abc import Iterable, Mapping

from squicrawl.extract.feed import Entry
from squicrawl.extract.feed.fields import plain_title
from squicrawl.model.urls import id_within, path_of
from squicrawl.store.entries import Stored

Keys = tuple[int, int]  # the plain one and the particular one


def distinct(feed_id: int, entries: Iterable[Entry]) -> dict[Keys, Entry]:
    """Of several versions of one entry, the latest `updated` wins."""
    latest: dict[Keys, Entry] = {}
    for entry in entries:
        name = f"{feed_id} {entry.guid}"
        keys = id_within(feed_id, name), id_within(feed_id, f"{name} {_mark(entry)}")
        if keys not in latest or (entry.updated or "") > (latest[keys].updated or ""):
            latest[keys] = entry
    return latest


def keyed(entries: Mapping[Keys, Entry], stored: Mapping[int, Stored]) -> dict[int, Entry]:
    sharing = Counter(plain for plain, _ in entries)
    found: dict[int, Entry] = {}
    for (plain, particular), entry in entries.items():
        is_free = particular not in stored and plain not in found
        is_its_own = is_free and (plain not in stored or _is_same_post(entry, stored[plain], sharing[plain] > 1))
        found[plain if is_its_own else particular] = entry
    return found


def with_former_keys(entries: Mapping[int, Entry], stored: Mapping[int, Stored]) -> dict[int, Entry]:
    """A blog that moves often renames all its posts. One with the path, title and date of a stored one is that one."""
    former = {
        (path_of(post.url), post.title, post.published): key
        for key, post in stored.items()
        if key not in entries and (post.title or post.published)
    }
    return {
        key if key in stored else former.pop((path_of(entry.url), entry.title, entry.published), key): entry
        for key, entry in entries.items()
    }


def _mark(entry: Entry) -> str | None:
    if entry.has_id:
        return entry.url
    return f"{entry.title} {entry.published}" if entry.title or entry.published else entry.summary


def _is_same_post(entry: Entry, stored: Stored, is_shared: bool) -> bool:
    """A guid that stands once in its feed names a new post only if all else has changed."""
    has_its_title = entry.title in (stored.title, plain_title(stored.title or ""))
    has_its_date = stored.published in (None, entry.published)
    if entry.has_id and entry.url == stored.url:
        return True
    if not is_shared:
        return has_its_title or has_its_date or entry.published in (None, entry.updated)
    has_its_words = bool(entry.title or entry.published) or stored.summary in (None, entry.summary)
    return not entry.has_id and has_its_title and has_its_date and has_its_words
