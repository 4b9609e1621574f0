"""When to commit: at a steady pace, sooner if the run is short of work, and not while the store is away."""

import logging
import time
from collections.abc import Callable

from squicrawl.frontier.active import ActiveSites
from squicrawl.frontier.pending import PendingWork
from squicrawl.frontier.transaction import RunEnding, Transaction
from squicrawl.model.errors import Problem, StoreError, StoreUnreachable
from squicrawl.model.sites import Lane
from squicrawl.store.database import FLUSH_POLL, SqlDatabase

logger = logging.getLogger(__name__)

INTERVAL = 0.5  # seconds from the end of one commit to the next, unless the run is short of work
GIVE_UP_AFTER = 600.0  # seconds without a store
RATE_WINDOW = 30.0  # seconds
_REST_PER_COMMIT = 4  # times its length, so that early commits take at most a fifth of the run's time
_LONGEST_REST = INTERVAL / 5
_IDLE_WORKER_INTERVAL = INTERVAL / 4  # it looks often for the sites that the others let go of


class StoreSync:
    """Runs the `Transaction` at the right times. The frontier asks it before each task, as does a timer."""

    def __init__(
        self, database: SqlDatabase, transaction: Transaction, pending: PendingWork, active: ActiveSites
    ) -> None:
        self._database = database
        self._transaction = transaction
        self._pending = pending
        self._active = active
        self.before_commit: list[Callable[[], None]] = []  # one that raises a Problem ends the run, with no commit
        self.after_commit: list[Callable[[], None]] = []
        self.rate = 0.0  # pages a second, lately
        self._began_at = time.monotonic()
        self._committed_at = self._began_at
        self._due_at = self._began_at
        self._rested_at = self._began_at  # the earliest time for an early commit
        self._is_cut_off = False  # the store cannot be reached
        self._is_congested = False  # the disk is behind with what was committed

    @property
    def is_drained(self) -> bool:
        """Whether the store had no more work, and the run has found none since."""
        return self._transaction.found_no_work and not self._pending.adds_work

    @property
    def has_better(self) -> bool:
        """Whether something that outranks the known sites in memory is on its way there."""
        return self._pending.has_better_urls or self._transaction.loader.has_more_new

    @property
    def is_paused(self) -> bool:
        return self._is_cut_off or self._is_congested

    @property
    def has_lease(self) -> bool:
        """False well before other runs could take this one's sites."""
        return time.monotonic() - self._committed_at < self._database.lease * 2 / 3

    @property
    def _is_starved(self) -> bool:
        """Whether a commit would give the run something better to do than it has."""
        active = self._active
        pending = self._pending
        loader = self._transaction.loader
        if self.is_paused or active.ready[Lane.NEW]:
            return False
        if not pending.has_better_urls and loader.awaits_more_than(len(pending.batch.outcomes)):
            return False
        if pending.queues_urls or loader.has_more or any(site.needs_urls for site in active.empty):
            return True
        is_all_done = len(active.empty) == len(active.sites) and all(site.is_idle for site in active.empty)
        return is_all_done and bool(pending.batch)

    def wakes_at(self) -> float:
        """When it is next worth asking for a URL, if no request ends before."""
        next_commit = min(self._due_at, self._rested_at) if self._is_starved else self._due_at
        return min(next_commit, self._active.wakes_at)

    def sync_if_due(self) -> None:
        is_urgent = self._transaction.revisits.has_unspent_budget and not self.is_paused
        if time.monotonic() >= (self._rested_at if is_urgent else self._due_at):
            self._sync_unless_flushing()

    def sync_if_starved(self, is_idle: bool) -> bool:
        """Commit early to get more work. Returns whether it did."""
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

    def sync(self, ending: RunEnding | None = None) -> None:
        """Commit now; with an `ending`, for the last time. Whatever goes wrong is raised as a Problem."""
        began = time.monotonic()
        self._call_before_commit()
        try:
            self._update_rate()
            self._transaction.run(self.rate, ending)
        except StoreUnreachable as error:
            if ending or began - self._committed_at > GIVE_UP_AFTER:
                raise
            self._note_outage(error)
        except Problem:
            raise
        except Exception as error:
            # Its pages would otherwise be fetched, and fail to be stored, for ever.
            logger.exception("The commit failed.")
            raise StoreError(f"the commit failed with {type(error).__name__}: {error}") from error
        else:
            self._note_commit(began)
        self._plan_next(began)

    def _call_before_commit(self) -> None:
        if not self._pending.batch.outcomes:
            return
        try:
            for callback in list(self.before_commit):
                callback()
        except Problem:
            self._transaction.drop_unsaved_work()
            raise

    def _update_rate(self) -> None:
        """Add the pending pages to a moving average over the last RATE_WINDOW."""
        now = time.monotonic()
        elapsed = now - self._committed_at
        window = max(min(now - self._began_at, RATE_WINDOW), INTERVAL)
        pages = sum(outcome.is_page for outcome in self._pending.batch.outcomes)
        self.rate = self.rate * max(1 - elapsed / window, 0) + pages / max(window, elapsed)

    def _note_outage(self, error: StoreUnreachable) -> None:
        if not self._is_cut_off:
            logger.warning("Waiting: %s", error)
        self._is_cut_off = True

    def _note_commit(self, began: float) -> None:
        if self._is_cut_off:
            logger.info("The database is back.")
        self._is_cut_off = False
        self._committed_at = began
        was_congested = self._is_congested
        self._is_congested = self._database.is_congested()
        if self._is_congested and not was_congested:
            logger.warning("Waiting for the disk, or for a program that stays in one read transaction.")
        for callback in self.after_commit:
            callback()

    def _plan_next(self, began: float) -> None:
        now = time.monotonic()
        is_idle_worker = self._transaction.other_runs and not self._active.sites
        self._rested_at = now + min(_REST_PER_COMMIT * (now - began), _LONGEST_REST)
        self._due_at = now + (_IDLE_WORKER_INTERVAL if is_idle_worker else INTERVAL)
