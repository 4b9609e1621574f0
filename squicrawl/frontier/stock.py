"""Keep the window stocked: put down the sites that it no longer needs, and take up the best that are free."""

from squicrawl.frontier.records import FREE, Lead, Site
from squicrawl.frontier.window import KNOWN, NEW, PUT_OFF, Window
from squicrawl.policy.ranking import LANE_FLOORS, YieldModel, dilution_of, handicap, standing
from squicrawl.store.frontier import FrontierTables

MAX_SITES = 4000
LONG_WAIT = 10.0  # a site that must wait longer does so in the store
_CLEARLY_BETTER = 16  # twice the worth: anything less is not worth trading sites for


class Stock:
    def __init__(
        self, window: Window, tables: FrontierTables, model: YieldModel, concurrency: int, pass_: int, is_open: bool
    ) -> None:
        self._window, self._tables, self._model, self._pass = window, tables, model, pass_
        self._wanted = max(2 * concurrency, 8)
        self._is_open = is_open
        self.has_more = self.has_more_new = False  # in the store, beyond what was taken

    def renew(self, now: float, workers: int) -> None:
        window = self._window
        window.wake(now)
        self._tables.wake_queues(now)
        share = MAX_SITES if workers == 1 else -(-self._tables.count_active(MAX_SITES * workers) // workers)
        self.put_down(self._unneeded(now, share), now)
        busy = [site for site in window.dry if site.busy < window.per_site and site.queue.queued > len(site.open)]
        self._load(busy, now)
        self._take_up(now, share)

    def _unneeded(self, now: float, share: int) -> list[Site]:
        window = self._window
        idle = {site for site in window.sites.values() if not site.open and not site.busy}
        unneeded = {site for site in idle if not site.leads or site.ready_at > now + LONG_WAIT}
        known = window.ready[KNOWN]
        if len(known) > 2 * self._wanted:
            unneeded |= idle.intersection(sorted(known, key=known.__getitem__)[: -self._wanted])
        surplus = max(len(window.sites) - len(unneeded) - share, 0)
        return [*unneeded, *sorted(idle - unneeded, key=lambda site: site.id)[:surplus]] if surplus else list(unneeded)

    def put_down(self, sites: list[Site], now: float) -> None:
        best = self._tables.best_priorities([site.id for site in sites if site.queue.queued])
        for site in sites:
            queue = site.queue
            queue.priority = self._window.priority_of(site, best.get(site.id, 0))
            queue.standing = standing(site)
            queue.due = None if not queue.queued else site.ready_at if site.ready_at > now + LONG_WAIT else FREE
            self._window.remove(site)
        self._tables.save_sites(sites, release=True)

    def _take_up(self, now: float, share: int) -> None:
        ready = self._window.ready
        self.has_more = self.has_more_new = False
        for lane, floor in enumerate(LANE_FLOORS):
            # Known sites wait for the new ones, so only a few are needed while there are plenty of those.
            wanted = self._wanted if lane == NEW else max(self._wanted - len(ready[NEW]), self._wanted // 16, 4)
            if lane == PUT_OFF and ready[KNOWN]:
                wanted = wanted // 4
            count = wanted - len(ready[lane])
            if lane == KNOWN and count <= 0:
                ranks = sorted(ready[KNOWN].values())
                count, floor = wanted // 2, ranks[-min(wanted, len(ranks))] + _CLEARLY_BETTER
            count = min(count, share - len(self._window.sites))
            ceiling = LANE_FLOORS[lane - 1] if lane else 1 << 30
            sites = self._tables.take_sites(floor, ceiling, count) if count > 0 else []
            for site in sites:
                if not site.queue.pages:
                    site.memory.dilution = dilution_of(site.queue.priority)
                if site.memory.trap_pass != self._pass:
                    site.memory.trap_pass, site.memory.traps = self._pass, {}
            self._load(sites, now)
            if len(sites) >= count and len(self._window.sites) < share:
                self.has_more = True
                self.has_more_new |= lane == NEW

    def _load(self, sites: list[Site], now: float) -> None:
        """Read more leads than are kept and rank them by what is known now, so that stale ranks sink."""
        if not sites:
            return
        # Within given sites there are no new ones to find, so ranks need not be fresh, and larger loads are cheaper.
        plenty = 0 if self._is_open else min(256, 4000 // (len(self._window.sites) + len(sites)))
        kept = max(16, 3 * self._window.per_site, plenty)
        loaded = self._tables.best_leads(sites, 2 * kept if self._is_open else kept)
        reranked: list[Lead] = []
        for site in sites:
            leads = [lead for lead in loaded.get(site.id, ()) if lead.id not in site.open]
            for lead in leads:
                if lead.hint is not None:
                    stored, lead.priority = lead.priority, self._rank(lead, lead.hint, site)
                    if abs(stored - lead.priority) >= _CLEARLY_BETTER and len(leads) > kept:
                        reranked.append(lead)
            leads.sort(key=lambda lead: (lead.priority, -lead.depth))
            site.leads = leads[-kept:]
            self._window.file(site, now)
        self._tables.put_leads(reranked)

    def _rank(self, lead: Lead, hint: str, site: Site) -> int:
        return self._model.score(lead.url, hint, site) - handicap(lead)
