"""Let the URLs that are due back into the queue, as many as refreshing has earned."""

import itertools
from collections.abc import Iterable

from msgspec.structs import replace

from squicrawl.frontier.changes import Changes
from squicrawl.frontier.context import Context
from squicrawl.model.records import Revisit, State, Tier, UrlRecord
from squicrawl.model.runs import Opening
from squicrawl.model.sites import SiteQueue
from squicrawl.policy.refresh import REQUESTS_PER_REFRESH, RefreshBudget, order_of_turn
from squicrawl.store.crawl import urls

_BATCH = 2000


class Revisits:
    """The frontier tells it of each request, and each commit lets it queue what is due."""

    def __init__(self, context: Context) -> None:
        self._context = context
        manners = context.manners
        # A run begins this many requests at once. A short one would be over before refreshing had earned its share.
        first_requests = min(context.plan.max_pages or 0, manners.concurrency)
        self._budget = RefreshBudget(advance=first_requests // REQUESTS_PER_REFRESH)
        self._turns = itertools.count()
        self._most_queued = 2 * manners.concurrency
        self._new_work_at = context.clock.now()
        self._lull = 2 * manners.delay + 2  # seconds with no request for new work, which is then taken to have ended
        self._queued_so_far = 0
        self._may_have_more_due = context.plan.refresh is not None and context.run.opening is not Opening.NEW

    def note_robots_request(self, record: UrlRecord) -> None:
        if record.tier is not Tier.DUE:
            self._note_new_work()

    def note_page_request(self, record: UrlRecord, needed_robots: bool) -> None:
        if record.tier is Tier.DUE:
            self._budget.settle(needed_robots)
        else:
            self._note_new_work()

    def _note_new_work(self) -> None:
        self._budget.earn()
        self._new_work_at = self._context.clock.now()

    @property
    def has_unspent_budget(self) -> bool:
        """Whether to commit early, to queue more due URLs. It holds early in a run, which may be a short one."""
        return self._may_have_more_due and self._budget.affordable() > self._queued_so_far

    def queue_due(self, is_drained: bool, is_waiting: bool) -> dict[int, SiteQueue]:
        """Returns the queues that have gained URLs.

        The budget holds only while there is new work. It does not if the crawl `is_drained` of work, or if it
        `is_waiting` for every site and has done no new work for a while.
        """
        context = self._context
        if context.plan.refresh is None:
            return {}
        now = context.clock.now()
        self._may_have_more_due = False
        # What falls due after the new work has ended is left to the next run, or a run might never end.
        if is_drained:
            return _requeue(context, self._pick_due(self._new_work_at, self._most_queued))
        if is_waiting and now > self._new_work_at + self._lull:
            room = self._most_queued - urls.count_refreshing(context.database, context.run.crawl)
            return _requeue(context, self._pick_due(self._new_work_at, room))
        affordable = self._budget.affordable()
        due = self._pick_due(now, affordable)
        self._budget.spend(len(due))
        self._queued_so_far += len(due)
        self._may_have_more_due = len(due) == affordable
        return _requeue(context, due)

    def _pick_due(self, by: float, most: int) -> list[UrlRecord]:
        """URLs that are due by this time. Each call lets another kind of revisit go first."""
        if most <= 0:
            return []
        due: list[UrlRecord] = []
        for revisit in order_of_turn(next(self._turns)):
            if len(due) < most:
                due += urls.due(self._context.database, self._context.run.crawl, revisit, by, most - len(due))
        return due


def requeue_for_new_run(context: Context) -> None:
    """Queue the URLs that each run asks for again, such as feeds."""
    while due := urls.due(context.database, context.run.crawl, Revisit.NEXT_RUN, 0, _BATCH):
        _requeue(context, due)


def _requeue(context: Context, records: Iterable[UrlRecord]) -> dict[int, SiteQueue]:
    changes = Changes(context)
    for record in records:
        changes.revise(record, replace(record, state=State.QUEUED, reason=None, tier=Tier.DUE, due=None))
    changes.write()
    return changes.queues
