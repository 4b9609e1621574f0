import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from squicrawl.model.batching import batches
from squicrawl.policy import nearness
from squicrawl.policy.nearness import NEAR, NearGraph, Reviews, shown


class MemoryGraph:
    """A StoredGraph that reads sites as the commits of a crawl do."""

    def __init__(self, seeds):
        self.stored = {}
        self.seeds = list(seeds)
        self.reviews = Reviews()

    def nodes(self, sites):
        return [self.stored[site] for site in sites if site in self.stored]

    def estimates(self, sites):
        return {node.site: node.estimate for node in self.nodes(sites) if node.is_read}

    def commit(self, links, must_review=False):
        read = [node for node in self.stored.values() if node.is_read]
        graph = NearGraph(self, self.reviews, len({*links, *(node.site for node in read)}))
        nodes = graph.load(links)
        for node in nodes:
            node.is_read = True
            node.is_seed = node.site in self.seeds
            graph.link(node, links[node.site])
        self.reviews.pending += len(nodes)
        seeds = graph.measured_seeds(node.site for node in read if node.is_seed)
        if must_review or self.reviews.is_due(len(read)):
            due = sorted(read, key=lambda node: node.turn)[: nearness.REVIEWED_SITES]
            graph.review(nodes, [node.site for node in due], seeds)
        else:
            graph.judge(nodes, seeds)
        self.stored |= {node.site: node for node in graph.changed}

    def read_all(self, links):
        for sites in batches(links, 10):
            self.commit({site: links[site] for site in sites})
        self.commit({}, must_review=True)
        return self

    def near(self):
        return {site for site, node in self.stored.items() if node.nearness >= NEAR and not node.is_seed}


def two_camps(salt, size=150):
    """The even sites are one camp and the odd sites the other. One link in twelve crosses over."""
    rng = random.Random(salt)

    def target_for(site):
        crosses = rng.random() < 1 / 12
        return 2 * rng.randrange(size) + (site + crosses) % 2

    return {site: [target_for(site) for _ in range(rng.randint(5, 20))] for site in range(2 * size)}


@pytest.mark.parametrize("reviewed", [4000, 100])
@pytest.mark.parametrize("salt", range(2))
def test_nearness_stops_at_the_edge_of_the_seeds_camp(monkeypatch, salt, reviewed):
    monkeypatch.setattr(nearness, "REVIEWED_SITES", reviewed)
    near = MemoryGraph(seeds=range(0, 20, 2)).read_all(two_camps(salt)).near()
    of_the_camp = {site for site in near if site % 2 == 0}
    assert len(of_the_camp) >= 0.9 * len(near)
    assert len(of_the_camp) >= 0.7 * 140


def test_nearness_does_not_saturate():
    graph = MemoryGraph(seeds=range(0, 20, 2)).read_all(two_camps(0))
    values = [shown(graph.stored[site].nearness) for site in graph.near()]
    assert max(values) < 0.9
    assert len(set(values)) > 15


def ring(size=8):
    return {site: [(site + step) % size for step in (1, 2, 3)] for site in range(size)}


def test_a_site_that_never_links_back_is_not_near():
    links = ring() | {100: [101], 101: []}
    links[0].append(100)
    links[1].append(100)
    assert MemoryGraph(seeds=range(5)).read_all(links).near() == {5, 6, 7}


def test_a_giant_is_not_near_and_makes_nothing_near():
    shops = {site: [100] for site in range(200, 220)}
    links = {site: [*to, 100, 200 + site] for site, to in ring().items()} | {100: [0, 1]} | shops
    assert MemoryGraph(seeds=range(5)).read_all(links).near() == {5, 6, 7}


def test_a_near_site_stops_being_near_when_it_turns_out_to_link_elsewhere():
    links = ring() | {100: [0]}
    links[0].append(100)
    graph = MemoryGraph(seeds=range(5)).read_all(links)
    assert 100 in graph.near()
    graph.commit({100: range(1000, 1200)}, must_review=True)
    assert 100 not in graph.near()


def test_the_sites_on_a_list_stand_in_for_it_but_being_listed_is_no_proof():
    links = {1000: [0, 1, 2, 3, 4, 100]} | ring() | {100: [101]}
    assert MemoryGraph(seeds=[1000]).read_all(links).near() == set(ring())


def test_only_a_near_site_is_shown_as_a_half():
    assert [shown(value) for value in (0.29, 0.4999, 0.5, 0.999, 1.0)] == [0.29, 0.49, 0.5, 0.99, 1.0]


@settings(max_examples=40, derandomize=True)
@given(st.lists(st.tuples(st.integers(0, 9), st.lists(st.integers(0, 14), max_size=6)), max_size=25))
def test_the_votes_that_a_site_has_are_those_that_its_sources_have_sent(pages):
    graph = MemoryGraph(seeds=[0, 1])
    for site, targets in pages:
        graph.commit({site: targets})
    for node in graph.stored.values():
        assert 0 <= node.nearness <= 1
        assert node.inbound == len(set(node.sources))
        assert node.votes == pytest.approx(sum(graph.stored[site].vote for site in node.sources))


def test_a_community_whose_seeds_are_gone_is_no_longer_near():
    graph = MemoryGraph(seeds=range(5)).read_all(ring())
    graph.seeds = range(100, 105)
    graph.commit(ring() | dict.fromkeys(graph.seeds, ()), must_review=True)
    assert not graph.near()
