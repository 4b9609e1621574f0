"""With `order=near`: enter what pages show into the crawl's graph, and rank the sites that it changes.

A run calls `begin` as it opens, `enter` in each commit, and `catch_up` when it runs out of work and when it ends.
All need the frontier's lock. Everything is read from the store and written back, for other workers and later runs.
"""

import math
from collections.abc import Mapping, Sequence, Set
from typing import NamedTuple

from msgspec.structs import replace

from squicrawl.frontier.changes import Changes
from squicrawl.frontier.context import Context
from squicrawl.frontier.edits import Edit
from squicrawl.model.batching import batches
from squicrawl.model.outcome import Ending, Outcome
from squicrawl.model.plan import Plan
from squicrawl.model.reasons import Reason
from squicrawl.model.records import State
from squicrawl.policy.likeness import SAMPLE_SIZES, Words, topic_of, words_of
from squicrawl.policy.nearness import NearGraph, Reviews, SiteNode
from squicrawl.policy.ranking import UNVOTED, NearRanking, seeks_near
from squicrawl.store.crawl import nearness, queues, roles, tallies, urls
from squicrawl.store.crawl.nearness import NearTables
from squicrawl.store.crawl.tallies import Tally
from squicrawl.store.shared import graph as site_graph


class _Sighting(NamedTuple):
    """What one page tells of its site."""

    site: int
    targets: Sequence[int]
    is_seed: bool
    text: str = ""
    is_redirect: bool = False


def begin(context: Context, edit: Edit, before: Plan) -> None:
    """Bring the graph in line with the order and the seeds, which may have changed since the last run."""
    ranking = context.ranking
    if not isinstance(ranking, NearRanking):
        if seeks_near(before):
            queues.make_untried_new(context.database, context.run.crawl)
        return
    if not seeks_near(before):
        _rebuild(context, ranking)
    changes = Changes(context)
    update = _Update(context, ranking, changes)
    listed = {seed.target.site for seed in context.plan.seeds}
    update.set_seeds({seed.site for seed in edit.removed} - listed, is_seed=False)
    update.set_seeds({seed.site for seed in edit.added}, is_seed=True)
    update.save(must_review=update.is_out_of_date)
    changes.write()


def enter(context: Context, changes: Changes, outcomes: Sequence[Outcome]) -> None:
    if isinstance(context.ranking, NearRanking) and outcomes:
        update = _Update(context, context.ranking, changes)
        update.add([_sighting(outcome) for outcome in outcomes if _shows_links(outcome)])
        update.save()


def catch_up(context: Context) -> bool:
    """Review what is pending, when no site is held. Returns whether any was: a site that proves near gets more work."""
    if not isinstance(context.ranking, NearRanking):
        return False
    changes = Changes(context)
    update = _Update(context, context.ranking, changes)
    if not update.is_out_of_date:
        return False
    update.save(must_review=True)
    changes.write()
    return True


def _rebuild(context: Context, ranking: NearRanking) -> None:
    """Make the graph from the links that were read under the other order, the seeds' first."""
    database = context.database
    crawl = context.run.crawl
    site_graph.catch_up(database)  # a run that was killed may have left pages uncounted
    seeds = nearness.seeds(database, crawl) - roles.taken_off(database, crawl)
    NearTables(database, crawl).clear(UNVOTED, but_for=seeds)
    for are_seeds in (True, False):
        chosen = (site for site in nearness.sites_read(database, crawl) if (site in seeds) == are_seeds)
        for sites in batches(chosen):
            changes = Changes(context)
            update = _Update(context, ranking, changes)
            update.add([_Sighting(site, nearness.linked(database, site), are_seeds) for site in sites])
            update.save()
            changes.write()


def _shows_links(outcome: Outcome) -> bool:
    return outcome.is_indexed or outcome.ending is Ending.REDIRECTED


def _sighting(outcome: Outcome) -> _Sighting:
    linked = [target.site for target in outcome.targets or ()]
    linked += [link.record.site for link in outcome.links]
    is_redirect = outcome.ending is Ending.REDIRECTED
    is_seed = outcome.record.depth == 0
    return _Sighting(outcome.record.site, linked, is_seed, outcome.text, is_redirect)


