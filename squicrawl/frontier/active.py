"""The sites that are in memory, and whose turn it is. A site is ready, waiting, busy, or out of URLs."""

import itertools
import math
from heapq import heapify, heappop, heappush

from squicrawl.model.sites import Lane
from squicrawl.policy.pacing import Pacer
from squicrawl.policy.ranking import Ranking
from squicrawl.policy.site import Site

# New sites come first, but not for ever: in a long run of them, every so many turns go to a known site.
LONG_RUN, KNOWN_SHARE = 1000, 32
PUT_OFF_SHARE = 4

_Entry = tuple[float, int, Site]  # what it is ordered by, and a number that tells whether it is still valid


class ActiveSites:
    def __init__(self, ranking: Ranking, pacer: Pacer) -> None:
        self._ranking, self._pacer = ranking, pacer
        self.sites: dict[int, Site] = {}
        self.empty: set[Site] = set()  # out of URLs, as far as memory knows
        self.begun: set[Site] = set()  # robots.txt was asked for, and the page that needs it is next
        self.ready: tuple[dict[Site, int], ...] = tuple({} for _ in Lane)  # with their priorities
        self._heaps: tuple[list[_Entry], ...] = tuple([] for _ in Lane)
        self._waiting: list[_Entry] = []
        self._entries: dict[Site, tuple[int, Lane | None]] = {}
        self._numbers = itertools.count()
        self._new_in_a_row = self._turn = 0

    def file(self, site: Site, now: float) -> None:
        """Put a site where its state belongs. Of equals, the one that was filed first goes first."""
        self._unfile(site)
        self.sites[site.id] = site
        if not site.urls:
            self.empty.add(site)
            self.begun.discard(site)
        elif site.is_busy:
            pass
        elif (ready_at := self._pacer.ready_at(site.id)) > now:
            self._entries[site] = (number := next(self._numbers)), None
            heappush(self._waiting, (ready_at, number, site))
        else:
            best = site.urls[-1].record
            lane, priority = self._ranking.place(site, best.tier, best.priority)
            self._entries[site] = (number := next(self._numbers)), lane
            self.ready[lane][site] = priority
            heap = self._heaps[lane]
            heappush(heap, (-math.inf if site in self.begun else -priority, number, site))
            if len(heap) > 4 * len(self.ready[lane]) + 64:
                heap[:] = filter(self._is_valid, heap)
                heapify(heap)

    def refile(self, site: Site, now: float) -> None:
        if self.holds(site):
            self.file(site, now)

    def unload_urls(self, site: Site, now: float) -> None:
        """Have the site's URLs read from the store again."""
        site.urls = []
        self.refile(site, now)

    def remove(self, site: Site) -> None:
        self._unfile(site)
        self.begun.discard(site)
        del self.sites[site.id]

    def holds(self, site: Site) -> bool:
        return self.sites.get(site.id) is site

    def _unfile(self, site: Site) -> None:
        self.empty.discard(site)
        _, lane = self._entries.pop(site, (0, None))
        if lane is not None:
            del self.ready[lane][site]

    def _is_valid(self, entry: _Entry) -> bool:
        return entry[2] in self._entries and self._entries[entry[2]][0] == entry[1]

    def wake(self, now: float) -> None:
        while self._waiting and self._waiting[0][0] <= now:
            if self._is_valid(entry := heappop(self._waiting)):
                self.file(entry[2], now)

    @property
    def wakes_at(self) -> float:
        return self._waiting[0][0] if self._waiting else math.inf

    def pick(self, only_new: bool) -> Site | None:
        """Take out the site whose turn it is. The caller files it again."""
        lane = self._next_lane(only_new)
        while lane is not None:
            if self._is_valid(entry := heappop(self._heaps[lane])):
                self._unfile(entry[2])
                return entry[2]
        return None

    def pick_begun(self) -> Site | None:
        site = next((site for site in self.begun if self._entries.get(site, (0, None))[1] is not None), None)
        if site:
            self._unfile(site)
        return site

    def _next_lane(self, only_new: bool) -> Lane | None:
        refresh, new, known, put_off = self.ready
        if refresh:  # its share is kept by what is let into the queue
            return Lane.REFRESH
        if new:
            self._new_in_a_row += 1
            is_shared = known and self._new_in_a_row > LONG_RUN and self._new_in_a_row % KNOWN_SHARE == 0
            return Lane.KNOWN if is_shared else Lane.NEW
        if only_new or not (known or put_off):
            return None
        self._new_in_a_row = 0
        self._turn += 1
        return Lane.PUT_OFF if put_off and (not known or self._turn % PUT_OFF_SHARE == 0) else Lane.KNOWN
