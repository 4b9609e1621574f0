"""Keep memory and the store in step: finished work goes in and sites come out, one transaction at a time."""

import logging
import math
import time
from collections import Counter
from collections.abc import Callable

from squicrawl.frontier import commit, nearness
from squicrawl.frontier.active import ActiveSites
from squicrawl.frontier.context import Context
from squicrawl.frontier.loader import loader_for, needs_urls
from squicrawl.frontier.revisits import Revisits
from squicrawl.frontier.robots import RobotsCache
from squicrawl.frontier.seen import Seen
from squicrawl.model.errors import Problem, StoreUnreachable
from squicrawl.model.outcome import Ending, Link, Outcome
from squicrawl.model.records import State, UrlRecord
from squicrawl.model.runs import RunState
from squicrawl.model.sites import Lane
from squicrawl.policy.manners import HORIZON
from squicrawl.policy.site import Site
from squicrawl.store import blocks, crawls, queues, runs, waits
from squicrawl.store.database import FLUSH_POLL

logger = logging.getLogger(__name__)

INTERVAL = 0.5  # from the end of one commit to the next, unless the run is short of work
GIVE_UP_AFTER = 600.0  # without a store
RATE_WINDOW = 30.0
_SAVE_HISTORY_EVERY = 30.0
_WORTH_A_RELOAD = 24  # a learnt rank is only a guess, so it must beat a site's URLs in memory by so much


