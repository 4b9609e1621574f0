"""Store a batch of finished work: first what the web said, and then what that means for the crawl's plan.

`frontier.transaction` calls this, under the frontier's lock.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from squicrawl.frontier import nearness
from squicrawl.frontier.active import ActiveSites
from squicrawl.frontier.backlog import Backlog
from squicrawl.frontier.batch import Batch
from squicrawl.frontier.changes import Changes
from squicrawl.frontier.context import Context
from squicrawl.model.outcome import Change, Ending, Link, Outcome, StagedRow
from squicrawl.model.reasons import Reason
from squicrawl.model.records import Revisit, State, Tier, UrlRecord
from squicrawl.policy.merge import after_request, rebase_on_stored
from squicrawl.store import keys
from squicrawl.store.crawl import hits, memos, runs
from squicrawl.store.crawl.tallies import Tally
from squicrawl.store.shared import derived, pages, sites


def save(context: Context, batch: Batch, active: ActiveSites, backlog: Backlog) -> Counter[str]:
    """Store a batch. Returns what it adds to the run's counts."""
    database = context.database
    crawl = context.run.crawl
    outcomes = batch.outcomes
    now = int(database.now())

    sites.add(database, batch.named_sites())
    page_changes = pages.save(database, crawl, outcomes, now)
    derived.update(database, outcomes, page_changes.values(), now)
    row_counts = _save_staged_rows(context, outcomes)

    hits.save(database, crawl, outcomes)
    unlisted = memos.save(database, crawl, outcomes, page_changes)
    changes = _revise_frontier(context, batch, active, backlog)
    _drop_unlisted(context, changes, unlisted)
    nearness.enter(context, changes, outcomes)
    changes.write()
    active.set_queues(changes.queues)

    counts = Counter(
        pages=sum(outcome.is_page for outcome in outcomes),
        indexed=sum(outcome.is_indexed for outcome in outcomes),
        sites=changes.tallies[Tally.SITES_REACHED, None],
    )
    runs.add_counts(database, context.run.id, **counts)
    return counts + row_counts


def _save_staged_rows(context: Context, outcomes: Sequence[Outcome]) -> Counter[str]:
    """Returns how many rows there were, by the name of their class."""
    by_class: dict[type[StagedRow], list[StagedRow]] = defaultdict(list)
    for outcome in outcomes:
        for row in outcome.rows:
            by_class[type(row)].append(row)
    for row_class, rows in by_class.items():
        row_class.save(context.database, context.run.crawl, rows)
    return Counter({row_class.__name__: len(rows) for row_class, rows in by_class.items()})


def _revise_frontier(context: Context, batch: Batch, active: ActiveSites, backlog: Backlog) -> Changes:
    """Merge the batch's links into the frontier, and end its requests. The caller writes the changes."""
    changes = Changes(context)
    own_urls = [*batch.revised, *(link.record for link in batch.links), *(each.record for each in batch.outcomes)]
    changes.read_queues({url.site for url in own_urls})
    changes.read_queues({link.record.site for outcome in batch.outcomes for link in outcome.links})

    waiting: list[UrlRecord] = []
    offered: list[list[Link]] = []  # for each outcome, the links that are merged now
    for outcome in batch.outcomes:
        links = []
        for link in _marked_if_late(context, outcome):
            if backlog.may_wait(link, changes.queues):
                waiting.append(link.record)
            else:
                links.append(link)
        offered.append(links)
    backlog.add(waiting, pages=len(batch.outcomes))

    changes.read([(url.site, url.id) for url in own_urls])
    changes.read([(link.record.site, link.record.id) for links in offered for link in links])
    for record in batch.revised:
        if stored := changes.current(record.id):
            changes.put(rebase_on_stored(record, stored))
    for link in batch.links:
        changes.offer(link)
    for outcome, links in zip(batch.outcomes, offered, strict=True):
        new_sites = sum(map(changes.offer, links))
        _end_request(context, changes, outcome, new_sites)
        site = active.sites.get(outcome.record.site)
        # Learn nothing from a redirect: its target inherits the link's features, and is scored when it is fetched.
        if site and outcome.is_page and outcome.ending is not Ending.REDIRECTED:
            context.ranking.learn(outcome.record, site, new_sites)
    return changes


def _marked_if_late(context: Context, outcome: Outcome) -> Sequence[Link]:
    """A link that a page gains after it was first read may be followed beyond `site_pages`."""
    if context.plan.site_pages is None or outcome.change is Change.NO_COPY:
        return outcome.links
    return [replace(link, record=link.record.noting(is_late=True)) for link in outcome.links]


def _end_request(context: Context, changes: Changes, outcome: Outcome, new_sites: int) -> None:
    """Give the URL its new state, and count the request for its site."""
    record = outcome.record
    if stored := changes.current(record.id):
        ended = after_request(outcome, new_sites, context.clock.now(), context.plan.interval)
        changes.put(rebase_on_stored(ended, stored))
    if queue := changes.queues.get(record.site):
        if outcome.is_new_page and not queue.pages:
            changes.tallies[Tally.SITES_REACHED, None] += 1
        queue.count_request(outcome.is_page, outcome.is_new_page)


def _drop_unlisted(context: Context, changes: Changes, unlisted: Mapping[int, int]) -> None:
    """Stop asking for the URLs that their only list no longer names."""
    changes.read(keys.of_ids(context.database, unlisted))
    for key, parent in unlisted.items():
        known = changes.current(key)
        if known and known.parent == parent and known.revisit is not Revisit.NEVER and "is_shared" not in known.notes:
            changes.put(replace(known, state=State.SKIPPED, reason=Reason.UNLISTED, tier=Tier.USUAL, due=None))
