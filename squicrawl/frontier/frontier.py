"""The frontier: it takes in links, hands out one task at a time, and takes back its outcome."""

import time
from collections.abc import Callable
from typing import NamedTuple

from squicrawl.frontier.active import ActiveSites
from squicrawl.frontier.context import Context
from squicrawl.frontier.pending import PendingWork
from squicrawl.frontier.robots import RobotsCache
from squicrawl.frontier.seen import Seen
from squicrawl.frontier.sync import INTERVAL, StoreSync
from squicrawl.frontier.transaction import Transaction
from squicrawl.frontier.turns import SHORT_WAIT, Turns
from squicrawl.model.errors import StoreUnreachable
from squicrawl.model.outcome import Ending, Link, Outcome
from squicrawl.model.reasons import REFUSALS, Reason
from squicrawl.model.records import NO_RULE, Memo, State, Tier, UrlRecord
from squicrawl.model.text import has_email, without_email
from squicrawl.model.urls import folder_of, origin_of, path_of
from squicrawl.policy import ranking
from squicrawl.policy.manners import LONGEST_WAIT
from squicrawl.policy.merge import UNFOLLOWED
from squicrawl.policy.robots import Verdict
from squicrawl.policy.site import Site

_REFUSALS_TO_SUSPECT_A_FOLDER = 2


class Task(NamedTuple):
    """One try at a URL, or at the robots.txt that it needs."""

    site: Site
    record: UrlRecord
    found_on: str | None = None
    memo: Memo | None = None
    is_for_robots: bool = False
    failure: Reason | None = None  # known before asking, as for a host that does not exist