class StoreSync:
    def __init__(self, context: Context, active: ActiveSites, robots: RobotsCache, seen: Seen) -> None:
        self._context, self._database = context, context.database
        self._active, self._robots, self._seen = active, robots, seen
        self._loader = loader_for(context, active)
        self.revisits = Revisits(context)
        self.before_commit: list[Callable[[], None]] = []
        self.after_commit: list[Callable[[], None]] = []
        self._blocks_edition = blocks.edition(self._database)
        self.blocklist = blocks.read(self._database)
        self.counts: Counter[str] = Counter()  # of this run
        self.rate = 0.0  # pages a second, lately
        self.other_runs: list[runs.OtherRun] = []
        self.is_drained = False
        self.unsaved_sites: set[Site] = set()
        self.unsaved_rests: dict[int | str, float] = {}
        self._batch = commit.Batch()
        self._found_better = self._found_any = False
        self._began_at = self._synced_at = self._saved_at = self._due_at = self._rested_at = time.monotonic()
        self._is_cut_off = self._is_congested = self._must_rejoin = False

    # What waits for the next commit

    def add_outcome(self, outcome: Outcome) -> None:
        self._batch.outcomes.append(outcome)
        self._found_any |= outcome.ending in (Ending.RETRY, Ending.POSTPONED)
        for link in outcome.links:
            if link.record.state is State.QUEUED:
                self._notice(link)

    def add_link(self, link: Link) -> None:
        self._batch.links.append(link)
        self._notice(link)

    def revise(self, record: UrlRecord) -> None:
        self._batch.revised.append(record)
        self.is_drained = False

    def _notice(self, link: Link) -> None:
        """A URL that beats what is in memory must not wait behind it for the next commit."""
        record = link.record
        self._found_any, self.is_drained = True, False
        site = self._active.sites.get(record.site)
        if site is None:
            self._found_better |= record.hint is None or link.lane is Lane.NEW
        elif site.urls:
            margin = 0 if record.hint is None else _WORTH_A_RELOAD if self._context.scope.is_open else math.inf
            best = site.urls[-1].record
            if (record.tier, record.priority) > (best.tier, best.priority + margin):
                self._found_better |= record.hint is None
                self._reload(site)

    def _reload(self, site: Site) -> None:
        site.urls = []
        self._active.file(site, time.monotonic())

    def drop_unsaved_work(self) -> None:
        """Its URLs stay queued in the store."""
        for site in list(self._active.sites.values()):
            self._active.remove(site)
        self._batch, self._must_rejoin = commit.Batch(links=self._batch.links), True
        self._seen.clear()

    # When to commit

    @property
    def has_better(self) -> bool:
        """Whether something that outranks the known sites in memory is on its way there."""
        return self._found_better or self._loader.has_more_new

    @property
    def is_paused(self) -> bool:
        return self._is_cut_off or self._is_congested

    @property
    def has_lease(self) -> bool:
        """False well before other runs could take this one's sites."""
        return time.monotonic() - self._synced_at < self._database.lease * 2 / 3

    @property
    def _is_starved(self) -> bool:
        active = self._active
        if self.is_paused or active.ready[Lane.NEW]:
            return False
        if not self._found_better and self._loader.awaits_more_than(len(self._batch.outcomes)):
            return False
        if self._found_any or self._loader.has_more or any(map(needs_urls, active.empty)):
            return True
        return (
            bool(self._batch) and len(active.empty) == len(active.sites) and all(site.is_idle for site in active.empty)
        )

    def wakes_at(self) -> float:
        """When it is next worth asking for a URL, if no request ends before."""
        return min(self._due_at, self._rested_at if self._is_starved else self._due_at, self._active.wakes_at)

    def sync_if_due(self) -> None:
        if time.monotonic() >= (self._rested_at if self.revisits.is_owed and not self.is_paused else self._due_at):
            self._sync_unless_flushing()

    def sync_if_starved(self, is_idle: bool) -> bool:
        """Commit early to get more work, but rest between commits so that they stay a small part of the whole."""
        if (is_idle or time.monotonic() >= self._rested_at) and self._is_starved:
            return self._sync_unless_flushing()
        return False

    def _sync_unless_flushing(self) -> bool:
        """A commit that waited for the disk would hold up every request under way. Returns whether it was made."""
        if self._database.is_flushing():
            self._rested_at = time.monotonic() + FLUSH_POLL
            self._due_at = self._rested_at
            return False
        self.sync()
        return True

    def sync(self, ending: tuple[RunState, str | None] | None = None) -> None:
        """Commit the batch and load sites; or with an `ending`, commit it and end the run."""
        began = time.monotonic()
        self._prepare_commit()
        try:
            self._transact(ending)
        except StoreUnreachable as error:
            if ending or began - self._synced_at > GIVE_UP_AFTER:
                raise
            if not self._is_cut_off:
                logger.warning("Waiting: %s", error)
            self._is_cut_off = True
        else:
            if self._is_cut_off:
                logger.info("The database is back.")
            self._is_cut_off, self._synced_at = False, began
            self._mind_congestion()
            for callback in self.after_commit:
                callback()
        ended = time.monotonic()
        self._rested_at = ended + min(4 * (ended - began), INTERVAL / 5)
        self._due_at = ended + (INTERVAL / 4 if self.other_runs and not self._active.sites else INTERVAL)

    def _prepare_commit(self) -> None:
        try:
            for callback in list(self.before_commit) if self._batch.outcomes else ():
                callback()
        except Problem:
            self.drop_unsaved_work()
            raise

    def _mind_congestion(self) -> None:
        was_congested, self._is_congested = self._is_congested, self._database.is_congested()
        if self._is_congested and not was_congested:
            logger.warning("Waiting for the disk, or for a program that stays in one read transaction.")

    # The transaction

    def _transact(self, ending: tuple[RunState, str | None] | None) -> None:
        context, database = self._context, self._database
        has_begun = False
        try:
            with database.transaction():
                jump = context.clock.adjust()
                if not runs.heartbeat(database, context.run.id, context.clock.now(), self._recent_rate()):
                    logger.warning("This worker was cut off; others may have its sites. It drops its last second.")
                    self.drop_unsaved_work()
                if self._must_rejoin:
                    runs.rejoin(database, context.run, context.manners.delay)
                has_begun = True
                self._commit_batch()
                self.other_runs = runs.living(database, context.clock.now(), context.manners.delay, context.run.id)
                if jump and not database.takes_workers and all(context.run.id < run.id for run in self.other_runs):
                    waits.shift(database, jump)
                self._save_sites(is_last=ending is not None)
                if ending:
                    self._end(*ending)
                else:
                    self._load_sites()
        except BaseException:
            if has_begun:  # memory is ahead of the store, and cannot be trusted
                self.drop_unsaved_work()
            raise
        self._must_rejoin = False

    def _recent_rate(self) -> float:
        now = time.monotonic()
        elapsed, window = now - self._synced_at, max(min(now - self._began_at, RATE_WINDOW), INTERVAL)
        pages = sum(outcome.is_page for outcome in self._batch.outcomes)
        self.rate = self.rate * max(1 - elapsed / window, 0) + pages / max(window, elapsed)
        return self.rate

    def _commit_batch(self) -> None:
        context, database = self._context, self._database
        batch, self._batch, self._found_better, self._found_any = self._batch, commit.Batch(), False, False
        self._mind_blocks()
        batch = batch.without(self.blocklist) if self.blocklist else batch
        self.counts += commit.save_rows(context, batch)
        self._robots.save()
        database.lock_frontier()
        if self._mind_blocks():  # a block came in while the rows were written
            blocks.purge_urls(database, [outcome.record for outcome in batch.outcomes], self.blocklist)
            batch = batch.without(self.blocklist)
        if batch:
            self.counts += commit.save_frontier(context, batch, self._active.sites)
        if not context.scope.is_open:
            self.follow_seeds(crawls.share_redirects(database, context.run.crawl, context.scope.redirects))
        self._seen.trim()

    def follow_seeds(self, redirects: dict[str, str]) -> None:
        if self._context.scope.follow_seeds(redirects):
            self._seen.clear()  # what was out of scope may be in it now

    def _mind_blocks(self) -> bool:
        """Returns whether they have changed. `block` removes stored URLs, so what memory has of them is read again."""
        if (edition := blocks.edition(self._database)) == self._blocks_edition:
            return False
        self._blocks_edition, self.blocklist = edition, blocks.read(self._database)
        for site in list(self._active.sites.values()):
            if site.id in self.blocklist.sites:
                self._active.remove(site)
            elif self.blocklist.touches([site.id]):
                self._reload(site)
        commit.update_held(self._active.sites, queues.get(self._database, self._context.run.crawl, self._active.sites))
        self._seen.clear()
        return True

    def _save_sites(self, is_last: bool) -> None:
        context, now = self._context, time.monotonic()
        if is_last or now - self._saved_at > _SAVE_HISTORY_EVERY:
            self._saved_at = now
            self.unsaved_sites.update(self._active.sites.values())
            crawls.save_model(self._database, context.run.crawl, context.ranking.dumps())
            context.pacer.forget_past(now)
            waits.forget_past_turns(self._database)
        self._loader.save([] if is_last else list(filter(self._active.holds, self.unsaved_sites)))
        waits.put_rests(self._database, {name: context.clock.to_shared(at) for name, at in self.unsaved_rests.items()})
        self.unsaved_sites.clear()
        self.unsaved_rests.clear()

    def _load_sites(self) -> None:
        self._renew()
        if self.is_drained and nearness.catch_up(self._context):
            self._renew()
        is_waiting = not any(self._active.ready) and not self._loader.has_more
        if gained := self.revisits.admit(self.is_drained, is_waiting):
            commit.update_held(self._active.sites, gained)
            for key in self._active.sites.keys() & gained.keys():
                self._reload(self._active.sites[key])
            self._renew()

    def _renew(self) -> None:
        context, crawl = self._context, self._context.run.crawl
        others = [run.crawl for run in self.other_runs]
        self._loader.renew(time.monotonic(), 1 + others.count(crawl), sorted(set(others) - {crawl}))
        horizon = context.clock.now() + HORIZON
        self.is_drained = not self._active.sites and not queues.has_work_before(self._database, crawl, horizon)

    def _end(self, state: RunState, detail: str | None) -> None:
        database, run = self._database, self._context.run
        self._loader.put_down(list(self._active.sites.values()), time.monotonic())
        nearness.catch_up(self._context)
        runs.end(database, run.id, state, detail)
        if self.is_drained or not queues.has_work_before(database, run.crawl, math.inf):
            crawls.finish(database, run.crawl, run.pass_)