class _Update:
    """One change to a crawl's graph: it is told what is new, and `save` judges, stores and ranks."""

    def __init__(self, context: Context, ranking: NearRanking, changes: Changes) -> None:
        self._context = context
        self._ranking = ranking
        self._changes = changes
        self._tables = NearTables(context.database, context.run.crawl)
        self._sampled = self._tables.count_sample()
        self._new_samples: dict[int, Words] = {}
        self._first_pages: dict[SiteNode, str] = {}  # the text of each site that is newly read
        self._unjudged: set[SiteNode] = set()
        stored_count = tallies.read(context.database, context.run.crawl)[Tally.SITES_REACHED].get(None, 0)
        ranking.sites_read = stored_count + changes.tallies[Tally.SITES_REACHED, None]
        # The graph of an upgraded database has never been reviewed.
        reviews = self._tables.reviews() or Reviews(pending=ranking.sites_read)
        self._graph = NearGraph(self._tables, reviews, ranking.sites_read)

    @property
    def is_out_of_date(self) -> bool:
        return bool(self._unjudged or self._graph.reviews.pending)

    def _mark_changed(self, nodes: Sequence[SiteNode]) -> None:
        self._graph.changed.update(nodes)
        self._unjudged.update(node for node in nodes if node.is_read)

    def add(self, sightings: Sequence[_Sighting]) -> None:
        graph = self._graph
        graph.load({site for sighting in sightings for site in (sighting.site, *sighting.targets)})
        for sighting in sightings:
            (node,) = graph.load([sighting.site])
            node.is_seed |= sighting.is_seed
            if sighting.is_redirect:
                graph.redirect(node, sighting.targets)
                continue
            new_targets = graph.link(node, sighting.targets)
            if new_targets or not node.is_read:
                self._unjudged.add(node)
            if not node.is_read:
                self._read_first_page(node, sighting.text)

    def _read_first_page(self, node: SiteNode, text: str) -> None:
        node.is_read = True
        self._first_pages[node] = text
        if self._sampled[node.is_seed] < SAMPLE_SIZES[node.is_seed]:
            self._sampled[node.is_seed] += 1
            self._new_samples[node.site] = words_of(text)

    def set_seeds(self, sites: Set[int], is_seed: bool) -> None:
        """For sites that were put on the list or taken off it. One that only redirects passes this on."""
        while sites:
            nodes = [node for node in self._graph.load_stored(sites) if node.is_seed != is_seed]
            for node in nodes:
                node.is_seed = is_seed
            self._mark_changed(nodes)
            sites = {site for node in nodes if not node.is_read for site in node.targets}

    def save(self, must_review: bool = False) -> None:
        graph = self._graph
        seeds = graph.measured_seeds(self._tables.measured_seeds())
        self._compare_texts(seeds)
        graph.reviews.pending += len(self._unjudged)
        if must_review or graph.reviews.is_due(self._ranking.sites_read):
            graph.review(self._unjudged, self._tables.due_for_review(), seeds)
        else:
            graph.judge(self._unjudged, seeds)
        self._tables.save(graph.changed)
        self._tables.save_reviews(graph.reviews)
        self._tables.add_to_sample(self._new_samples)
        nearness.publish(self._context.database, [node for node in graph.changed if node.is_read])
        self._rank({node.site: node for node in graph.changed})

    def _compare_texts(self, seeds: Sequence[SiteNode]) -> None:
        """Give each newly read site its likeness. Each run learns the topic from the sample, as that grows."""
        ranking = self._ranking
        if ranking.topic.sample_size != self._sampled.total():
            sample = self._tables.sample() | self._new_samples
            nodes = self._graph.load(sample)
            listed = {site for seed in seeds for site in seed.targets}
            ranking.topic = topic_of(sample, {node.site for node in nodes if node.is_seed}, listed)
            for node in nodes:
                self._set_likeness(node, sample[node.site])
        if ranking.topic:
            for node, text in self._first_pages.items():
                self._set_likeness(node, words_of(text))

    def _set_likeness(self, node: SiteNode, words: Words) -> None:
        likeness = self._ranking.topic.evidence(node.site, words)
        if not math.isclose(likeness, node.likeness):
            node.likeness = likeness
            self._mark_changed([node])

    def _rank(self, nodes: Mapping[int, SiteNode]) -> None:
        changes = self._changes
        changes.read_queues(nodes)
        for site in nodes.keys() & changes.queues.keys():
            queue = changes.queues[site]
            was_near = queue.is_near
            if self._ranking.rerank(queue, nodes[site]):
                changes.changed_sites.add(site)
            if queue.is_near and not was_near and self._ranking.was_cut_short(queue):
                _requeue(self._context, changes, site)


def _requeue(context: Context, changes: Changes, site: int) -> None:
    """Queue the pages that were left while a site had not proved near."""
    for stored in urls.scan(context.database, context.run.crawl, site):
        if (changes.current(stored.id) or stored).reason is Reason.ENOUGH_PAGES:
            changes.revise(stored, replace(stored, state=State.QUEUED, reason=None))
