"""The frontier's nouns: a lead is a known URL, a site is a place to be polite to, a visit is one try at a lead."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypedDict

from squicrawl.items import EntryItem, PageItem
from squicrawl.model.urls import Target

SKIPPED, QUEUED, FAILED, INDEXED = range(4)
STATE_NAMES = ("skipped", "queued", "failed", "indexed")
HELD, FREE = -1.0, 0.0  # values of a queue's `due` that are not times


@dataclass(frozen=True, slots=True)
class Manners:
    delay: float = 1.0
    concurrency: int = 16
    per_site: int = 1
    retries: int = 2
    agents: tuple[str, ...] = ("squicrawl",)  # the names that we answer to, the most particular first
    obeys_robots: bool = True


class Notes(TypedDict, total=False):
    """What only some leads need."""

    rule: int  # the spider's rule that found it, if not the first; -1 for a seed
    request: dict[str, Any]  # what a hand-made Request holds beyond its URL
    barren: int  # how many pages in a row with nothing new led here
    tries: int
    twin: str  # another form of the URL, to try if this one cannot be reached
    via: list[str]  # the redirects that led here
    version: str  # fetch it again whenever it is offered with a later one
    role: str  # for `feeds`: what the document was listed as
    is_shared: bool  # more than one list has named it, so no one list can drop it
    site: int  # for a sitemap: the site that it speaks for
    stale: int  # for a page of a feed: how many before it held nothing new
    feed: str  # for a page of a feed: the URL of its first page
    feed_id: int  # the feed's identity, which outlasts a move


class Memo(TypedDict, total=False):
    """What a crawl remembers of a fetched URL, so that a 304 can stand for it."""

    etag: str | None
    modified: str | None
    title: str | None
    kept: str  # the `text` and `render` arguments that it was read with
    keywords: dict[str, int]
    summary: str | None
    digest: str  # of an entry
    updated: str  # of an entry
    is_whole: bool  # of a feed: whether its history has been read to the end


@dataclass(slots=True)
class Lead:
    id: int
    site: int
    url: str
    state: int = QUEUED
    reason: str | None = None
    priority: int = 0
    depth: int = 0
    parent: int | None = None
    hint: str | None = None
    once: bool = False
    notes: Notes = field(default_factory=Notes)
    # Not stored with it:
    root: str = ""
    site_priority: int | None = None  # for its site, should that be new
    found_on: str | None = None
    memo: Memo | None = None


@dataclass(slots=True)
class Queue:
    """A crawl's work on one site, in brief."""

    site: int
    queued: int = 0
    pages: int = 0
    reached: bool = False
    priority: int = 0
    standing: int = 0
    due: float | None = None


@dataclass(slots=True)
class SiteMemory:
    """What a crawl has learnt of a site. It is saved when the site is put down, and now and then."""

    dilution: int = 0  # how many other sites its line of discovery has brought in, as a priority
    introduced: int = 0  # new sites that it named
    yields: dict[str, list[float]] = field(default_factory=dict)  # kind of page: [fetched, new sites]
    failures: int = 0  # in a row
    is_booked: bool = False  # it was put off until its turn at a busy server
    renders: list[int] = field(default_factory=lambda: [0, 0])  # [paid, did not]
    trap_pass: int = 0  # the pass that `traps` is about
    traps: dict[str, Any] = field(default_factory=dict)


@dataclass(slots=True, eq=False)
class Site:
    """A site that this run holds. Its times are by the run's own steady clock."""

    id: int
    root: str
    queue: Queue
    memory: SiteMemory
    inbound: int = 0
    ready_at: float = 0.0
    delay: float = 0.0
    leads: list[Lead] = field(default_factory=list)  # the best of its queue, the very best last
    open: set[int] = field(default_factory=set)  # leads being visited
    busy: int = 0  # connections in use
    ticket: int = 0  # of its one valid place in the window's heaps


class Document(NamedTuple):
    id: int
    site: int
    url: str
    title: str | None
    content: str
    chrome: str


class StoredEntry(NamedTuple):
    id: int
    item: EntryItem
    text: str | None
    memo: Memo


@dataclass(slots=True, eq=False)
class Visit:
    """All that comes of one request. The store takes it whole or not at all."""

    lead: Lead
    site: Site
    for_robots: bool = False
    failure: str | None = None  # known before asking, as for a host that does not exist
    answered_at: float | None = None
    is_postponed: bool = False  # nothing was sent, or nothing is to be made of it
    is_aside: bool = False  # it has given up its connection to the site
    barren: int = 0
    found: list[Lead] = field(default_factory=list)
    links: list[Target] | None = None  # all that it leads to; None keeps what the last pass saw
    memos: dict[int, Memo] = field(default_factory=dict)
    feed: str | None = None
    text: tuple[str, str] | None = None  # content and navigation
    hides_text: bool = False
    hides_links: bool = False
    is_history_whole: bool = False
    is_rendered: bool | None = None  # None: it needed no browser
    is_list: bool = False  # what it no longer lists is dropped
    complete_feed: tuple[str, set[int]] | None = None  # a feed's URL, and the only entries that it still has
    # On their way through the pipelines:
    draft: PageItem | None = None
    entry_drafts: dict[str, list[StoredEntry]] = field(default_factory=dict)  # by URL
    # Set by the pipeline:
    page: PageItem | None = None
    entries: list[StoredEntry] = field(default_factory=list)
