"""The frontier: it takes in links, hands out one task at a time, and takes back its outcome.

Scrapy's scheduler is a thin layer over it. It also builds and holds the other parts of this package.
"""

import math
import time
from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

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
from squicrawl.model.reasons import NOT_SENT, Reason
from squicrawl.model.records import NO_RULE, Memo, State, Tier, UrlRecord
from squicrawl.model.secrets import with_secrets_masked
from squicrawl.model.text import has_email, without_email
from squicrawl.model.urls import origin_of, path_of
from squicrawl.policy import ranking
from squicrawl.policy.manners import LONGEST_WAIT
from squicrawl.policy.merge import UNFOLLOWED
from squicrawl.policy.robots import Robots, Verdict
from squicrawl.policy.site import Site

_NO_RULES = Robots(expires_at=math.inf, lines="")  # for a crawl that does not obey robots.txt


class Task(Struct, frozen=True):
    """One try at a URL, or at the robots.txt that it needs."""

    site: Site
    record: UrlRecord
    found_on: str | None = None
    memo: Memo | None = None
    is_for_robots: bool = False
    failure: Reason | None = None  # known before asking, as for a host that does not exist


class Frontier:
    """Chooses the site, and then the URL. A task goes out by `next_task`, and comes back by `complete`."""

    def __init__(self, context: Context, has_errback: Callable[[UrlRecord], bool]) -> None:
        self._context = context
        self._manners = context.manners
        self._scope = context.scope
        self._has_errback = has_errback
        self.active = ActiveSites(context.ranking, context.pacer)
        self.robots = RobotsCache(context)
        self.seen = Seen(depth_matters=context.scope.max_depth is not None)
        self.pending = PendingWork(self.active, context.scope.is_whole_web)
        self.transaction = Transaction(context, self.active, self.pending, self.robots, self.seen)
        self.sync = StoreSync(context.database, self.transaction, self.pending, self.active)
        self.turns = Turns(context, self.active, self.pending, self.transaction)
        self.under_way = 0  # tasks
        self.seed_trouble: str | None = None
        self._pages_requested = 0  # under way or done, to hold against `max_pages`
        self._not_before = 0.0

    def start(self) -> None:
        self.sync.sync()
        # Other runs begin to take turns with this one only at their next commit.
        if self.transaction.other_runs and self._manners.delay:
            self._not_before = time.monotonic() + 2 * INTERVAL

    # Links in

    def check_and_admit(self, record: UrlRecord, root: str, rank: ranking.Rank, refusal: Reason | None = None) -> Link:
        """As `admit`, for a URL that the scope has not been asked about."""
        scope_refusal = self._scope.refusal(record)
        if refusal is None or scope_refusal is Reason.TOO_LONG:
            refusal = scope_refusal
        return self.admit(record, root, rank, refusal)

    def admit(self, record: UrlRecord, root: str, rank: ranking.Rank, refusal: Reason | None = None) -> Link:
        """Remember a found URL as seen, and return it as it is to be stored: queued, or skipped with a reason."""
        url = record.url
        if record.parent is not None:
            self._remember(record, is_followed=refusal not in UNFOLLOWED)
            if has_email(url):
                url = without_email(url)
                refusal = refusal if refusal is Reason.TOO_LONG else Reason.HOLDS_EMAIL
        if refusal is Reason.TOO_LONG:
            url = f"{origin_of(url)[:300]}{path_of(url)[:200]}…"
        state = State.SKIPPED if refusal else State.QUEUED
        priority = rank.priority - ranking.penalty_of(record)
        admitted = replace(record, url=url, state=state, reason=refusal, priority=priority, hint=rank.hint)
        return Link(admitted, root, rank.lane, rank.site_priority)

    def _remember(self, record: UrlRecord, is_followed: bool) -> None:
        """Only for a rule's link. A redirect or a request of the user's own must not hide a later link to its URL."""
        notes = record.notes
        if "via" not in notes and notes.get("rule") != NO_RULE:
            self.seen.add(record.url, record.depth, "repeats" in notes, is_followed)

    # Tasks out

    @property
    def has_reached_max_pages(self) -> bool:
        return self._would_reach_max_pages(more=0)

    def _would_reach_max_pages(self, more: int) -> bool:
        most = self._context.plan.max_pages
        return most is not None and self._pages_requested + more >= most

    def next_task(self) -> Task | None:
        self.sync.sync_if_due()
        task = self._task_from_memory()
        if task or not self._may_begin_tasks:
            return task
        has_synced = self.sync.sync_if_starved(is_idle=not self.under_way)
        return self._task_from_memory() if has_synced else None

    @property
    def _may_begin_tasks(self) -> bool:
        return not self.sync.is_paused and not self.has_reached_max_pages and time.monotonic() >= self._not_before

    def _task_from_memory(self) -> Task | None:
        if not self._may_begin_tasks:
            return None
        now = time.monotonic()
        self.active.wake(now)
        while site := self._pick_site():
            try:
                task = self._task_for(site, now)
            except StoreUnreachable:
                self.active.schedule(site, now)
                self.sync.sync()
                return None
            self.active.schedule(site, now)
            if task:
                return task
        return None

    def _pick_site(self) -> Site | None:
        # The last pages of a run go to the sites whose robots.txt was already asked for them.
        if self._would_reach_max_pages(len(self.active.after_robots)):
            return self.active.pick_after_robots()
        return self.active.pick(only_new=self.sync.has_better)

    def _task_for(self, site: Site, now: float) -> Task | None:
        """The checks on a site's best URL, in order. A URL that fails one makes way for the next."""
        while site.urls:
            record = site.best_url
            if reason := self._refusal(site, record):
                self._skip(site, reason)
                continue
            if not record.was_fetched and site.unfinished and self._context.ranking.may_have_enough_pages(site):
                self.turns.hold_back(site, SHORT_WAIT)
                return None
            robots = self.robots.get(origin_of(record.url)) if self._manners.obeys_robots else _NO_RULES
            verdict = robots.verdict(record.url, self._context.clock.now())
            if verdict in (Verdict.FORBIDDEN, Verdict.FAILED):
                failure = robots.failure or Reason.FORBIDDEN
                if failure not in NOT_SENT or self._has_errback(record):  # the spider must hear of it
                    return self._page_task(site, failure)
                self._skip(site, failure)
                continue
            if record.tier is Tier.USUAL and (verdict is Verdict.WAIT or site.is_likely_to_refuse(record.url)):
                self._move_to_last_tier(site)
                continue
            return self._task_in_turn(site, robots, verdict, now)
        return None

    def _task_in_turn(self, site: Site, robots: Robots, verdict: Verdict, now: float) -> Task | None:
        """The task for a site's best URL or for its robots.txt, unless the site has to wait."""
        if verdict is Verdict.WAIT:
            self.turns.pause(site.id, robots.expires_at - self._context.clock.now())
            return None
        if not self.turns.ask_for_turn(site, now):
            return None
        if verdict is Verdict.UNKNOWN:
            return self._robots_task(site)
        if self._manners.obeys_robots:
            self._heed_crawl_delay(site, robots)
        return self._page_task(site)

    def _refusal(self, site: Site, record: UrlRecord) -> Reason | None:
        if record.was_fetched:  # perhaps under other filters
            return self._scope.refusal(record)
        if record.depth and not self._context.ranking.has_room_for(site, record, self._context.clock.now()):
            return Reason.ENOUGH_PAGES
        is_users_own = "request" in record.notes and record.notes.get("rule") == NO_RULE
        if "is_listed" in record.notes or is_users_own:
            return None
        return site.history.traps.refusal(record.url, record.depth, record.notes.get("repeats", 0))

    def _skip(self, site: Site, reason: Reason) -> None:
        record = site.take_url().record
        self.note_trouble(record, reason)
        self.pending.add_outcome(Outcome(record, Ending.SKIPPED, reason))

    def _move_to_last_tier(self, site: Site) -> None:
        record = site.take_url().record
        self.pending.add_revision(replace(record, tier=Tier.LAST))

    def _page_task(self, site: Site, failure: Reason | None = None) -> Task:
        queued = site.take_url()
        record = queued.record
        concurrency = self._manners.concurrency_at(record.url)
        if not failure:
            self.transaction.revisits.note_page_request(record, needed_robots=site in self.active.after_robots)
            self._context.ranking.note_request(site, record, self._context.clock.now())
            site.history.traps.note_request(record.url)
            if concurrency > 1 and self.turns.delay_at(site.id, record.url):
                site.reserve(record)  # the next request can be timed only once this one is sent
        self.active.after_robots.discard(site)
        site.begin_request(record, concurrency)
        self.under_way += 1
        self._pages_requested += 1
        return Task(site, record, queued.found_on, queued.memo, failure=failure)

    def _robots_task(self, site: Site) -> Task:
        record = site.best_url
        self.transaction.revisits.note_robots_request(record)
        self.active.after_robots.add(site)
        site.reserve(record)
        self.under_way += 1
        return Task(site, record, is_for_robots=True)

    def _heed_crawl_delay(self, site: Site, robots: Robots) -> None:
        delay = min(robots.rules.delay, LONGEST_WAIT)
        if delay != site.crawl_delay:
            site.set_crawl_delay(delay)
            self.pending.sites.add(site)

    # Tasks back

    def note_sent(self, task: Task) -> None:
        """Its delay has begun, so the site's next request can be timed."""
        if task.site.reserved_by == task.record.id and not task.is_for_robots:
            task.site.end_reservation()
            self.active.reschedule(task.site, time.monotonic())

    def note_downloaded(self, task: Task) -> None:
        """It needs no more of its site's time, though it is not finished."""
        if task.record.id in task.site.downloading:
            task.site.end_download(task.record)
            self.active.reschedule(task.site, time.monotonic())

    def complete_robots(self, task: Task, trouble: Reason | None) -> None:
        site = task.site
        robots = self.robots.get(origin_of(task.record.url))
        self.under_way -= 1
        site.end_reservation()
        if robots.lines is not None:
            self._heed_crawl_delay(site, robots)
            self.turns.hold_back(site, site.crawl_delay)
        if trouble:
            self.note_trouble(task.record, f"robots.txt: {trouble}")
        if trouble and robots.tries > self._manners.retries and self.active.holds(site):
            # Its URLs go on waiting for robots.txt, but the site's record must tell of the trouble.
            self.pending.add_outcome(Outcome(task.record, Ending.POSTPONED, trouble))
        self.active.reschedule(site, time.monotonic())

    def complete(self, task: Task, outcome: Outcome) -> None:
        """The spider and the pipelines are done with a task."""
        site = task.site
        self.under_way -= 1
        if not outcome.is_page:
            self._pages_requested -= 1
        site.end_request(task.record, outcome.is_page, outcome.is_new_page)
        self.note_sent(task)
        if outcome.reason and outcome.ending is not Ending.REDIRECTED:
            self.note_trouble(task.record, outcome.reason)
        if self.active.holds(site):
            self.pending.add_outcome(outcome)
            self.active.schedule(site, time.monotonic())
        elif outcome.links:  # they will never be stored, so they must not pass for seen
            self.seen.clear()

    def note_trouble(self, record: UrlRecord, trouble: str) -> None:
        """The last trouble with a seed is the cause that a run gives if it fetches nothing."""
        if not record.depth and trouble is not Reason.NOT_YIELDED:
            self.seed_trouble = f"{with_secrets_masked(record.url)}: {trouble}"
