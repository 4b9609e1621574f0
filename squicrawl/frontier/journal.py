"""One run's dealings with the store: finished work goes in and sites come out, one transaction at a time."""

import logging
import math
from collections import Counter
from collections.abc import Callable

from squicrawl.frontier.ledger import Batch, Ledger
from squicrawl.frontier.records import QUEUED, Lead, Manners, Site, Visit
from squicrawl.frontier.robots import RobotsBook
from squicrawl.frontier.stock import Stock
from squicrawl.frontier.window import NEW, Window
from squicrawl.model.errors import StoreUnreachable
from squicrawl.plan import Plan
from squicrawl.policy.pacing import HORIZON
from squicrawl.policy.ranking import NoYield, YieldModel, lane_of
from squicrawl.policy.scope import Scope
from squicrawl.store import blocks, results, runs
from squicrawl.store.database import LEASE, Database
from squicrawl.store.frontier import FrontierTables

logger = logging.getLogger(__name__)

INTERVAL = 0.5  # between commits, at most
GIVE_UP_AFTER = 600.0  # without a store
MAX_REMEMBERED = 100_000
_SAVE_MEMORY_EVERY = 30.0
_CLOCK_JUMP = 5.0


class Journal:
    def __init__(
        self,
        database: Database,
        plan: Plan,
        scope: Scope,
        manners: Manners,
        job: str | None,
        clock: Callable[[], float],
    ) -> None:
        self.database, self._scope, self._manners, self._clock = database, scope, manners, clock
        self.run = runs.begin(database, plan, job, manners.delay)
        self.tables = FrontierTables(database, self.run, database.now() - clock())
        self.model = YieldModel(self.run.model) if scope.is_open else NoYield()
        self.robots = RobotsBook(self.tables, manners.agents, manners.retries, clock)
        self.seen: dict[str, int] = {}  # URLs lately offered, with their rank; the store has the last word
        self.known_sites: set[int] = set()  # likewise
        self.blocked = blocks.blocked_sites(database)
        self.counts: Counter[str] = Counter()  # of this run
        self.is_drained = False
        self._start_afresh()
        self._synced_at = self._saved_at = self._due_at = self._rested_at = clock()
        self._is_cut_off = self._is_congested = self._must_rejoin = False

    def _start_afresh(self) -> None:
        self.window = Window(self._manners.per_site)
        self._stock = Stock(
            self.window, self.tables, self.model, self._manners.concurrency, self.run.pass_, self._scope.is_open
        )
        self._batch = Batch()
        self._unsaved: set[Site] = set()
        self._found_better = self._found_any = False
        self._forget_seen()

    def _forget_seen(self) -> None:
        self.seen.clear()
        self.known_sites.clear()
        self.tables.known_links.clear()

    def follow_seed(self, seed: str, destination: str) -> None:
        if self._scope.follow_seed(seed, destination):
            self.seen.clear()  # what was out of scope may be in it now

    def add_visit(self, visit: Visit) -> None:
        self._batch.visits.append(visit)
        self._found_any |= visit.lead.state == QUEUED
        for lead in visit.found:
            if lead.state == QUEUED:
                self._notice(lead)

    def add_lead(self, lead: Lead) -> None:
        self._batch.found.append(lead)
        self._notice(lead)

    def change_lead(self, lead: Lead) -> None:
        self._batch.changed.append(lead)

    def _notice(self, lead: Lead) -> None:
        """A lead that beats what is in memory must not wait behind it for the next commit."""
        self._found_any, self.is_drained = True, False
        site = self.window.sites.get(lead.site)
        if site is None:
            self._found_better |= lead.hint is None or (
                lead.site_priority is not None and not lane_of(lead.site_priority)
            )
        elif site.leads and lead.priority > site.leads[-1].priority + self._margin(lead):
            self._found_better |= lead.hint is None
            site.leads = []
            self.window.file(site, self._clock())

    def _margin(self, lead: Lead) -> float:
        """By how much a lead must be better for its site's to be read again. A learnt rank is only a guess."""
        return 0 if lead.hint is None else 24 if self._scope.is_open else math.inf

    def save_soon(self, site: Site) -> None:
        self._unsaved.add(site)

    @property
    def has_better(self) -> bool:
        """Whether something that outranks the known sites in memory is on its way there."""
        return self._found_better or self._stock.has_more_new

    @property
    def is_paused(self) -> bool:
        return self._is_cut_off or self._is_congested

    @property
    def has_lease(self) -> bool:
        """False well before the other workers could take this one's sites."""
        return not self.database.is_shared or self._clock() - self._synced_at < LEASE * 2 / 3

    @property
    def _is_starved(self) -> bool:
        if self.is_paused or self.window.ready[NEW]:
            return False
        is_dry = any(
            site.busy < self._manners.per_site and site.queue.queued > len(site.open) for site in self.window.dry
        )
        return self._found_any or self._stock.has_more or is_dry or (bool(self._batch) and self._is_empty)

    @property
    def _is_empty(self) -> bool:
        return len(self.window.dry) == len(self.window.sites) and not any(site.busy for site in self.window.dry)

    def wakes_at(self) -> float:
        """When it is next worth asking for a visit, if none finishes before."""
        return min(self._due_at, self._rested_at if self._is_starved else self._due_at, self.window.wakes_at)

    def sync_if_due(self) -> None:
        if self._clock() >= self._due_at:
            self.sync()

    def sync_if_starved(self, is_idle: bool) -> bool:
        """Commit early to get more work, but rest between commits so that they stay a small part of the whole."""
        if (is_idle or self._clock() >= self._rested_at) and self._is_starved:
            self.sync()
            return True
        return False

    def sync(self, outcome: tuple[str, str | None] | None = None) -> None:
        """Commit the batch and restock; or with an `outcome`, commit it and end the run."""
        began = self._clock()
        try:
            self._transact(began, outcome)
        except StoreUnreachable as error:
            if outcome or began - self._synced_at > GIVE_UP_AFTER:
                raise
            if not self._is_cut_off:
                logger.warning("Waiting: %s", error)
            self._is_cut_off = True
        else:
            if self._is_cut_off:
                logger.info("The database is back.")
            self._is_cut_off, self._synced_at = False, began
            self._mind_congestion()
        ended = self._clock()
        self._rested_at = ended + min(4 * (ended - began), INTERVAL / 5)
        is_waiting_for_work = self.database.is_shared and not self.window.sites
        self._due_at = ended + (INTERVAL / 4 if is_waiting_for_work else INTERVAL)

    def _mind_congestion(self) -> None:
        was_congested, self._is_congested = self._is_congested, self.database.is_congested()
        if self._is_congested and not was_congested:
            logger.warning("Waiting for a program that has been reading the database in one transaction for long.")

    def _transact(self, now: float, outcome: tuple[str, str | None] | None) -> None:
        database = self.database
        has_begun = False
        try:
            with database.transaction():
                shared_now = database.now()
                if self._must_rejoin or not runs.heartbeat(database, self.run, shared_now):
                    logger.warning("This worker was cut off; others may have its sites. It drops its last second.")
                    self._start_afresh()
                    runs.rejoin(database, self.run, self._manners.delay)
                has_begun = True
                self._follow_clock(shared_now - now)
                self._commit_batch()
                self._save_and_restock(now, shared_now, outcome)
        except BaseException:
            if has_begun:  # memory is ahead of the store, and cannot be trusted
                self._must_rejoin = True
                self._start_afresh()
            raise
        self._must_rejoin = False

    def _follow_clock(self, offset: float) -> None:
        """Stored waits are by the wall clock, so when that is set they must move with it."""
        jump = offset - self.tables.offset
        if abs(jump) > _CLOCK_JUMP and not self.database.is_shared:
            runs.shift_waits(self.database, jump)
        if abs(jump) > _CLOCK_JUMP or self.database.is_shared:
            self.tables.offset = offset

    def _commit_batch(self) -> None:
        database = self.database
        batch = self._batch.without(self.blocked) if self.blocked else self._batch
        self._batch, self._found_better, self._found_any = Batch(), False, False
        unlisted = results.save(database, self.run.crawl, batch.visits)
        self.robots.save()
        database.lock_frontier()
        if self._mind_blocks():
            batch = batch.without(self.blocked)
        if batch:
            ledger = Ledger(self.tables, self.model, self._scope.max_depth)
            for key, queue in ledger.enter(batch, unlisted).items():
                if site := self.window.sites.get(key):
                    site.queue = queue
            pages = [visit.page for visit in batch.visits if visit.page]
            counts = {"pages": len(pages), "indexed": sum(page["indexed"] for page in pages)}
            counts["sites"] = ledger.tallies["reached", ""]
            runs.add_counts(database, self.run, **counts)
            self.counts.update(counts, entries=sum(len(visit.entries) for visit in batch.visits))
        if not self._scope.is_open:
            for seed, destination in runs.share_redirects(database, self.run, self._scope.redirects).items():
                self.follow_seed(seed, destination)
        if len(self.seen) + len(self.known_sites) + len(self.tables.known_links) // 2 > MAX_REMEMBERED:
            self._forget_seen()

    def _mind_blocks(self) -> bool:
        blocked = blocks.blocked_sites(self.database)
        if blocked == self.blocked:
            return False
        for key in blocked - self.blocked:
            blocks.purge(self.database, key)  # again, for what was under way
            if site := self.window.sites.get(key):
                self.window.remove(site)
        self.blocked = blocked
        self._forget_seen()
        return True

    def _save_and_restock(self, now: float, shared_now: float, outcome: tuple[str, str | None] | None) -> None:
        database, window = self.database, self.window
        if outcome or now - self._saved_at > _SAVE_MEMORY_EVERY:
            self._saved_at = now
            self._unsaved.update(window.sites.values())
            runs.save_model(database, self.run, self.model.dumps())
        unsaved, self._unsaved = self._unsaved, set()
        if outcome:
            self._stock.put_down(list(window.sites.values()), now)
            runs.end(database, self.run, *outcome, self.is_drained)
            return
        workers = (
            runs.bury_dead(database, self.run.id, shared_now, self._manners.delay, self.run.crawl)
            if database.is_shared
            else 1
        )
        self._stock.renew(now, workers)
        self.tables.save_sites([site for site in unsaved if window.holds(site)], release=False)
        self.is_drained = not window.sites and not self.tables.has_work_before(now + HORIZON)
