"""All waiting: whose turn it is at a site and at a server, and the pauses that answers call for."""

import math
import time

from squicrawl.frontier.active import ActiveSites
from squicrawl.frontier.context import Context
from squicrawl.frontier.pending import PendingWork
from squicrawl.frontier.transaction import Transaction
from squicrawl.model.reasons import MAY_PASS, Reason
from squicrawl.model.records import UrlRecord
from squicrawl.model.urls import folder_of
from squicrawl.net.responses import REDIRECTS
from squicrawl.policy.manners import LONGEST_BACKOFF, MAX_REFUSALS, REFUSING_STATUSES, TOO_MANY_REQUESTS, backoff
from squicrawl.policy.site import Site
from squicrawl.store import waits

SHORT_WAIT = 0.25  # a request may wait so long in the downloader; for longer, its site goes back in line
_SHARED_GAP = 1.25  # a run waits a little longer after its own turn at a server, so that another gets the next
_RETRY_SHARE = 4  # failing sites get one slot in so many, while other sites want them
_WANTED_FOR = 2.0  # a slot that no sound site has taken in this time is not wanted
_RETRY_LATER = 15.0


class Turns:
    def __init__(self, context: Context, active: ActiveSites, pending: PendingWork, transaction: Transaction) -> None:
        self._context, self._pacer, self._manners = context, context.pacer, context.manners
        self._active = active
        self._pending = pending
        self._transaction = transaction
        self._retrying: set[Site] = set()
        self._slots_wanted_until = math.inf

    def delay_at(self, site: int, url: str) -> float:
        held = self._active.sites.get(site)
        return max(self._manners.delay_at(url), held.crawl_delay if held else 0.0)

    def is_in_line(self, site: Site, now: float) -> bool:
        """Whether a site must wait for a slot, or for its server as far as that is known before a lookup."""
        if not site.history.failures:
            self._slots_wanted_until = math.inf
        elif not self._has_slot_for_retry(site, now):
            self.pause(site.id, _RETRY_LATER)
            return True
        address = site.history.address
        if address and (turn := self._pacer.book(site.id, address, now)) > now + SHORT_WAIT / 2:
            self._pacer.pause(site.id, turn)
        return self._pacer.ready_at(site.id) > now

    def _has_slot_for_retry(self, site: Site, now: float) -> bool:
        """A site that timed out will likely hold its slot for as long again."""
        most = max(self._manners.concurrency // _RETRY_SHARE, 1)
        if len(self._retrying) >= most:
            self._retrying = {other for other in self._retrying if other is not site and not other.is_idle}
        if len(self._retrying) >= most:
            self._slots_wanted_until = min(self._slots_wanted_until, now + _WANTED_FOR)
            if now < self._slots_wanted_until:
                return False
        self._retrying.add(site)
        return True

    def claim(self, site: int, address: str, delay: float) -> float:
        """Take the turn for a request that is about to be sent. Returns 0, or how long to wait and then ask again."""
        pacer, now = self._pacer, time.monotonic()
        if held := self._active.sites.get(site):
            held.history.address = address
        else:
            pacer.pause(site, self._context.clock.to_steady(waits.ready_at(self._context.database, site)))
        wait = pacer.ready_at(site) - now
        if wait <= 0:
            wait = max(pacer.book(site, address, now), pacer.ready_at(address)) - now
        is_shared = delay and self._transaction.other_runs
        if wait <= 0 and is_shared:
            database = self._context.database
            wait = waits.take_turn(database, address, pacer.gap) or waits.take_turn(database, site, delay)
        if wait > 0:
            return wait
        pacer.sent(site, delay, address, time.monotonic())
        if is_shared:
            pacer.pause(address, time.monotonic() + pacer.gap * _SHARED_GAP)
        return 0.0

    def answered(self, site: int, address: str, delay: float, status: int | None, retry_after: float | None) -> None:
        """Any request has ended. The delay counts from now."""
        now = time.monotonic()
        if delay:
            self._pacer.pause(site, now + delay)
        if retry_after:
            self.pause(site, retry_after)
        if not status or (status != TOO_MANY_REQUESTS and self._is_preliminary(site, status)):
            return
        if rest := self._pacer.rest_after(site, address, status == TOO_MANY_REQUESTS, now):
            self._pacer.pause(address, now + rest)
            self._pending.rests[address] = now + rest

    def _is_preliminary(self, site: int, status: int) -> bool:
        """A server that limits its pages may still give redirects and robots.txt freely."""
        return status in REDIRECTS or self._active.sites.get(site) in self._active.begun

    def back_off(self, site: Site, record: UrlRecord, trouble: Reason | None, was_told_to_wait: bool) -> None:
        """A request for a page has ended, with this status, failure or flaw if it went wrong."""
        history, wait = site.history, 0.0
        if trouble and (trouble in MAY_PASS or self._manners.is_overload(trouble.code)):
            history.failures += 1
            wait = backoff(history.failures)
        elif trouble and (trouble is Reason.INCOMPLETE or trouble.code in self._manners.retried_statuses):
            wait = backoff(record.notes.get("tries", 0) + 1)
        else:
            history.failures = 0
        if trouble and trouble.code in REFUSING_STATUSES:
            history.refused = [*history.refused[1 - MAX_REFUSALS :], folder_of(record.url)]
            if len(history.refused) >= MAX_REFUSALS:
                self.pause(site.id, LONGEST_BACKOFF)
        elif history.refused:
            history.refused = []
        if wait and not was_told_to_wait:
            self.pause(site.id, wait)

    def pause(self, site: int, seconds: float) -> None:
        """Leave a site alone for a while, even if this run is killed."""
        now = time.monotonic()
        self._pacer.pause(site, now + seconds)
        if held := self._active.sites.get(site):
            self._pending.sites.add(held)
            self._active.begun.discard(held)
            self._active.file(held, now)
        else:
            self._pending.rests[site] = now + seconds

    def hold_back(self, site: Site, seconds: float) -> None:
        """The site's request came too early for its turn."""
        self._pacer.pause(site.id, time.monotonic() + seconds)

    def send_to_end_of_line(self, site: Site) -> None:
        """Timers run late, so a long line falls behind its bookings. Those who are overdue would fill every slot."""
        self._pacer.cancel_booking(site.id)
