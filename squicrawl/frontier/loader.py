"""Move sites between the store and memory: let go of those that are not needed, and take the best that are free."""

import math
from collections.abc import Collection

from msgspec.structs import replace

from squicrawl.frontier.active import ActiveSites
from squicrawl.frontier.context import Context
from squicrawl.model.records import Tier, UrlRecord
from squicrawl.model.sites import Lane
from squicrawl.policy.ranking import CLEARLY_BETTER, NearRanking
from squicrawl.policy.site import QueuedUrl, Site
from squicrawl.store.crawl import queues, urls

MAX_SITES = 4000
URLS_PER_SITE = 16
MAX_URLS_PER_SITE = 256
LONG_WAIT = 10.0  # a site that must wait longer does so in the store
HAND_OVER_AFTER = 2.0  # a site that another crawl waits for is kept so long, and then left to it for as long
TRIAL_TIME = 3.0  # with `order=near`, a site that takes longer no longer holds up the next
_ANY_PRIORITY = -(1 << 30)


class SiteLoader:
    """Decides which sites a run holds, and loads their best URLs. Each commit calls `renew`, under the lock."""

    def __init__(self, context: Context, active: ActiveSites) -> None:
        self._context = context
        self._active = active
        self._database = context.database
        self._crawl = context.run.crawl
        self._wanted = max(2 * context.manners.concurrency, 8)  # ready sites in a lane
        self._hand_over_at: dict[Site, float] = {}
        self.has_more = False  # free sites in the store, beyond those that were taken
        self.has_more_new = False

    def renew(self, now: float, workers: int, other_crawls: list[int]) -> None:
        """Let go of the sites that are not needed, refill those that are out of URLs, and take more."""
        active = self._active
        active.wake(now)
        queues.wake(self._database, self._crawl, self._context.clock.to_shared(now + 1))
        share = MAX_SITES
        if workers > 1:
            share = math.ceil(queues.count_active(self._database, self._crawl, MAX_SITES * workers) / workers)
        leaving = self._hand_over(other_crawls, now)
        self.release(self._unneeded(now, share), now)
        self._load([site for site in active.empty if site.needs_urls and site not in leaving], now)
        self._take_sites(now, share)

    def awaits_more_than(self, outcomes: int) -> bool:
        """Whether an early commit should wait for more outcomes than these. Only `NearLoader` ever says so."""
        return False

    def _hand_over(self, other_crawls: list[int], now: float) -> set[Site]:
        """Let go of the sites that other crawls have waited for. Returns those that have requests to finish first."""
        wanted = queues.wanted_by(self._database, other_crawls, self._context.run.id) if other_crawls else []
        sites = filter(None, map(self._active.sites.get, wanted))
        self._hand_over_at = {site: self._hand_over_at.get(site, now + HAND_OVER_AFTER) for site in sites}
        leaving = {site for site, moment in self._hand_over_at.items() if moment <= now}
        self.release([site for site in leaving if site.is_idle], now, not_before=now + HAND_OVER_AFTER)
        for site in leaving:
            self._active.unload_urls(site, now)
        return leaving

    def _unneeded(self, now: float, share: int) -> list[Site]:
        """The idle sites that are out of URLs, must wait long, rank low, or are more than this worker's share."""
        active = self._active
        ready_at = self._context.pacer.ready_at
        idle = {site for site in active.sites.values() if site.is_idle}
        unneeded = {site for site in idle if not site.urls or ready_at(site.id) > now + LONG_WAIT}
        known = active.ready[Lane.KNOWN]
        if len(known) > 2 * self._wanted:
            ranked_low = sorted(known, key=known.__getitem__)[: -self._wanted]
            unneeded |= idle.intersection(ranked_low) - active.after_robots
        surplus = len(active.sites) - len(unneeded) - share
        if surplus <= 0:
            return list(unneeded)
        others = sorted(idle - unneeded, key=lambda site: site.id)
        return [*unneeded, *others[:surplus]]

    def release(self, sites: Collection[Site], now: float, not_before: float = 0.0) -> None:
        """Hand sites back to the store, each with its place in the order and the end of its wait."""
        context = self._context
        self._reread_queues(sites)
        best = urls.best_ranks(self._database, self._crawl, [site.id for site in sites if site.queue.queued])
        for site in sites:
            queue = site.queue
            tier, best_priority = best.get(site.id, (Tier.USUAL, 0))
            queue.move_to(*context.ranking.place(site, tier, best_priority))
            queue.set_standing(context.ranking.standing(site), queue.is_near)
            ready_at = context.pacer.ready_at(site.id)
            must_wait = ready_at > now + LONG_WAIT or not_before
            wait_until = context.clock.to_shared(max(ready_at, not_before + 1)) if must_wait else None
            queue.release(wait_until)
            self._active.remove(site)
        self._write(sites, owner=None)

    def save(self, sites: Collection[Site]) -> None:
        self._reread_queues(sites)
        self._write(sites, self._context.run.id)

    def _reread_queues(self, sites: Collection[Site]) -> None:
        """Other workers add URLs to the sites that this one holds."""
        if sites and self._database.takes_workers:
            self._active.set_queues(queues.get(self._database, self._crawl, (site.id for site in sites)))

    def _write(self, sites: Collection[Site], owner: int | None) -> None:
        context = self._context
        ready_at = {site: context.clock.to_shared(context.pacer.ready_at(site.id)) for site in sites}
        queues.save(self._database, self._crawl, ready_at, owner)

    def _take_sites(self, now: float, share: int) -> None:
        """Take as many of the best free sites as each lane needs."""
        context = self._context
        active = self._active
        self.has_more = False
        self.has_more_new = False
        for lane in Lane:
            count, floor = self._demand(lane)
            count = min(count, share - len(active.sites))
            if count <= 0:
                continue
            taken = queues.take(self._database, self._crawl, context.run.id, lane, floor, count)
            for site, ready_at in taken:
                context.pacer.pause(site.id, context.clock.to_steady(ready_at))
                context.ranking.note_loaded(site)
            self._load([site for site, _ in taken], now)
            if len(taken) >= count and len(active.sites) < share:
                self.has_more = True
                self.has_more_new |= lane is Lane.NEW

    def _demand(self, lane: Lane) -> tuple[int, int]:
        """How many sites a lane needs, and the least priority that they must have."""
        ready = self._active.ready
        wanted = self._wanted
        if lane > Lane.NEW:  # these wait for the new ones, so only a few are needed while there are plenty of those
            wanted = max(wanted - len(ready[Lane.NEW]), wanted // 16, 4)
        if lane is Lane.PUT_OFF and ready[Lane.KNOWN]:
            wanted //= 4
        if lane is Lane.KNOWN and len(ready[lane]) >= wanted:
            # The lane is full, so only sites that clearly beat the weakest of those it needs are taken.
            weakest = sorted(ready[lane].values())[-wanted]
            return wanted // 2, weakest + CLEARLY_BETTER
        return wanted - len(ready[lane]), _ANY_PRIORITY

    def _load(self, sites: list[Site], now: float) -> None:
        """Give each site its best URLs. More are read than kept, and ranked by what is known now."""
        if not sites:
            return
        read, kept = self._load_sizes(sites)
        loaded = urls.best_queued(self._database, self._crawl, [site.id for site in sites], read)
        outdated: list[UrlRecord] = []
        for site in sites:
            stored = [queued for queued in loaded.get(site.id, ()) if queued.record.id not in site.unfinished]
            ranked = [self._reranked(queued, site) for queued in stored]
            if len(ranked) > kept:
                pairs = ((old.record, new.record) for old, new in zip(stored, ranked, strict=True))
                outdated += (new for old, new in pairs if abs(old.priority - new.priority) >= CLEARLY_BETTER)
            ranked.sort(key=lambda queued: (queued.record.tier, queued.record.priority, -queued.record.depth))
            site.set_urls(ranked[-kept:])
            self._active.schedule(site, now)
        urls.put(self._database, self._crawl, outdated)

    def _load_sizes(self, sites: list[Site]) -> tuple[int, int]:
        """How many URLs of each site to read, and how many to keep."""
        kept = max(URLS_PER_SITE, 3 * self._context.manners.per_site)
        if self._context.scope.is_whole_web:
            return 2 * kept, kept
        # There are no new sites to find, so ranks need not be fresh, and larger loads are cheaper.
        kept = max(kept, min(MAX_URLS_PER_SITE, MAX_SITES // (len(self._active.sites) + len(sites))))
        return kept, kept

    def _reranked(self, queued: QueuedUrl, site: Site) -> QueuedUrl:
        priority = self._context.ranking.reranked(queued, site)
        if priority == queued.record.priority:
            return queued
        return QueuedUrl(replace(queued.record, priority=priority), queued.found_on, queued.memo)


class NearLoader(SiteLoader):
    """The loader for `order=near`.

    Each page may change the order, so few sites are held at a time, and each competes again after one page. Such a
    visit is a trial.
    """

    def __init__(self, context: Context, active: ActiveSites, ranking: NearRanking) -> None:
        super().__init__(context, active)
        self._ranking = ranking
        self._trials: dict[Site, float] = {}  # with the time when each stops counting
        self._room = 0  # for trials at once

    def renew(self, now: float, workers: int, other_crawls: list[int]) -> None:
        self._room = min(self._ranking.trials_at_once(workers), self._wanted)
        self._trials = {site: until for site, until in self._trials.items() if until > now}
        super().renew(now, workers, other_crawls)

    def awaits_more_than(self, outcomes: int) -> bool:
        return outcomes < len(self._trials) * 3 // 4

    def _demand(self, lane: Lane) -> tuple[int, int]:
        if lane is not Lane.KNOWN:
            return super()._demand(lane)
        self._trials = {site: until for site, until in self._trials.items() if self._active.holds(site)}
        return self._room - len(self._trials.keys() | self._active.ready[lane]), _ANY_PRIORITY

    def _load(self, sites: list[Site], now: float) -> None:
        trials = {site: now + TRIAL_TIME for site in sites if site.queue.lane is Lane.KNOWN}
        super()._load([site for site in sites if site not in trials], now)
        self._trials |= trials
        super()._load(list(trials), now)

    def _load_sizes(self, sites: list[Site]) -> tuple[int, int]:
        read, kept = super()._load_sizes(sites)
        if sites[0] not in self._trials:
            return read, kept
        per_trial = min(self._room // len(self._trials), kept)  # more than one only if sites are few
        return read // 2, max(per_trial, 1)


def loader_for(context: Context, active: ActiveSites) -> SiteLoader:
    ranking = context.ranking
    return NearLoader(context, active, ranking) if isinstance(ranking, NearRanking) else SiteLoader(context, active)
