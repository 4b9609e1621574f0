"""With `order=near`: enter what pages show into the crawl's graph, and rank the sites that it changes."""

from collections.abc import Sequence
from functools import partial
from itertools import chain, islice
from typing import NamedTuple

from squicrawl.frontier.changes import Changes
from squicrawl.frontier.context import Context
from squicrawl.frontier.edits import Edit
from squicrawl.model.outcome import Ending, Outcome
from squicrawl.model.plan import Plan
from squicrawl.model.reasons import Reason
from squicrawl.model.records import State
from squicrawl.policy.likeness import Words, words_of
from squicrawl.policy.nearness import SAMPLE_SIZES, Graph
from squicrawl.policy.ranking import UNVOTED, NearRanking, seeks_near
from squicrawl.store import nearness, queues, tallies, urls
from squicrawl.store.tallies import Tally

_CHUNK = 200  # sites


class _Sighting(NamedTuple):
    """What one page tells of its site."""

    site: int
    targets: Sequence[int]
    is_seed: bool
    text: str = ""
    is_redirect: bool = False


def enter(context: Context, changes: Changes, outcomes: Sequence[Outcome]) -> None:
    if isinstance(context.ranking, NearRanking) and outcomes:
        _enter(context, context.ranking, changes, [*map(_sighting, filter(_is_telling, outcomes))])


def begin(context: Context, edit: Edit, before: Plan) -> None:
    """The order and the seeds may have changed since the last run."""
    ranking = context.ranking
    if isinstance(ranking, NearRanking):
        if not seeks_near(before):
            _rebuild(context, ranking)
        _reseed(context, ranking, {seed.site for seed in (*edit.added, *edit.removed)})
    elif seeks_near(before):
        queues.make_untried_new(context.database, context.run.crawl)


def _rebuild(context: Context, ranking: NearRanking) -> None:
    """From the links that were read under the other order, the seeds' first."""
    database, crawl = context.database, context.run.crawl
    seeds = nearness.seeds(database, crawl)
    nearness.clear(database, crawl, UNVOTED, but_for=seeds)
    for are_seeds in (True, False):
        sites = (site for site in nearness.sites_read(database, crawl) if (site in seeds) == are_seeds)
        while chunk := list(islice(sites, _CHUNK)):
            _store(context, ranking, [_Sighting(site, nearness.linked(database, site), are_seeds) for site in chunk])


def _reseed(context: Context, ranking: NearRanking, sites: set[int]) -> None:
    if nodes := [node for node in nearness.get(context.database, context.run.crawl, sites) if node.is_read]:
        seeds = {seed.target.site for seed in context.plan.seeds}
        for node in nodes:
            node.is_seed = node.site in seeds
        nearness.put(context.database, context.run.crawl, nodes)
        _store(context, ranking, [_Sighting(node.site, (), node.is_seed) for node in nodes])


def _store(context: Context, ranking: NearRanking, sightings: Sequence[_Sighting]) -> None:
    changes = Changes(context)
    _enter(context, ranking, changes, sightings)
    changes.write()


def _is_telling(outcome: Outcome) -> bool:
    return outcome.is_indexed or outcome.ending is Ending.REDIRECTED


def _sighting(outcome: Outcome) -> _Sighting:
    site, is_redirect = outcome.record.site, outcome.ending is Ending.REDIRECTED
    linked = chain((target.site for target in outcome.targets or ()), (link.record.site for link in outcome.links))
    others = [other for other in dict.fromkeys(linked) if other != site]
    return _Sighting(site, others, not outcome.record.depth, outcome.text, is_redirect)


def _enter(context: Context, ranking: NearRanking, changes: Changes, sightings: Sequence[_Sighting]) -> None:
    database, crawl, gauge = context.database, context.run.crawl, ranking.gauge
    graph = Graph(partial(nearness.get, database, crawl))
    graph.load(site for sighting in sightings for site in (sighting.site, *sighting.targets))
    sampled, texts = nearness.count_sample(database, crawl), dict[int, Words]()
    for site, targets, is_seed, text, is_redirect in sightings:
        node = graph.nodes[site]
        node.is_seed |= is_seed
        if is_redirect:
            graph.redirect(node, targets)
            continue
        if not node.is_read:
            is_sampled = sampled[node.is_seed] < SAMPLE_SIZES[node.is_seed]
            words = words_of(text) if is_sampled or gauge.topic else ()
            node.is_read, node.likeness = True, gauge.topic.evidence(site, words)
            if is_sampled:
                sampled[node.is_seed] += 1
                texts[site] = words
        graph.link(node, targets)
    sites_read = tallies.read(database, crawl)[Tally.SITES_REACHED].get(None, 0)
    sites_read += changes.tallies[Tally.SITES_REACHED, None]
    if gauge.is_due(sites_read, sampled.total()):
        gauge.calibrate(graph, nearness.sample(database, crawl) | texts, sites_read)
    graph.settle(gauge.scale)
    nearness.put(database, crawl, graph.nodes.values())
    nearness.add_to_sample(database, crawl, texts)
    nearness.publish(database, graph.verdicts)
    _rank(context, ranking, changes, graph)


def _rank(context: Context, ranking: NearRanking, changes: Changes, graph: Graph) -> None:
    changes.read_queues(graph.nodes)
    for site, queue in changes.queues.items():
        was_near = queue.is_near
        if (node := graph.nodes.get(site)) and ranking.rerank(queue, node):
            changes.changed_sites.add(site)
            if queue.is_near and not was_near and ranking.was_cut_short(queue):
                _requeue(context, changes, site)


def _requeue(context: Context, changes: Changes, site: int) -> None:
    """The pages that were left while a site had not proved near."""
    for stored in urls.scan(context.database, context.run.crawl, site):
        if (changes.current(stored.id) or stored).reason is Reason.ENOUGH_PAGES:
            changes.revise(stored, stored._replace(state=State.QUEUED, reason=None))
