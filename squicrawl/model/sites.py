"""What is known of a site, and where it stands in a crawl.

A site's root is its name, such as example.org. Its home page is the path `/` of that name or of its `www.` form.
"""

from dataclasses import dataclass
from enum import IntEnum, StrEnum

from msgspec import Struct


class SiteState(IntEnum):
    """What a site's answers have shown it to be, for all crawls. `policy/states.py` decides it."""

    UNTRIED = 0
    ALIVE = 1
    DEAD = 2
    MOVED = 3  # its home page redirects to another site
    PLACEHOLDER = 4  # parked, or a server's default page
    WALLED = 5  # it answers only with a refusal or a challenge
    FORBIDDEN = 6  # by robots.txt
    BLOCKED = 7


class Role(StrEnum):
    """What a site is to one crawl. store/crawl/roles.py tells it."""

    SEED = "seed"  # one of its present seeds lies there
    NEAR = "near"  # it has proved near the seeds, with `order=near`
    OTHER = "other"


class EdgeKind(IntEnum):
    """How one site leads to another in the site graph."""

    LINK = 0
    REDIRECT = 1


class Lane(IntEnum):
    """Which of the crawl's lines a site waits in. frontier/active.py shares the turns between them."""

    REFRESH = 0  # it has a URL that is due again
    NEW = 1
    KNOWN = 2
    PUT_OFF = 3  # new, but named by a site that names too many


class QueueStatus(IntEnum):
    """Whether a run can take a site's queue from the store. `frontier/loader.py` takes and releases them."""

    EMPTY = 0
    FREE = 1  # any run may take it
    HELD = 2  # a run has it in memory
    WAITING = 3  # until `due`


@dataclass(slots=True)
class SiteQueue:
    """A crawl's work on one site, in brief: a row of the table `queues`. It is changed only by its methods."""

    site: int
    queued: int = 0
    requests: int = 0  # for pages, over all passes
    pages: int = 0  # different ones that were fetched
    lane: Lane = Lane.KNOWN
    priority: int = 0  # within its lane
    standing: int = 0  # what its budget adds to its best URL's priority
    status: QueueStatus = QueueStatus.EMPTY
    due: float | None = None
    is_near: bool = False  # it has proved so, with `order=near`

    def count_request(self, is_page: bool, is_new_page: bool) -> None:
        self.requests += is_page
        self.pages += is_new_page

    def add_url(self) -> None:
        self.queued += 1
        if self.status is QueueStatus.EMPTY:
            self.status = QueueStatus.FREE

    def remove_urls(self, queued: int, fetched: int = 0) -> None:
        self.queued -= queued
        self.pages = max(self.pages - fetched, 0)
        if not self.queued and self.status is not QueueStatus.HELD:
            self.status = QueueStatus.EMPTY
            self.due = None

    def move_to(self, lane: Lane, priority: int) -> None:
        self.lane = lane
        self.priority = priority

    def set_standing(self, standing: int, is_near: bool) -> None:
        self.standing = standing
        self.is_near = is_near

    def hold(self) -> None:
        self.status = QueueStatus.HELD

    def release(self, wait_until: float | None) -> None:
        if not self.queued:
            self.status = QueueStatus.EMPTY
        elif wait_until is None:
            self.status = QueueStatus.FREE
        else:
            self.status = QueueStatus.WAITING
            self.due = wait_until


class SiteFacts(Struct, frozen=True, gc=False):
    """What a spider makes of a page, as to its site."""

    feed: str | None = None  # the page's own address, if it is a feed that may be shown
    language: str | None = None
    template: int | None = None  # if it is small enough for a placeholder: see policy/placeholders.py
    sites_with_template: int = 0  # how many unrelated sites have lately shown that template


class SiteRecord(Struct, frozen=True, gc=False):
    """What the store keeps of a site's pages: a row of the table `sites`, which explains each field."""

    id: int
    root: str
    state: int = SiteState.UNTRIED
    url: str | None = None
    moved_to: int | None = None
    title: str | None = None
    feed: str | None = None
    description: str | None = None
    language: str | None = None
    last_seen: int | None = None
    template: int | None = None
    is_varied: bool = False
