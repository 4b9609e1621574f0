"""The sites that are in memory, and whose turn it is. A site is ready, waiting, busy, or out of URLs."""

import itertools
import math
from collections.abc import Mapping
from heapq import heapify, heappop, heappush
from typing import NamedTuple

from squicrawl.model.sites import Lane, SiteQueue
from squicrawl.policy.pacing import Pacer
from squicrawl.policy.ranking import Ranking
from squicrawl.policy.site import Site

# New sites come first, but not for ever: after LONG_RUN of them in a row, one turn in KNOWN_SHARE goes to a known site.
# The three numbers are judgements.
LONG_RUN = 1000
KNOWN_SHARE = 32
PUT_OFF_SHARE = 4  # of the turns that new sites leave, one in so many goes to a site that was put off


class _Entry(NamedTuple):
    """A site's place in a heap. A heap cannot remove an entry, so one is simply outdated by the site's next."""

    order: float
    serial: int  # of equals, the one that was scheduled first goes first
    site: Site
    lane: Lane | None  # None in the heap of the sites that wait


class ActiveSites:
    """The sites that a run holds. The frontier picks one from here, and schedules it again after any change to it."""

    def __init__(self, ranking: Ranking, pacer: Pacer) -> None:
        self._ranking = ranking
        self._pacer = pacer
        self.sites: dict[int, Site] = {}
        self.empty: set[Site] = set()  # out of URLs, as far as memory knows
        self.after_robots: set[Site] = set()  # robots.txt was asked for, and the page that needs it is next
        self.ready: tuple[dict[Site, int], ...] = tuple({} for _ in Lane)  # in each lane, with their priorities
        self._ready_heaps: tuple[list[_Entry], ...] = tuple([] for _ in Lane)
        self._waiting_heap: list[_Entry] = []
        self._entries: dict[Site, _Entry] = {}
        self._serials = itertools.count()
        self._new_in_a_row = 0
        self._other_turns = 0  # that went to known sites, or to those that were put off

    def holds(self, site: Site) -> bool:
        return self.sites.get(site.id) is site

    def schedule(self, site: Site, now: float) -> None:
        """Put a site where its state belongs."""
        self._unschedule(site)
        self.sites[site.id] = site
        if not site.urls:
            self.empty.add(site)
            self.after_robots.discard(site)
        elif not site.is_busy:
            ready_at = self._pacer.ready_at(site.id)
            if ready_at > now:
                self._push(self._waiting_heap, ready_at, site, None)
            else:
                self._make_ready(site)

    def reschedule(self, site: Site, now: float) -> None:
        """For a site that the run may have let go of meanwhile."""
        if self.holds(site):
            self.schedule(site, now)

    def unload_urls(self, site: Site, now: float) -> None:
        """Have the site's URLs read from the store again."""
        site.set_urls([])
        self.reschedule(site, now)

    def set_queues(self, stored: Mapping[int, SiteQueue]) -> None:
        """Give the sites in memory their queues as these now stand in the store."""
        for key in self.sites.keys() & stored.keys():
            self.sites[key].set_queue(stored[key])

    def remove(self, site: Site) -> None:
        self._unschedule(site)
        self.after_robots.discard(site)
        del self.sites[site.id]

    @property
    def wakes_at(self) -> float:
        return self._waiting_heap[0].order if self._waiting_heap else math.inf

    def wake(self, now: float) -> None:
        """Make ready the sites whose waits have ended."""
        while self.wakes_at <= now:
            entry = heappop(self._waiting_heap)
            if self._is_current(entry):
                self.schedule(entry.site, now)

    def pick(self, only_new: bool) -> Site | None:
        """Take out the site whose turn it is. The caller schedules it again."""
        lane = self._take_lane_turn(only_new)
        if lane is None:
            return None
        entry = heappop(self._ready_heaps[lane])
        while not self._is_current(entry):
            entry = heappop(self._ready_heaps[lane])
        self._unschedule(entry.site)
        return entry.site

    def pick_after_robots(self) -> Site | None:
        """As `pick`, but only a ready site whose robots.txt was just asked for."""
        for site in self.after_robots:
            entry = self._entries.get(site)
            if entry and entry.lane is not None:
                self._unschedule(site)
                return site
        return None

    def _make_ready(self, site: Site) -> None:
        best = site.best_url
        lane, priority = self._ranking.place(site, best.tier, best.priority)
        self.ready[lane][site] = priority
        heap = self._ready_heaps[lane]
        order = -math.inf if site in self.after_robots else -priority
        self._push(heap, order, site, lane)
        is_mostly_outdated = len(heap) > 4 * len(self.ready[lane]) + 64
        if is_mostly_outdated:
            heap[:] = filter(self._is_current, heap)
            heapify(heap)

    def _push(self, heap: list[_Entry], order: float, site: Site, lane: Lane | None) -> None:
        entry = _Entry(order, next(self._serials), site, lane)
        self._entries[site] = entry
        heappush(heap, entry)

    def _unschedule(self, site: Site) -> None:
        self.empty.discard(site)
        entry = self._entries.pop(site, None)
        if entry and entry.lane is not None:
            del self.ready[entry.lane][site]

    def _is_current(self, entry: _Entry) -> bool:
        return self._entries.get(entry.site) is entry

    def _take_lane_turn(self, only_new: bool) -> Lane | None:
        """Choose the lane that the next site comes from, and count the turn."""
        refresh, new, known, put_off = self.ready
        if refresh:  # its share is kept by what is let into the queue
            return Lane.REFRESH
        if new:
            self._new_in_a_row += 1
            is_known_sites_turn = self._new_in_a_row > LONG_RUN and self._new_in_a_row % KNOWN_SHARE == 0
            return Lane.KNOWN if known and is_known_sites_turn else Lane.NEW
        if only_new or not (known or put_off):
            return None
        self._new_in_a_row = 0
        self._other_turns += 1
        is_put_off_sites_turn = not known or self._other_turns % PUT_OFF_SHARE == 0
        return Lane.PUT_OFF if put_off and is_put_off_sites_turn else Lane.KNOWN
