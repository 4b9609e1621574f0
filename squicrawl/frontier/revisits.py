"""Let the URLs that are due back into the queue, as many as refreshing has earned."""

import itertools
from collections.abc import Iterable

from squicrawl.frontier.changes import Changes
from squicrawl.frontier.context import Context
from squicrawl.model.records import Revisit, State, Tier, UrlRecord
from squicrawl.model.runs import Opening
from squicrawl.model.sites import SiteQueue
from squicrawl.policy.refresh import Budget, order_of_turn
from squicrawl.store import urls

_CHUNK = 2000


class Revisits:
    def __init__(self, context: Context) -> None:
        self._context, self._budget = context, Budget()
        self._turns = itertools.count()
        self._new_work_at = context.clock.now()
        self._lull = (
            2 * context.manners.delay + 2
        )  # with no request for new work, after which there is taken to be none
        self._admitted, self._has_more = 0, context.plan.refresh is not None and context.run.opening is not Opening.NEW
        self._most_queued = 2 * context.manners.concurrency

    def note_request(self, record: UrlRecord, is_for_robots: bool, needed_robots: bool) -> None:
        if record.tier is not Tier.DUE:
            self._budget.earn()
            self._new_work_at = self._context.clock.now()
        elif not is_for_robots:
            self._budget.settle(needed_robots)

    @property
    def has_unspent_budget(self) -> bool:
        """Whether it is worth a commit of its own. That is so early in a run, which may be a short one."""
        return self._has_more and self._budget.affordable() > self._admitted

    def admit(self, is_drained: bool, is_waiting: bool) -> dict[int, SiteQueue]:
        """Returns the queues that have gained."""
        context, now = self._context, self._context.clock.now()
        if context.plan.refresh is None:
            return {}
        self._has_more = False
        # What falls due after the new work has ended is left to the next run, or a run might never end.
        if is_drained:
            return requeue(context, self._due(self._new_work_at, self._most_queued))
        if is_waiting and now > self._new_work_at + self._lull:
            room = self._most_queued - urls.count_refreshing(context.database, context.run.crawl)
            return requeue(context, self._due(self._new_work_at, room))
        due = self._due(now, affordable := self._budget.affordable())
        self._admitted, self._has_more = self._admitted + len(due), len(due) == affordable
        self._budget.spend(len(due))
        return requeue(context, due)

    def _due(self, by: float, most: int) -> list[UrlRecord]:
        due: list[UrlRecord] = []
        for revisit in order_of_turn(next(self._turns)) if most > 0 else ():
            if len(due) < most:
                due += urls.due(self._context.database, self._context.run.crawl, revisit, by, most - len(due))
        return due


def requeue_for_new_run(context: Context) -> None:
    while requeue(context, urls.due(context.database, context.run.crawl, Revisit.NEXT_RUN, 0, _CHUNK)):
        pass


def requeue(context: Context, records: Iterable[UrlRecord]) -> dict[int, SiteQueue]:
    changes = Changes(context)
    for record in records:
        changes.revise(record, record._replace(state=State.QUEUED, reason=None, tier=Tier.DUE, due=None))
    changes.write()
    return changes.queues
