"""All waiting: whose turn it is at a site and at a server, and the pauses that answers call for."""

import math
import time

from squicrawl.frontier.active import ActiveSites
from squicrawl.frontier.context import Context
from squicrawl.frontier.pending import PendingWork
from squicrawl.frontier.transaction import Transaction
from squicrawl.model.reasons import TEMPORARY_FAILURES, Reason
from squicrawl.model.records import UrlRecord
from squicrawl.net.responses import REDIRECTS
from squicrawl.policy.manners import LONGEST_BACKOFF, MAX_REFUSALS, REFUSING_STATUSES, TOO_MANY_REQUESTS, backoff
from squicrawl.policy.site import Site
from squicrawl.store.shared import waits

# These are judgements.
SHORT_WAIT = 0.25  # a request may wait so long in the downloader; for longer, its site goes back in line
_SHARED_GAP = 1.25  # a run waits a little longer after its own turn at a server, so that another gets the next
_RETRY_SHARE = 4  # failing sites get one slot in so many, while other sites want them
_WANTED_FOR = 2.0  # seconds; a slot that no sound site has taken in this time is not wanted
_RETRY_LATER = 15.0  # seconds


class Turns:
    """The frontier asks here before it gives out a task, and the downloader before and after each request."""

    def __init__(self, context: Context, active: ActiveSites, pending: PendingWork, transaction: Transaction) -> None:
        self._context = context
        self._pacer = context.pacer
        self._manners = context.manners
        self._active = active
        self._pending = pending
        self._transaction = transaction
        self._retrying: set[Site] = set()
        self._slots_wanted_until = math.inf

    def delay_at(self, site: int, url: str) -> float:
        held = self._active.sites.get(site)
        return max(self._manners.delay_at(url), held.crawl_delay if held else 0.0)

    # Before a task

    def ask_for_turn(self, site: Site, now: float) -> bool:
        """Returns whether the site may go now. If not, it waits for a slot, or for its last known server."""
        if not site.history.failures:
            self._slots_wanted_until = math.inf
        elif not self._take_slot_for_retry(site, now):
            self.pause(site.id, _RETRY_LATER)
            return False
        if address := site.history.address:
            turn = self._pacer.book(site.id, address, now)
            if turn > now + SHORT_WAIT / 2:
                self._pacer.pause(site.id, turn)
        return self._pacer.ready_at(site.id) <= now

    def _take_slot_for_retry(self, site: Site, now: float) -> bool:
        """A site that timed out will likely hold its slot for as long again, so such sites get only a share."""
        most = max(self._manners.concurrency // _RETRY_SHARE, 1)
        if len(self._retrying) >= most:
            self._retrying = {other for other in self._retrying if other is not site and not other.is_idle}
        if len(self._retrying) >= most:
            self._slots_wanted_until = min(self._slots_wanted_until, now + _WANTED_FOR)
            if now < self._slots_wanted_until:
                return False
        self._retrying.add(site)
        return True

    # Around a request

    def claim(self, site: int, address: str, delay: float) -> float:
        """Take the turn for a request that is about to be sent. Returns 0, or how long to wait and then ask again."""
        pacer = self._pacer
        database = self._context.database
        now = time.monotonic()
        if held := self._active.sites.get(site):
            held.set_address(address)
        else:
            pacer.pause(site, self._context.clock.to_steady(waits.ready_at(database, site)))
        wait = pacer.ready_at(site) - now
        if wait <= 0:
            wait = max(pacer.book(site, address, now), pacer.ready_at(address)) - now
        is_shared = delay and self._transaction.other_runs
        if wait <= 0 and is_shared:
            wait = waits.take_turn(database, address, pacer.gap) or waits.take_turn(database, site, delay)
        if wait > 0:
            return wait
        pacer.note_sent(site, delay, address, time.monotonic())
        if is_shared:
            pacer.pause(address, time.monotonic() + pacer.gap * _SHARED_GAP)
        return 0.0

    def note_answer(self, site: int, address: str, delay: float, status: int | None, retry_after: float | None) -> None:
        """Any request has ended. The delay counts from now."""
        now = time.monotonic()
        if delay:
            self._pacer.pause(site, now + delay)
        if retry_after:
            self.pause(site, retry_after)
        is_overloaded = status == TOO_MANY_REQUESTS
        # A server that limits its pages may still give redirects and robots.txt freely.
        says_nothing = not status or status in REDIRECTS or self._active.sites.get(site) in self._active.after_robots
        if says_nothing and not is_overloaded:
            return
        if pause := self._pacer.note_answer(site, address, is_overloaded, now):
            self._pacer.pause(address, now + pause)
            self._pending.pauses[address] = now + pause

    def back_off(self, site: Site, record: UrlRecord, trouble: Reason | None, was_told_to_wait: bool) -> None:
        """After a request for a page, pause its site as long as its `trouble` calls for: a status, failure or flaw."""
        wait = self._count_failure(site, record, trouble)
        if trouble and trouble.code in REFUSING_STATUSES:
            site.add_refusal(record.url)
            if len(site.history.refused) >= MAX_REFUSALS:
                self.pause(site.id, LONGEST_BACKOFF)
        else:
            site.clear_refusals()
        if wait and not was_told_to_wait:
            self.pause(site.id, wait)

    def _count_failure(self, site: Site, record: UrlRecord, trouble: Reason | None) -> float:
        """Returns the wait that it calls for. Trouble with one page does not count against its site."""
        if trouble and (trouble in TEMPORARY_FAILURES or self._manners.is_overload(trouble.code)):
            site.set_failures(site.history.failures + 1)
            return backoff(site.history.failures)
        if trouble and (trouble is Reason.INCOMPLETE or trouble.code in self._manners.retried_statuses):
            return backoff(record.notes.get("tries", 0) + 1)
        site.set_failures(0)
        return 0.0

    # Waits

    def pause(self, site: int, seconds: float) -> None:
        """Leave a site alone for a while, even if this run is killed."""
        now = time.monotonic()
        self._pacer.pause(site, now + seconds)
        if held := self._active.sites.get(site):
            self._pending.sites.add(held)
            self._active.after_robots.discard(held)
            self._active.schedule(held, now)
        else:
            self._pending.pauses[site] = now + seconds

    def hold_back(self, site: Site, seconds: float) -> None:
        """Make a site wait briefly. Unlike a `pause`, this is not saved at the next commit."""
        self._pacer.pause(site.id, time.monotonic() + seconds)

    def send_to_end_of_line(self, site: Site) -> None:
        """Cancel a site's turn at its server.

        Timers run late, so a long line falls behind its bookings. If overdue sites kept their turns, they would all be
        let out at once and fill every download slot.
        """
        self._pacer.cancel_booking(site.id)
