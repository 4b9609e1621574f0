"""A site that a run holds in memory, and what the crawl has learnt of it."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

from squicrawl.model.records import Memo, UrlRecord
from squicrawl.model.sites import SiteQueue
from squicrawl.policy.traps import Traps


@dataclass(slots=True)
class SiteHistory:
    """It is saved when the run lets go of the site, when the site must wait, and now and then."""

    ancestry: int = 0  # a penalty to priority, inherited from the sites that led here and passed to those it names
    introduced: int = 0  # new sites that it named
    yields: dict[str, list[float]] = field(default_factory=dict)  # kind of page: [fetched, new sites]
    failures: int = 0  # in a row
    refused: list[str] = field(default_factory=list)  # the folders of the pages that it refused in a row
    address: str | None = None  # of its server
    language: str | None = None
    renders: list[int] = field(default_factory=lambda: [0, 0])  # that added something, and that did not
    traps: Traps = field(default_factory=Traps)

    def dump(self) -> dict[str, Any]:
        values = {name: getattr(self, name) for name in self.__slots__} | {"traps": self.traps.dump()}
        return {name: value for name, value in values.items() if value and value != [0, 0]}

    @classmethod
    def load(cls, saved: dict[str, Any]) -> Self:
        return cls(traps=Traps(saved.pop("traps", None)), **saved)


class QueuedUrl(NamedTuple):
    record: UrlRecord
    found_on: str | None = None
    memo: Memo | None = None  # of its last fetch


@dataclass(slots=True, eq=False)
class Site:
    id: int
    root: str
    queue: SiteQueue
    history: SiteHistory
    inbound: int = 0
    crawl_delay: float = 0.0
    urls: list[QueuedUrl] = field(default_factory=list)  # the best of its queue, the very best last
    unfinished: set[int] = field(default_factory=set)  # its URLs that are being fetched or read
    connections: set[int] = field(default_factory=set)  # those of them that still take the site's time
    concurrency: int = 1
    reserved_by: int | None = None  # the URL whose robots.txt is being read, or whose delay has not begun
    last_template: int | None = None
    has_own_pages: bool = False  # since its front door was last read, so its other pages need no template

    @property
    def is_busy(self) -> bool:
        return self.reserved_by is not None or len(self.connections) >= self.concurrency

    @property
    def is_idle(self) -> bool:
        return self.reserved_by is None and not self.unfinished