class Frontier:
    def __init__(self, context: Context, has_errback: Callable[[UrlRecord], bool]) -> None:
        self._has_errback = has_errback
        self._context, self._manners, self._scope = context, context.manners, context.scope
        self.active = ActiveSites(context.ranking, context.pacer)
        self.robots = RobotsCache(context)
        self.seen = Seen(context.scope.max_depth is not None)
        self.pending = PendingWork(self.active, context.scope.is_open)
        self.transaction = Transaction(context, self.active, self.pending, self.robots, self.seen)
        self.sync = StoreSync(context.database, self.transaction, self.pending, self.active)
        self.turns = Turns(context, self.active, self.pending, self.transaction)
        self.under_way = 0  # tasks
        self.seed_trouble: str | None = None
        self._requested = 0  # pages under way or done, to hold against `max_pages`
        self._not_before = 0.0

    def start(self) -> None:
        self.sync.sync()
        if (
            self.transaction.other_runs and self._manners.delay
        ):  # they take turns with this run only from their next commit
            self._not_before = time.monotonic() + 2 * INTERVAL

    def judge(self, record: UrlRecord, root: str, rank: ranking.Rank, refusal: Reason | None = None) -> Link:
        """A URL that was found, as it is to enter the frontier: queued with its rank, or skipped with a reason."""
        reason = self._scope.refusal(record)
        return self.admit(record, root, rank, reason if reason is Reason.TOO_LONG else refusal or reason)

    def admit(self, record: UrlRecord, root: str, rank: ranking.Rank, refusal: Reason | None = None) -> Link:
        """The same, for a URL that the scope has been asked about already."""
        url = record.url
        notes = record.notes
        if record.parent is not None:
            if "via" not in notes and notes.get("rule") != NO_RULE:
                self.seen.add(url, self.seen.cost(record.depth, "repeats" in notes, refusal not in UNFOLLOWED))
            if has_email(url):
                url = without_email(url)
                refusal = refusal if refusal is Reason.TOO_LONG else Reason.HOLDS_EMAIL
        if refusal is Reason.TOO_LONG:
            url = f"{origin_of(url)[:300]}{path_of(url)[:200]}…"
        state = State.SKIPPED if refusal else State.QUEUED
        priority = rank.priority - ranking.handicap(record)
        judged = record._replace(url=url, state=state, reason=refusal, priority=priority, hint=rank.hint)
        return Link(judged, root, rank.lane, rank.site_priority)

    def next_task(self) -> Task | None:
        sync, active = self.sync, self.active
        sync.sync_if_due()
        for _ in range(2):
            now = time.monotonic()
            if sync.is_paused or self.is_spent or now < self._not_before:
                return None
            active.wake(now)
            while site := active.pick_begun() if self._is_promised else active.pick(only_new=sync.has_better):
                try:
                    task = self._begin(site, now)
                except StoreUnreachable:
                    active.file(site, now)
                    sync.sync()
                    return None
                active.file(site, now)
                if task:
                    return task
            if not sync.sync_if_starved(is_idle=not self.under_way):
                break
        return None

    @property
    def is_spent(self) -> bool:
        most = self._context.plan.max_pages
        return most is not None and self._requested >= most

    @property
    def _is_promised(self) -> bool:
        """Whether the pages that are left to this run go to the sites whose robots.txt was asked for them."""
        most = self._context.plan.max_pages
        return most is not None and self._requested + len(self.active.begun) >= most

    def _begin(self, site: Site, now: float) -> Task | None:
        """The checks on a site's best URL, in order. One that fails makes way for the next."""
        while site.urls:
            record = site.urls[-1].record
            if reason := self._refusal(site, record):
                self._skip(site, reason)
                continue
            if not record.was_fetched and site.unfinished and self._context.ranking.may_have_enough_pages(site):
                self.turns.hold_back(site, SHORT_WAIT)
                return None
            robots = self.robots.get(origin_of(record.url)) if self._manners.obeys_robots else None
            verdict = robots.verdict(record.url, self._context.clock.now()) if robots else Verdict.ALLOWED
            if robots and verdict in (Verdict.FORBIDDEN, Verdict.FAILED):
                failure = robots.failure if robots.failure and verdict is Verdict.FAILED else Reason.FORBIDDEN
                if failure not in REFUSALS or self._has_errback(record):  # the spider must hear of it
                    return self._task(site, failure)
                self._skip(site, failure)
            elif record.tier is Tier.USUAL and (verdict is Verdict.WAIT or self._is_likely_refused(site, record)):
                self.pending.add_revision(site.urls.pop().record._replace(tier=Tier.LAST))
            elif robots and verdict is Verdict.WAIT:  # the site has nothing else to do
                self.turns.pause(site.id, robots.expires_at - self._context.clock.now())
                return None
            elif self.turns.is_in_line(site, now):
                return None
            elif verdict is Verdict.UNKNOWN:
                return self._robots_task(site)
            else:
                if robots:
                    self._set_crawl_delay(site, robots.rules.delay)
                return self._task(site)
        return None

    def _refusal(self, site: Site, record: UrlRecord) -> Reason | None:
        if record.was_fetched:  # perhaps under other filters
            return self._scope.refusal(record)
        if record.depth and self._context.ranking.has_enough_pages(site):
            return Reason.ENOUGH_PAGES
        is_users_own = "request" in record.notes and record.notes.get("rule") == NO_RULE
        if "is_listed" in record.notes or is_users_own:
            return None
        return site.history.traps.refusal(record.url, record.depth, record.notes.get("repeats", 0))

    @staticmethod
    def _is_likely_refused(site: Site, record: UrlRecord) -> bool:
        """A members' area must not get its whole site left before the open pages are read."""
        refused = site.history.refused
        return bool(refused) and refused.count(folder_of(record.url)) >= _REFUSALS_TO_SUSPECT_A_FOLDER

    def _skip(self, site: Site, reason: Reason) -> None:
        record = site.urls.pop().record
        self.note_trouble(record, reason)
        self.pending.add_outcome(Outcome(record, Ending.SKIPPED, reason))

    def _task(self, site: Site, failure: Reason | None = None) -> Task:
        record, found_on, memo = site.urls.pop()
        if not failure:
            self.transaction.revisits.note_request(record, is_for_robots=False, needed_robots=site in self.active.begun)
            site.history.traps.requested(record.url)
            site.concurrency = self._manners.concurrency_at(record.url)
            if site.concurrency > 1 and self.turns.delay_at(site.id, record.url):
                site.reserved_by = record.id
        self.active.begun.discard(site)
        site.unfinished.add(record.id)
        site.connections.add(record.id)
        self.under_way += 1
        self._requested += 1
        return Task(site, record, found_on, memo, failure=failure)

    def _robots_task(self, site: Site) -> Task:
        record = site.urls[-1].record
        self.transaction.revisits.note_request(record, is_for_robots=True, needed_robots=True)
        self.active.begun.add(site)
        site.reserved_by = record.id
        self.under_way += 1
        return Task(site, record, is_for_robots=True)

    def _set_crawl_delay(self, site: Site, delay: float) -> None:
        if site.crawl_delay != (delay := min(delay, LONGEST_WAIT)):
            site.crawl_delay = delay
            self.pending.sites.add(site)

    def sent(self, task: Task) -> None:
        """Its delay has begun, so the site's next request can be timed."""
        if task.site.reserved_by == task.record.id and not task.is_for_robots:
            task.site.reserved_by = None
            self.active.refile(task.site, time.monotonic())

    def release(self, task: Task) -> None:
        """It needs no more of its site's time, though it is not finished."""
        site = task.site
        if task.record.id in site.connections:
            site.connections.remove(task.record.id)
            self.active.refile(site, time.monotonic())

    def complete_robots(self, task: Task, trouble: Reason | None) -> None:
        site, robots = task.site, self.robots.get(origin_of(task.record.url))
        self.under_way -= 1
        site.reserved_by = None
        if robots.lines is not None:
            self._set_crawl_delay(site, robots.rules.delay)
            self.turns.hold_back(site, site.crawl_delay)
        if trouble:
            self.note_trouble(task.record, f"robots.txt: {trouble}")
        self.active.refile(site, time.monotonic())

    def complete(self, task: Task, outcome: Outcome) -> None:
        """The spider and the pipelines are done with a task."""
        site, record = task.site, task.record
        self.under_way -= 1
        self._requested -= not outcome.is_page
        site.unfinished.discard(record.id)
        site.connections.discard(record.id)
        self.sent(task)
        site.queue.count(outcome.is_page, outcome.is_new_page)
        if outcome.reason and outcome.ending is not Ending.REDIRECTED:
            self.note_trouble(record, outcome.reason)
        if self.active.holds(site):
            self.pending.add_outcome(outcome)
            self.active.file(site, time.monotonic())
        elif outcome.links:  # they will never be stored, so they must not pass for seen
            self.seen.clear()

    def note_trouble(self, record: UrlRecord, trouble: str) -> None:
        """The last trouble with a seed is the cause that a run gives if it fetches nothing."""
        if not record.depth and trouble is not Reason.NOT_YIELDED:
            self.seed_trouble = f"{record.url}: {trouble}"
