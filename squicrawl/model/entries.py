"""What is stored of a feed's entry, as far as `policy/entries.py` needs it to judge the entry when it is seen again."""

from typing import NamedTuple


class StoredEntry(NamedTuple):
    """Part of a row of the table `entries`. Times are UTC timestamps, which sort as text."""

    url: str
    title: str | None
    published: str | None
    summary: str | None
    first_seen: str
    date: str  # by which a planet sorts it; empty if its age is unknown
    updated: str | None = None
    digest: int | None = None  # of what readers see of it; None if an earlier release stored it


class EntryVersion(NamedTuple):
    """An entry as one crawl last yielded it."""

    digest: int | None  # of its item; None if an earlier release yielded it
    updated: str  # as its feed said, or empty
