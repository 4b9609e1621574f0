"""What a crawl keeps about a URL."""

from enum import IntEnum
from typing import Any, TypedDict

from msgspec import Struct
from msgspec.structs import replace

from squicrawl.model.reasons import Reason


class State(IntEnum):
    """Where a URL stands in one crawl. The numbers are stored, and the states above QUEUED are of requested URLs."""

    SKIPPED = 0
    QUEUED = 1
    FAILED = 2
    INDEXED = 3


class Tier(IntEnum):
    """Of a site's queued URLs, a higher tier goes first, whatever the priorities."""

    LAST = 0  # likely to be refused, or waiting for its robots.txt
    USUAL = 1
    DUE = 2  # fetched before, and due again


class Revisit(IntEnum):
    """What brings a URL back into the queue."""

    NEVER = 0  # but for a link that offers a later `version`
    NEXT_RUN = 5  # the start of the next run
    USUAL = 2  # its due time, or a new pass
    # The same, but ahead of the usual ones:
    EARLY = 3  # a home page, or a page that named new sites
    FIRST = 4  # a seed
    CHANGING = 6  # a page that changes more often than `refresh`
    RETRY = 7  # a home page that fails, or a page that always has


class Notes(TypedDict, total=False):
    """What only some URLs need."""

    rule: int  # the spider's rule that found it, if not the first; NO_RULE for a seed or a hand-made Request
    link_text: str  # for a rule's callback
    request: dict[str, Any]  # what a hand-made Request holds beyond its URL
    retry: dict[str, Any]  # the same, of the Request that a downloader middleware has asked to try in its place
    yielded: list[int]  # if the spider has code of the user's: the pass and the run in which that gave the request
    rules: str  # the digest of the user's rules at that time
    repeats: int  # how many pages in a row with nothing new led here
    tries: int  # that have failed since it was queued
    crashes: int  # runs that died while it was being read
    twin: str  # another form of the URL, to try if this one cannot be reached
    first: str  # the form whose place the twin has taken, until the twin has answered
    was_sound: bool  # it was counted as a page of its site before it failed
    via: list[str]  # the redirects that led here
    statuses: list[int]  # of those redirects
    version: str  # it is fetched again whenever it is offered with a later one
    is_listed: bool  # a list, feed or sitemap named it, so its URL need not look like a page's
    is_shared: bool  # more than one list has named it, so no one list can drop it
    has_cookies: bool  # a redirect on the way here set some
    is_late: bool  # the page that links to it was read before without that link
    is_retired: bool  # its seed was taken away, so it is not refreshed
    own: dict[str, Any]  # the spider's own notes


NO_RULE = -1


class Memo(TypedDict, total=False):
    """What a crawl remembers of a fetched URL, so that a 304 can stand for it and a change can be told."""

    etag: str | None
    modified: str | None
    title: str | None
    kept: str  # the arguments that it was read with
    body_hash: int
    digest: int  # of its title, text and links, which a dynamic page changes less often than its body
    feed_digest: int  # of a feed's entries
    keywords: dict[str, int]
    summary: str | None


class UrlRecord(Struct, frozen=True, gc=False):
    """A row of the frontier."""

    id: int
    site: int
    url: str
    state: State = State.QUEUED
    reason: Reason | None = None
    tier: Tier = Tier.USUAL
    priority: int = 0
    depth: int = 0
    parent: int | None = None
    hint: str | None = None  # the link's landmark and words, to rank it by; None keeps the priority as it is
    revisit: Revisit = Revisit.USUAL
    due: int | None = None
    spacing: float | None = None  # the time between its fetches, as a multiple of `refresh`; None before the first
    notes: Notes = Notes()  # shared, so never changed in place
    parent_site: int | None = None

    @property
    def was_fetched(self) -> bool:
        return self.spacing is not None

    def found_like(self, other: "UrlRecord") -> "UrlRecord":
        """With the depth and the parent of another record of the same URL."""
        return replace(self, depth=other.depth, parent=other.parent, parent_site=other.parent_site)

    def noting(self, **more: Any) -> "UrlRecord":
        """With these notes added, or for a value of None, removed."""
        notes: Any = {name: value for name, value in {**self.notes, **more}.items() if value is not None}
        return replace(self, notes=notes)
