"""The frontier: it takes in leads, hands out visits, and keeps memory and the store in step."""

from collections.abc import Callable

from squicrawl.frontier.journal import Journal
from squicrawl.frontier.records import FAILED, INDEXED, QUEUED, SKIPPED, Lead, Manners, Notes, Site, Visit
from squicrawl.frontier.robots import Robots
from squicrawl.model.errors import StoreUnreachable
from squicrawl.model.urls import origin_of, path_of
from squicrawl.net.failures import BLOCKED, FORBIDDEN, Failure
from squicrawl.plan import Plan
from squicrawl.policy.merge import NOFOLLOW, UNMATCHED, has_way_round
from squicrawl.policy.pacing import LONGEST_WAIT, Pacer, backoff
from squicrawl.policy.ranking import NEW_SITE, SEED, handicap
from squicrawl.policy.scope import TOO_LONG, Scope
from squicrawl.policy.traps import Traps
from squicrawl.store.database import Database

_SUSPECT, WEAK = 1 << 20, 1 << 21  # what a link adds to its rank by being found on a repeat, or by not being followed
_PATIENT = -2000  # the priority of a lead whose robots.txt is not to be had just now


class Frontier:
    def __init__(
        self,
        database: Database,
        plan: Plan,
        scope: Scope,
        manners: Manners,
        job: str | None,
        clock: Callable[[], float],
    ) -> None:
        self.plan, self.scope, self.manners, self.clock = plan, scope, manners, clock
        self.journal = Journal(database, plan, scope, manners, job, clock)
        self.robots = self.journal.robots
        self.pacer = Pacer(manners.delay)
        self.open = 0  # visits under way
        self.requested = 0  # pages under way or done, to hold against `max_pages`
        self.seed_trouble: str | None = None
        for seed in plan.seeds:
            url, key, root, site = seed.target
            if site in self.journal.blocked:
                self.seed_trouble = f"{url}: {BLOCKED}"
            notes = Notes(rule=-1, twin=url.replace("https", "http", 1)) if seed.is_bare else Notes(rule=-1)
            self.offer(Lead(key, site, url, priority=SEED, notes=notes, root=root, site_priority=NEW_SITE))
        self.journal.sync()

    def rank(self, visit: Visit) -> int:
        """How good the links of a page are; lower is better. A URL is offered again only with a better rank."""
        return (visit.lead.depth if self.scope.max_depth is not None else 0) + _SUSPECT * bool(visit.barren)

    def offer(self, lead: Lead, visit: Visit | None = None, refusal: str | None = None) -> None:
        """Take in a lead. One found on a page is stored when the page is."""
        reason = self.scope.refusal(lead)
        if reason == TOO_LONG:
            lead.url, refusal = f"{origin_of(lead.url)[:300]}{path_of(lead.url)[:200]}…", None
        if refusal or reason:
            lead.state, lead.reason = SKIPPED, refusal or reason
        lead.priority -= handicap(lead)
        if visit is None:
            self.journal.add_lead(lead)
            return
        visit.found.append(lead)
        if "via" not in lead.notes and "request" not in lead.notes:
            self.journal.seen[lead.url] = self.rank(visit) + WEAK * (refusal in (NOFOLLOW, UNMATCHED))

    def next_visit(self) -> Visit | None:
        journal = self.journal
        journal.sync_if_due()
        for _ in range(2):
            if journal.is_paused or self.is_spent:
                return None
            now, window = self.clock(), journal.window
            window.wake(now)
            while site := window.pick(only_new=journal.has_better):
                if self._would_overspend(site):
                    window.file(site, now)
                    return None
                try:
                    visit = self._begin(site, now)
                except StoreUnreachable:
                    window.file(site, now)
                    journal.sync()
                    return None
                window.file(site, now)
                if visit:
                    return visit
            if not journal.sync_if_starved(is_idle=not self.open):
                break
        return None

    @property
    def is_spent(self) -> bool:
        return self.plan.max_pages is not None and self.requested >= self.plan.max_pages

    def _would_overspend(self, site: Site) -> bool:
        """Whether the pages that are left to this run are promised to sites whose robots.txt was read for them."""
        primed = self.journal.window.primed
        return (
            self.plan.max_pages is not None
            and site not in primed
            and self.requested + len(primed) >= self.plan.max_pages
        )

    def _begin(self, site: Site, now: float) -> Visit | None:
        """The checks on a request, in order."""
        while site.leads:
            lead = site.leads[-1]
            trap = Traps(site.memory.traps).refusal(lead.url, lead.depth, lead.notes.get("barren", 0))
            if trap and "role" not in lead.notes:
                self._skip(site, trap)
            elif not self.manners.obeys_robots:
                return self._visit(site, now)
            elif (robots := self.robots.get(origin_of(lead.url))) is None:
                return self._visit_robots(site, now)
            elif robots.failure and robots.failure.is_refusal:
                self._skip(site, robots.failure.reason)
            elif robots.failure:
                return self._visit(site, now, robots.failure)
            elif robots.lines is None:
                if lead.priority == _PATIENT:  # the site has nothing else to do
                    site.ready_at = max(site.ready_at, robots.expires_at)
                    break
                lead.priority, lead.hint = _PATIENT, None
                self.journal.change_lead(site.leads.pop())
            elif not robots.rules.allow(lead.url):
                self._skip(site, FORBIDDEN)
            else:
                self._set_delay(site, robots)
                return self._visit(site, now)
        self.journal.window.primed.discard(site)
        return None

    def _skip(self, site: Site, reason: str) -> None:
        lead = site.leads.pop()
        lead.state, lead.reason = SKIPPED, reason
        self._note_trouble(lead, reason)
        self.journal.change_lead(lead)

    def _visit(self, site: Site, now: float, failure: Failure | None = None) -> Visit:
        lead = site.leads.pop()
        self.journal.window.primed.discard(site)
        site.open.add(lead.id)
        (traps := Traps(site.memory.traps)).requested(lead.url)
        site.memory.traps = traps.dump()
        site.busy += 1
        if not failure:
            site.ready_at = now + self.delay_of(site)
        self.open += 1
        self.requested += 1
        return Visit(lead, site, failure=failure.reason if failure else None)

    def _visit_robots(self, site: Site, now: float) -> Visit:
        self.journal.window.primed.add(site)
        site.busy += self.manners.per_site
        site.ready_at = now + self.delay_of(site)
        self.open += 1
        return Visit(site.leads[-1], site, for_robots=True)

    def delay_of(self, site: Site) -> float:
        return max(self.manners.delay, site.delay)

    def _set_delay(self, site: Site, robots: Robots) -> None:
        if site.delay != (delay := min(robots.rules.delay, LONGEST_WAIT)):
            site.delay = delay
            self.journal.save_soon(site)

    def pause(self, site: Site, seconds: float) -> None:
        """Leave a site alone for a while, even if this run is killed."""
        site.ready_at = max(site.ready_at, self.clock() + seconds)
        self.pacer.pause(site.id, site.ready_at)
        self.journal.save_soon(site)
        self._refile(site)

    def pause_by_id(self, key: int, seconds: float) -> None:
        if site := self.journal.window.sites.get(key):
            self.pause(site, seconds)
        else:
            self.pacer.pause(key, self.clock() + seconds)

    def set_back(self, visit: Visit, reason: str, wait: float | None, is_site_wide: bool) -> bool:
        """A failure that may pass. Returns whether the lead will be tried again."""
        site, notes = visit.site, visit.lead.notes
        tries = notes.get("tries", 0) + 1
        site.memory.failures += is_site_wide
        self.pause(site, backoff(max(site.memory.failures, 1) if is_site_wide else tries) if wait is None else wait)
        self._note_trouble(visit.lead, reason)
        notes["tries"] = tries
        return tries <= self.manners.retries

    def step_aside(self, visit: Visit) -> None:
        """The visit needs no more of its site's time, though it is not finished."""
        if not visit.is_aside:
            visit.is_aside = True
            visit.site.busy -= self.manners.per_site if visit.for_robots else 1
            if visit.answered_at is not None:
                visit.site.ready_at = max(visit.site.ready_at, visit.answered_at + self.delay_of(visit.site))
            self._refile(visit.site)

    def finish_robots(self, visit: Visit, robots: Robots | None, trouble: str | None = None) -> None:
        self.open -= 1
        if robots and robots.lines is not None:
            self._set_delay(visit.site, robots)
        elif trouble:
            self._note_trouble(visit.lead, f"robots.txt: {trouble}")
        self.step_aside(visit)

    def finish(self, visit: Visit) -> None:
        """The spider and the pipelines are done with a visit."""
        lead, site = visit.lead, visit.site
        self.open -= 1
        site.open.discard(lead.id)
        if lead.state == QUEUED and not visit.is_postponed:
            lead.state, lead.reason = SKIPPED, "dropped by a middleware"
        if lead.state < FAILED or has_way_round(lead, lead.reason):
            self.requested -= 1
        if lead.state != QUEUED:
            lead.notes.pop("tries", None)
        if lead.state == INDEXED:
            site.queue.reached = True
        elif lead.reason and not visit.found and not has_way_round(lead, lead.reason):
            self._note_trouble(lead, lead.reason)
        site.queue.pages += lead.state >= FAILED
        if self.journal.window.holds(site):
            self.journal.add_visit(visit)
        self.step_aside(visit)
        self._refile(site)

    def _refile(self, site: Site) -> None:
        if self.journal.window.holds(site):
            self.journal.window.file(site, self.clock())

    def _note_trouble(self, lead: Lead, reason: str) -> None:
        if not lead.depth:
            self.seed_trouble = f"{lead.url}: {reason}"
