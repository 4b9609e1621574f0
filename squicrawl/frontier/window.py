"""The sites that are in memory, and whose turn it is. A site is ready, waiting, busy or dry."""

import itertools
from heapq import heapify, heappop, heappush

from squicrawl.frontier.records import Site
from squicrawl.policy.ranking import is_new, lane_of, standing

NEW, KNOWN, PUT_OFF = range(3)
# New sites come first, but not for ever: in a long run of them, every so many turns go to a known site.
LONG_RUN, KNOWN_SHARE = 1000, 32
PUT_OFF_SHARE = 4

_Place = tuple[float, int, Site]


class Window:
    def __init__(self, per_site: int) -> None:
        self.per_site = per_site
        self.sites: dict[int, Site] = {}
        self.dry: set[Site] = set()  # out of leads, as far as memory knows
        self.primed: set[Site] = set()  # robots.txt is read and the first page is next
        self.ready: tuple[dict[Site, int], ...] = ({}, {}, {})  # by lane, with their priorities
        self._heaps: tuple[list[_Place], ...] = ([], [], [])
        self._waiting: list[_Place] = []
        self._tickets = itertools.count(1)
        self._run = self._turn = 0

    def file(self, site: Site, now: float) -> None:
        """Put a site where its state belongs. Of equals, the one that was filed first goes first."""
        self._unfile(site)
        self.sites[site.id] = site
        if not site.leads:
            self.dry.add(site)
            self.primed.discard(site)
        elif site.busy >= self.per_site:
            pass
        elif site.ready_at > now:
            heappush(self._waiting, (site.ready_at, site.ticket, site))
        else:
            priority = self.priority_of(site, site.leads[-1].priority)
            lane = lane_of(priority)
            self.ready[lane][site] = priority
            heap = self._heaps[lane]
            heappush(heap, (-priority - 100_000 * (site in self.primed), site.ticket, site))
            if len(heap) > 4 * len(self.ready[lane]) + 64:
                heap[:] = [place for place in heap if place[1] == place[2].ticket]
                heapify(heap)

    @staticmethod
    def priority_of(site: Site, best_lead: int) -> int:
        return site.queue.priority if is_new(site.queue) else best_lead + standing(site)

    def remove(self, site: Site) -> None:
        self._unfile(site)
        self.primed.discard(site)
        del self.sites[site.id]

    def holds(self, site: Site) -> bool:
        return self.sites.get(site.id) is site

    def _unfile(self, site: Site) -> None:
        site.ticket = next(self._tickets)
        self.dry.discard(site)
        for lane in self.ready:
            lane.pop(site, None)

    def wake(self, now: float) -> None:
        while self._waiting and self._waiting[0][0] <= now:
            _, ticket, site = heappop(self._waiting)
            if ticket == site.ticket:
                self.file(site, now)

    @property
    def wakes_at(self) -> float:
        return self._waiting[0][0] if self._waiting else float("inf")

    def pick(self, only_new: bool) -> Site | None:
        """Take out the site whose turn it is. The caller files it again."""
        new, known, put_off = self.ready
        if new:
            self._run += 1
            lane = KNOWN if known and self._run > LONG_RUN and self._run % KNOWN_SHARE == 0 else NEW
        elif only_new or not (known or put_off):
            return None
        else:
            self._run = 0
            self._turn += 1
            lane = PUT_OFF if put_off and (not known or self._turn % PUT_OFF_SHARE == 0) else KNOWN
        while True:
            _, ticket, site = heappop(self._heaps[lane])
            if ticket == site.ticket:
                self._unfile(site)
                return site
