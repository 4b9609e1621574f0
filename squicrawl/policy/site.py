"""A site that a run holds in memory. `Site` owns all its state: other modules read it, and call its methods."""

from dataclasses import dataclass, field
from typing import Any, Self

from msgspec import Struct

from squicrawl.model.records import Memo, UrlRecord
from squicrawl.model.sites import SiteQueue
from squicrawl.model.urls import folder_of
from squicrawl.policy.manners import MAX_REFUSALS
from squicrawl.policy.traps import Traps

_REFUSALS_TO_SUSPECT_A_FOLDER = 2
_MAX_KINDS_OF_PAGE = 48


@dataclass(slots=True)
class SiteHistory:
    """What a crawl has learnt of a site. It is saved when the site is released or paused, and now and then."""

    ancestry: int = 0  # a penalty to priority, inherited from the sites that led here and passed to those it names
    introduced: int = 0  # new sites that it named
    yields: dict[str, list[float]] = field(default_factory=dict)  # kind of page: [fetched, new sites]
    failures: int = 0  # in a row
    refused: list[str] = field(default_factory=list)  # the folders of the pages that it refused in a row
    address: str | None = None  # of its server
    language: str | None = None
    renders: list[int] = field(default_factory=lambda: [0, 0])  # that added something, and that did not
    late_pages: list[int] = field(default_factory=list)  # when it was lately asked for pages beyond `site_pages`
    traps: Traps = field(default_factory=Traps)

    def dump(self) -> dict[str, Any]:
        """The fields that differ from their defaults."""
        values = {name: getattr(self, name) for name in self.__slots__}
        values["traps"] = self.traps.dump()
        return {name: value for name, value in values.items() if value and value != [0, 0]}

    @classmethod
    def load(cls, saved: dict[str, Any]) -> Self:
        traps = Traps(saved.pop("traps", None))
        return cls(traps=traps, **saved)


class QueuedUrl(Struct, frozen=True, gc=False):
    """A URL as it is loaded from the store, with what its request and its item will need."""

    record: UrlRecord
    found_on: str | None = None
    memo: Memo | None = None  # of its last fetch


@dataclass(slots=True, eq=False)
class Site:
    """One site's queue, its requests under way, and its history."""

    id: int
    root: str
    queue: SiteQueue
    history: SiteHistory
    inbound: int = 0
    crawl_delay: float = 0.0
    urls: list[QueuedUrl] = field(default_factory=list)  # the best of its queue, the very best last
    unfinished: set[int] = field(default_factory=set)  # its URLs that are being fetched or read
    downloading: set[int] = field(default_factory=set)  # those of them that still take the site's time
    concurrency: int = 1
    reserved_by: int | None = None  # the URL whose robots.txt is being read, or whose delay has not begun
    last_template: int | None = None
    has_own_pages: bool = False  # since its home page was last read, so its other pages need no template

    def __hash__(self) -> int:
        """Not by its place in memory, so that a set of sites has one order, and a crawl can be repeated exactly."""
        return self.id

    # Its queue

    @property
    def best_url(self) -> UrlRecord:
        return self.urls[-1].record

    @property
    def needs_urls(self) -> bool:
        """For a site that has none in memory: whether the store has more, and one could be sent now."""
        return not self.is_busy and self.queue.queued > len(self.unfinished)

    def set_urls(self, urls: list[QueuedUrl]) -> None:
        self.urls = urls

    def take_url(self) -> QueuedUrl:
        return self.urls.pop()

    def set_queue(self, stored: SiteQueue) -> None:
        self.queue = stored

    # Its requests under way

    @property
    def is_busy(self) -> bool:
        return self.reserved_by is not None or len(self.downloading) >= self.concurrency

    @property
    def is_idle(self) -> bool:
        return self.reserved_by is None and not self.unfinished

    def reserve(self, url: UrlRecord) -> None:
        """Let no other request begin until `end_reservation`."""
        self.reserved_by = url.id

    def end_reservation(self) -> None:
        self.reserved_by = None

    def begin_request(self, url: UrlRecord, concurrency: int) -> None:
        self.concurrency = concurrency
        self.unfinished.add(url.id)
        self.downloading.add(url.id)

    def end_download(self, url: UrlRecord) -> None:
        self.downloading.discard(url.id)

    def end_request(self, url: UrlRecord, is_page: bool, is_new_page: bool) -> None:
        self.end_download(url)
        self.unfinished.discard(url.id)
        self.queue.count_request(is_page, is_new_page)

    # How it answers

    def set_crawl_delay(self, seconds: float) -> None:
        self.crawl_delay = seconds

    def set_address(self, address: str) -> None:
        self.history.address = address

    def set_failures(self, in_a_row: int) -> None:
        self.history.failures = in_a_row

    def add_refusal(self, url: str) -> None:
        self.history.refused = [*self.history.refused, folder_of(url)][-MAX_REFUSALS:]

    def clear_refusals(self) -> None:
        self.history.refused.clear()

    def is_likely_to_refuse(self, url: str) -> bool:
        """A members' area must not get its whole site left before the open pages are read."""
        refused = self.history.refused
        return bool(refused) and refused.count(folder_of(url)) >= _REFUSALS_TO_SUSPECT_A_FOLDER

    # What its pages show

    def set_language(self, language: str) -> None:
        self.history.language = language

    def add_render(self, has_added_something: bool) -> None:
        self.history.renders[0 if has_added_something else 1] += 1

    def add_template(self, template: int | None, is_shared: bool, is_home_page: bool) -> None:
        """A placeholder gives one page for any address, so two different inner pages show that a site is none."""
        differs_from_last = self.last_template not in (None, template)
        is_own = template is None or (differs_from_last and not is_shared)
        self.has_own_pages = is_own and not is_home_page
        self.last_template = template

    # What it is worth

    def set_ancestry(self, penalty: int) -> None:
        self.history.ancestry = penalty

    def add_introduced(self, new_sites: int) -> None:
        self.history.introduced += new_sites

    def add_yield(self, kind_of_page: str, new_sites: int) -> None:
        yields = self.history.yields
        if kind_of_page in yields or len(yields) < _MAX_KINDS_OF_PAGE:
            fetched, named = yields.get(kind_of_page, (0, 0))
            yields[kind_of_page] = [fetched + 1, named + new_sites]

    def forget_yields(self) -> None:
        self.history.yields.clear()

    def late_pages_since(self, moment: float) -> list[int]:
        return [asked_at for asked_at in self.history.late_pages if asked_at > moment]

    def add_late_page(self, now: float, window: float) -> None:
        self.history.late_pages = [*self.late_pages_since(now - window), int(now)]
