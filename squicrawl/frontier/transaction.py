"""The transaction that a run repeats: it stores the finished work, and loads the sites to visit next."""

import logging
import math
import time
from collections import Counter
from collections.abc import Mapping

from squicrawl.frontier import commit, nearness
from squicrawl.frontier.active import ActiveSites
from squicrawl.frontier.backlog import Backlog
from squicrawl.frontier.context import Context
from squicrawl.frontier.loader import loader_for
from squicrawl.frontier.pending import PendingWork
from squicrawl.frontier.revisits import Revisits
from squicrawl.frontier.robots import RobotsCache
from squicrawl.frontier.seen import Seen
from squicrawl.model.runs import RunState
from squicrawl.model.sites import SiteQueue
from squicrawl.policy.manners import HORIZON
from squicrawl.store.crawl import crawls, queues, runs
from squicrawl.store.shared import blocks, waits

logger = logging.getLogger(__name__)

RunEnding = tuple[RunState, str | None]  # with the reason
_SAVE_HISTORY_EVERY = 30.0  # seconds


class Transaction:
    """`StoreSync` says when to run it. In between, it holds what it last read, such as the blocks and other runs."""

    def __init__(
        self, context: Context, active: ActiveSites, pending: PendingWork, robots: RobotsCache, seen: Seen
    ) -> None:
        self._context = context
        self._database = context.database
        self._active = active
        self._pending = pending
        self._robots = robots
        self._seen = seen
        self._backlog = Backlog(context)
        self._blocks_version = blocks.version(self._database)
        self._history_saved_at = time.monotonic()
        self._must_rejoin = False  # it has dropped its sites, and the store may still count them as held
        self.loader = loader_for(context, active)
        self.revisits = Revisits(context)
        self.blocklist = blocks.read(self._database)
        self.counts: Counter[str] = Counter()  # of this run
        self.other_runs: list[runs.OtherRun] = []
        self.found_no_work = False

    def run(self, rate: float, ending: RunEnding | None) -> None:
        """Store the pending work, and load sites; or with an `ending`, store it and end the run."""
        has_taken_work = False
        try:
            with self._database.transaction():
                clock_jump = self._context.clock.adjust()
                self._report_alive(rate)
                self._database.lock_frontier()
                self._find_other_runs(clock_jump)
                has_taken_work = True
                self._save_batch()
                self._save_sites(is_last=ending is not None)
                if ending:
                    self._end_run(*ending)
                else:
                    self._load_sites()
        except BaseException:
            if has_taken_work:  # memory is ahead of the store, and cannot be trusted
                self.drop_unsaved_work()
            raise
        self._must_rejoin = False

    def drop_unsaved_work(self) -> None:
        """Forget the sites in memory and the requests that have ended. Their URLs stay queued in the store."""
        for site in list(self._active.sites.values()):
            self._active.remove(site)
        self._pending.drop_requests()
        self._seen.clear()
        self._must_rejoin = True

    def follow_seeds(self, redirects: dict[str, str]) -> None:
        """Widen the scope to where seeds have redirected."""
        if self._context.scope.follow_seeds(redirects):
            self._seen.clear()  # what was out of scope may be in it now

    def _report_alive(self, rate: float) -> None:
        """Write this run's heartbeat. If the others have taken it for dead, it starts again from what is stored."""
        context = self._context
        if not runs.heartbeat(self._database, context.run.id, context.clock.now(), rate):
            logger.warning("This worker was cut off; others may have its sites. It drops its last second.")
            self.drop_unsaved_work()
        if self._must_rejoin:
            runs.rejoin(self._database, context.run, context.manners.delay)

    def _find_other_runs(self, clock_jump: float) -> None:
        """Free the sites of runs that have died. If the machine's clock was set, the oldest run moves the waits."""
        context = self._context
        self.other_runs = runs.end_dead_runs(self._database, context.clock.now(), context.manners.delay, context.run.id)
        is_oldest_run = all(context.run.id < run.id for run in self.other_runs)
        if clock_jump and is_oldest_run and not self._database.takes_workers:
            waits.shift(self._database, clock_jump)

    def _save_batch(self) -> None:
        context = self._context
        self._read_new_blocks()
        self.found_no_work &= not self._pending.adds_work
        batch = self._pending.take()
        if self.blocklist:
            batch = batch.without(self.blocklist)
        if batch:
            self.counts += commit.save(context, batch, self._active, self._backlog)
        self._robots.save()
        self._active.set_queues(self._backlog.enter_if_due())
        if not context.scope.is_whole_web:
            self.follow_seeds(crawls.share_redirects(self._database, context.run.crawl, context.scope.redirects))
        self._seen.trim()

    def _read_new_blocks(self) -> None:
        """`block` removes stored URLs, so what memory has of them is read again."""
        version = blocks.version(self._database)
        if version == self._blocks_version:
            return
        self._blocks_version = version
        self.blocklist = blocks.read(self._database)
        for site in list(self._active.sites.values()):
            if site.id in self.blocklist.sites:
                self._active.remove(site)
            elif self.blocklist.touches([site.id]):
                self._active.unload_urls(site, time.monotonic())
        self._active.set_queues(queues.get(self._database, self._context.run.crawl, self._active.sites))
        self._seen.clear()

    def _save_sites(self, is_last: bool) -> None:
        context = self._context
        pending = self._pending
        now = time.monotonic()
        if is_last or now - self._history_saved_at > _SAVE_HISTORY_EVERY:
            self._history_saved_at = now
            pending.sites.update(self._active.sites.values())
            crawls.save_model(self._database, context.run.crawl, context.ranking.dumps())
            context.pacer.forget_past(now)
            waits.forget_past_turns(self._database)
        if not is_last:  # the end of the run saves them all, as it lets go of them
            self.loader.save([site for site in pending.sites if self._active.holds(site)])
        waits.put_pauses(self._database, {name: context.clock.to_shared(end) for name, end in pending.pauses.items()})
        pending.sites.clear()
        pending.pauses.clear()

    def _load_sites(self) -> None:
        self._renew_sites()
        if self.found_no_work:
            may_have_queued = self._enter_put_off_work()
            if may_have_queued:
                self._renew_sites()
        is_waiting = not any(self._active.ready) and not self.loader.has_more
        if gained := self.revisits.queue_due(self.found_no_work, is_waiting):
            self._reload_urls(gained)
            self._renew_sites()

    def _enter_put_off_work(self) -> bool:
        """Call it when no site is held. Returns whether that may have queued anything."""
        has_entered_urls = bool(self._backlog.enter_all())
        has_reranked_sites = nearness.catch_up(self._context)
        return has_entered_urls or has_reranked_sites

    def _reload_urls(self, gained: Mapping[int, SiteQueue]) -> None:
        self._active.set_queues(gained)
        for key in self._active.sites.keys() & gained.keys():
            self._active.unload_urls(self._active.sites[key], time.monotonic())

    def _renew_sites(self) -> None:
        crawl = self._context.run.crawl
        crawls_of_others = [run.crawl for run in self.other_runs]
        workers = 1 + crawls_of_others.count(crawl)
        self.loader.renew(time.monotonic(), workers, sorted(set(crawls_of_others) - {crawl}))
        horizon = self._context.clock.now() + HORIZON
        self.found_no_work = not self._active.sites and not queues.has_work_before(self._database, crawl, horizon)

    def _end_run(self, state: RunState, detail: str | None) -> None:
        run = self._context.run
        self.loader.release(list(self._active.sites.values()), time.monotonic())
        self._enter_put_off_work()
        runs.end(self._database, run.id, state, detail)
        if self.found_no_work or not queues.has_work_before(self._database, run.crawl, math.inf):
            crawls.finish(self._database, run.crawl, run.pass_)
