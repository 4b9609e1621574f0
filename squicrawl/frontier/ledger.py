"""Enter a batch of finished work in the store: outcomes, new leads, the site graph and the counts."""

from collections import Counter
from collections.abc import Container, Iterator
from dataclasses import dataclass, field, replace

from squicrawl.frontier.records import FREE, INDEXED, QUEUED, SKIPPED, STATE_NAMES, Lead, Queue, Visit
from squicrawl.policy.merge import UNLISTED, merge, reconcile
from squicrawl.policy.ranking import YieldModel, is_new, lane_of
from squicrawl.policy.scope import TOO_DEEP
from squicrawl.store.frontier import FrontierTables


@dataclass(slots=True)
class Batch:
    visits: list[Visit] = field(default_factory=list)
    changed: list[Lead] = field(default_factory=list)  # without a visit
    found: list[Lead] = field(default_factory=list)  # without a page, as seeds are

    def __bool__(self) -> bool:
        return bool(self.visits or self.changed or self.found)

    def without(self, sites: Container[int]) -> "Batch":
        for visit in self.visits:
            visit.found = [lead for lead in visit.found if lead.site not in sites]
            visit.links = visit.links and [link for link in visit.links if link.site not in sites]
        return Batch(
            [visit for visit in self.visits if visit.site.id not in sites],
            [lead for lead in self.changed if lead.site not in sites],
            [lead for lead in self.found if lead.site not in sites],
        )


class Ledger:
    """One batch's changes. It runs as the frontier's only writer, so it can read, decide, and write back."""

    def __init__(self, tables: FrontierTables, model: YieldModel, max_depth: int | None) -> None:
        self._tables, self._model, self._max_depth = tables, model, max_depth
        self._stored: dict[int, Lead] = {}
        self._revised: dict[int, Lead] = {}
        self.tallies: Counter[tuple[str, str]] = Counter()

    def enter(self, batch: Batch, unlisted: dict[int, int]) -> dict[int, Queue]:
        """`unlisted` maps leads to the lists that have dropped them. Returns the queues that changed."""
        changed = [*batch.changed, *(visit.lead for visit in batch.visits)]
        found = [*batch.found, *(lead for visit in batch.visits for lead in visit.found)]
        self._stored = self._tables.leads([*(lead.id for lead in (*changed, *found)), *unlisted])
        for lead in changed:
            if stored := self._stored.get(lead.id):
                self._revised[lead.id] = reconcile(lead, stored)
        for key, parent in unlisted.items():
            if (
                (known := self._current(key))
                and known.parent == parent
                and not known.once
                and "is_shared" not in known.notes
            ):
                self._revised[key] = replace(known, state=SKIPPED, reason=UNLISTED)
        for lead in found:
            known = self._current(lead.id)
            if revised := merge(known, lead, self._max_depth is not None) if known else lead:
                self._revised[lead.id] = revised
        if self._max_depth is not None:
            self._shorten_paths(self._max_depth)
        self._tables.add_sites(batch.visits, found)
        self._tables.put_leads(self._revised.values())
        queues = self._revised_queues(batch.visits)
        self._tables.put_queues(queues.values())
        self._tables.add_tallies(self.tallies)
        return queues

    def _current(self, key: int) -> Lead | None:
        return self._revised.get(key) or self._stored.get(key)

    def _shorten_paths(self, max_depth: int) -> None:
        """The order is not breadth-first, so a shorter way to a page may turn up after its links were judged."""
        nearer = [lead for lead in self._revised.values() if lead.state > QUEUED]
        while nearer:
            links = self._tables.links_of([lead.id for lead in nearer])
            unread = {key for keys in links.values() for key in keys} - self._stored.keys() - self._revised.keys()
            self._stored |= self._tables.leads(list(unread))
            nearer = [child for lead in nearer for child in self._bring_nearer(lead, links.get(lead.id, ()), max_depth)]

    def _bring_nearer(self, parent: Lead, children: tuple[int, ...], max_depth: int) -> Iterator[Lead]:
        depth = parent.depth + (parent.state == INDEXED)  # a redirect is no step
        for key in children:
            if (child := self._current(key)) and child.depth > depth:
                child = self._revised[key] = replace(child, depth=depth, parent=parent.id)
                if child.reason == TOO_DEEP and depth <= max_depth:
                    child.state, child.reason = QUEUED, None
                elif child.state > QUEUED:
                    yield child

    def _revised_queues(self, visits: list[Visit]) -> dict[int, Queue]:
        queues = self._tables.queues(list({lead.site for lead in self._revised.values()}))
        introduced: Counter[int | None] = Counter()
        for lead in self._revised.values():
            before = self._stored.get(lead.id)
            self.tallies[STATE_NAMES[lead.state], lead.reason or ""] += 1
            if before:
                self.tallies[STATE_NAMES[before.state], before.reason or ""] -= 1
            change = (lead.state == QUEUED) - (before is not None and before.state == QUEUED)
            if change > 0 and lead.site not in queues:
                first = lead.priority if lead.site_priority is None else lead.site_priority
                queues[lead.site] = Queue(lead.site, priority=first)
                introduced[lead.parent] += 1
                self.tallies["sites", ""] += 1
            if change and (queue := queues.get(lead.site)):
                _enqueue(queue, lead, change)
        for visit in visits:
            if (queue := queues.get(visit.site.id)) and visit.lead.state > QUEUED:
                queue.pages += 1
                if visit.lead.state == INDEXED and not queue.reached:
                    queue.reached = True
                    self.tallies["reached", ""] += 1
                if visit.lead.state == INDEXED or not visit.found:  # a redirect leaves the lesson to its target
                    self._model.learn(visit.lead, visit.site, introduced[visit.lead.id])
        return queues


def _enqueue(queue: Queue, lead: Lead, change: int) -> None:
    queue.queued += change
    if change < 0:
        if queue.queued == 0 and queue.due is not None and queue.due >= FREE:
            queue.due = None
    elif is_new(queue):
        if lead.site_priority is not None and lane_of(lead.site_priority) != 1:
            queue.priority = max(queue.priority, lead.site_priority)
    else:
        offered = lead.priority + queue.standing
        queue.priority = offered if queue.due is None else max(queue.priority, offered)
    if change > 0 and queue.due is None:
        queue.due = FREE
