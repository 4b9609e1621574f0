"""How gently sites are treated: the settings, and what an answer asks of us."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from squicrawl.model.plan import DAY
from squicrawl.model.reasons import Reason
from squicrawl.model.records import UrlRecord
from squicrawl.model.urls import host_of

# The waits are in seconds. They and the count of refusals are judgements.
HORIZON = 120.0  # a run ends when nothing is due within this time
LONGEST_WAIT = 366.0 * DAY
LONGEST_BACKOFF = 6 * 3600.0
REFUSING_STATUSES = frozenset((401, 403, 451))
MAX_REFUSALS = 5  # in a row, after which a site is left for LONGEST_BACKOFF
TOO_MANY_REQUESTS = 429
SERVER_ERROR = 500
CUT_SHORT = (Reason.INCOMPLETE, Reason.TIMEOUT)  # flaws of a response whose body did not all arrive


@dataclass(frozen=True, slots=True)
class Manners:
    """The settings for politeness and retries, read once for a run. The frontier and the downloader go by them."""

    delay: float = 1.0
    concurrency: int = 16
    per_site: int = 1
    slots: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # DOWNLOAD_SLOTS
    retries: int = 2
    retried_statuses: frozenset[int] = frozenset()
    agents: tuple[str, ...] = ("squicrawl",)  # the names that we answer to, the most particular first
    obeys_robots: bool = True

    def delay_at(self, url: str) -> float:
        if not self.slots:
            return self.delay
        return float(self._slot_of(url).get("delay", self.delay))

    def concurrency_at(self, url: str) -> int:
        if not self.slots:
            return self.per_site
        return int(self._slot_of(url).get("concurrency", self.per_site))

    def _slot_of(self, url: str) -> Mapping[str, Any]:
        return self.slots.get(host_of(url), {})

    def has_tries_left(self, record: UrlRecord) -> bool:
        return record.notes.get("tries", 0) < self.retries

    def is_overload(self, status: int) -> bool:
        """Whether the status says that the server cannot cope. A 500 does not: it is usually one broken page."""
        return status == TOO_MANY_REQUESTS or (status in self.retried_statuses and status != SERVER_ERROR)


def backoff(failures: int, first: float = 2.0, factor: float = 3.0, longest: float = LONGEST_BACKOFF) -> float:
    """The wait after so many failures in a row. By default that is 2 s, 6 s, 18 s and so on, up to six hours."""
    steps = min(failures - 1, 64)  # more would only overflow
    return min(first * factor**steps, longest)
