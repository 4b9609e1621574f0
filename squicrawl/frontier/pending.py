"""What a run has finished since its last commit."""

import math
import time

from squicrawl.frontier.active import ActiveSites
from squicrawl.frontier.batch import Batch
from squicrawl.model.outcome import Ending, Link, Outcome
from squicrawl.model.records import State, UrlRecord
from squicrawl.model.sites import Lane
from squicrawl.policy.site import Site

# A learnt priority is only a guess, so it must beat a site's URLs in memory by so much. Tuned on the benchmark `sites`.
_WORTH_A_RELOAD = 24


class PendingWork:
    """The frontier adds to it, and each commit takes it all. It also notes what the next commit would give to do."""

    def __init__(self, active: ActiveSites, is_open_crawl: bool) -> None:
        self._active = active
        self._reload_margin = _WORTH_A_RELOAD if is_open_crawl else math.inf
        self.batch = Batch()
        self.sites: set[Site] = set()  # in memory, with a wait or a delay that must outlast a kill
        # When each pause ends, for servers and for sites that are not in memory.
        self.pauses: dict[int | str, float] = {}
        self.queues_urls = False  # whether the batch queues anything
        self.has_better_urls = False  # whether some of those outrank the known sites in memory

    @property
    def adds_work(self) -> bool:
        return self.queues_urls or bool(self.batch.revised)

    def add_outcome(self, outcome: Outcome) -> None:
        self.batch.outcomes.append(outcome)
        if outcome.ending in (Ending.RETRY, Ending.POSTPONED):
            self.queues_urls = True
        for link in outcome.links:
            if link.record.state is State.QUEUED:
                self._make_way_for(link)

    def add_link(self, link: Link) -> None:
        self.batch.links.append(link)
        self._make_way_for(link)

    def add_revision(self, record: UrlRecord) -> None:
        self.batch.revised.append(record)

    def take(self) -> Batch:
        batch = self.batch
        self.batch = Batch()
        self.queues_urls = False
        self.has_better_urls = False
        return batch

    def drop_requests(self) -> None:
        """Forget how requests have ended. Their URLs stay queued in the store."""
        self.batch = Batch(links=self.batch.links)

    def _make_way_for(self, link: Link) -> None:
        """A URL that beats what is in memory must not wait behind it for the next commit."""
        url = link.record
        has_given_priority = url.hint is None
        self.queues_urls = True
        site = self._active.sites.get(url.site)
        if site is None:
            self.has_better_urls |= has_given_priority or link.lane is Lane.NEW
        elif site.urls:
            best = site.best_url
            margin = 0 if has_given_priority else self._reload_margin
            if (url.tier, url.priority) > (best.tier, best.priority + margin):
                self.has_better_urls |= has_given_priority
                self._active.unload_urls(site, time.monotonic())
            elif "request" in url.notes and any(queued.record.id == url.id for queued in site.urls):
                self._active.unload_urls(site, time.monotonic())  # the commit may give it the user's callback
