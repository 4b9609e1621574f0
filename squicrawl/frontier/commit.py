"""Store a batch of finished work: the pipeline's rows, each URL's new state, its links, and the site graph."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

from squicrawl.frontier import nearness
from squicrawl.frontier.changes import Changes
from squicrawl.frontier.context import Context
from squicrawl.model.outcome import Ending, Link, Outcome, StagedRow
from squicrawl.model.plan import DEFAULT_REFRESH
from squicrawl.model.reasons import Reason
from squicrawl.model.records import Revisit, State, Tier, UrlRecord
from squicrawl.model.sites import SiteQueue
from squicrawl.policy.blocks import Blocklist
from squicrawl.policy.merge import after, reconcile
from squicrawl.policy.site import Site
from squicrawl.store import memos, runs, sites
from squicrawl.store.tallies import Tally


@dataclass(slots=True)
class Batch:
    outcomes: list[Outcome] = field(default_factory=list)
    links: list[Link] = field(default_factory=list)  # that no page gave, such as seeds
    revised: list[UrlRecord] = field(default_factory=list)  # with no request

    def __bool__(self) -> bool:
        return bool(self.outcomes or self.links or self.revised)

    def without(self, blocklist: Blocklist) -> "Batch":
        def is_kept(record: UrlRecord) -> bool:
            return not blocklist.covers(record.site, record.url)

        def kept(outcome: Outcome) -> Outcome:
            targets = outcome.targets
            if targets:
                targets = [target for target in targets if not blocklist.covers(target.site, target.url)]
            return outcome._replace(targets=targets, links=[link for link in outcome.links if is_kept(link.record)])

        return Batch(
            [kept(outcome) for outcome in self.outcomes if is_kept(outcome.record)],
            [link for link in self.links if is_kept(link.record)],
            list(filter(is_kept, self.revised)),
        )


def save_rows(context: Context, batch: Batch) -> Counter[str]:
    """What the pipeline and the spider staged. Returns how many rows there were, by the name of their kind."""
    by_kind: dict[type[StagedRow], list[StagedRow]] = defaultdict(list)
    for outcome in batch.outcomes:
        for row in outcome.rows:
            by_kind[type(row)].append(row)
    for kind, rows in by_kind.items():
        kind.save(context.database, context.run.crawl, rows)
    return Counter({kind.__name__: len(rows) for kind, rows in by_kind.items()})


def save_frontier(context: Context, batch: Batch, held: Mapping[int, Site]) -> Counter[str]:
    """Under the frontier's lock. Returns the counts for the run."""
    database, outcomes, changes = context.database, batch.outcomes, Changes(context)
    links = [*batch.links, *(link for outcome in outcomes for link in outcome.links)]
    records = [*batch.revised, *(outcome.record for outcome in outcomes), *(link.record for link in links)]
    unlisted = memos.save(database, context.run.crawl, outcomes)
    changes.read([*unlisted, *(record.id for record in records)])
    changes.read_queues(record.site for record in records)
    for record in batch.revised:
        if stored := changes.current(record.id):
            changes.put(reconcile(record, stored))
    for link in batch.links:
        changes.offer(link)
    for outcome in outcomes:
        _enter(context, changes, outcome, held.get(outcome.record.site))
    _drop_unlisted(changes, unlisted)
    sites.add(database, {link.record.site: link.root for link in links})
    sites.save(database, outcomes)
    nearness.enter(context, changes, outcomes)
    changes.write()
    update_held(held, changes.queues)
    counts = Counter(
        pages=sum(outcome.is_page for outcome in outcomes),
        indexed=sum(outcome.is_indexed for outcome in outcomes),
        sites=changes.tallies[Tally.SITES_REACHED, None],
    )
    runs.add_counts(database, context.run.id, **counts)
    return counts


def update_held(held: Mapping[int, Site], queues: Mapping[int, SiteQueue]) -> None:
    for key in held.keys() & queues.keys():
        held[key].queue = queues[key]


def _enter(context: Context, changes: Changes, outcome: Outcome, site: Site | None) -> None:
    record = outcome.record
    new_sites = sum(map(changes.offer, outcome.links))
    if stored := changes.current(record.id):
        ended = after(outcome, new_sites, context.clock.now(), context.plan.refresh or DEFAULT_REFRESH)
        changes.put(reconcile(ended, stored))
    if queue := changes.queues.get(record.site):
        changes.tallies[Tally.SITES_REACHED, None] += outcome.is_new_page and not queue.pages
        queue.count(outcome.is_page, outcome.is_new_page)
    # What a redirect is worth shows at its target, which has its hint.
    if site and outcome.is_page and outcome.ending is not Ending.REDIRECTED:
        context.ranking.learn(record, site, new_sites)


def _drop_unlisted(changes: Changes, unlisted: Mapping[int, int]) -> None:
    for key, parent in unlisted.items():
        known = changes.current(key)
        if known and known.parent == parent and known.revisit is not Revisit.NEVER and "is_shared" not in known.notes:
            changes.put(known._replace(state=State.SKIPPED, reason=Reason.UNLISTED, tier=Tier.USUAL, due=None))
