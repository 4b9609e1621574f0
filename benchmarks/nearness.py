"""What nearness costs in a crawl of a million sites. Its graph is made up, and the store and the policy are real."""

import random
import resource
import tempfile
import time
from array import array
from pathlib import Path

from benchmarks.harness import report
from squicrawl.model.batching import batches
from squicrawl.model.urls import site_id
from squicrawl.policy.nearness import MEASURED_SEEDS, Estimate, NearGraph, Reviews, SiteNode
from squicrawl.store import open_database
from squicrawl.store.crawl.nearness import NearTables

SITES = 1_000_000
COMMUNITY = 2000  # sites; the first community has the seeds
CRAWL = 1
COMMITS = 32
SITES_PER_COMMIT = 250

_rng = random.Random(0)
# Each site links to those that lie so many places on, in its community and in the whole web.
_STEPS_INSIDE = _rng.sample(range(1, COMMUNITY), 20)
_STEPS_OUTSIDE = _rng.sample(range(COMMUNITY, SITES), 10)


def near_at_scale():
    ids = array("q", (site_id(str(number)) for number in range(SITES)))
    with tempfile.TemporaryDirectory() as folder, open_database(str(Path(folder, "sites.db")), "crawl") as database:
        tables = NearTables(database, CRAWL)
        for numbers in batches(sorted(range(SITES), key=ids.__getitem__), 10_000):
            with database.transaction():
                tables.save(_read_site(number, ids) for number in numbers)
        reviews = Reviews()
        seconds = []
        for commit in range(COMMITS):
            began = time.process_time()
            with database.transaction():
                _commit(tables, reviews, ids, commit)
            seconds.append(time.process_time() - began)
    report(
        f"{SITES:,} sites of 30 links",
        f"{1000 * sum(seconds) / COMMITS / SITES_PER_COMMIT:.1f} CPU ms for a new site",
        f"the longest commit takes {max(seconds):.1f} CPU s",
        f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024} MB",
    )


def _neighbours(number, ids, direction):
    first = number - number % COMMUNITY
    inside = [first + (number + direction * step) % COMMUNITY for step in _STEPS_INSIDE]
    outside = [(number + direction * step) % SITES for step in _STEPS_OUTSIDE]
    return array("q", map(ids.__getitem__, inside + outside))


def _read_site(number, ids):
    """As a crawl leaves a site that is far from the seeds."""
    node = SiteNode(ids[number], is_seed=number < MEASURED_SEEDS, is_read=True, inbound=30, vote=0.0013)
    node.estimate = Estimate(nearness=0.02)
    node.turn = 0 if number < COMMUNITY else _rng.uniform(1, 50)
    node.targets = _neighbours(number, ids, 1)
    node.sources = _neighbours(number, ids, -1)
    return node


def _commit(tables, reviews, ids, commit):
    """The steps of frontier/nearness.py, for new sites that link to any."""
    graph = NearGraph(tables, reviews, SITES)
    nodes = graph.load(site_id(f"new {commit} {number}") for number in range(SITES_PER_COMMIT))
    links = {node: _rng.choices(ids, k=30) for node in nodes}
    graph.load(site for sites in links.values() for site in sites)
    for node, sites in links.items():
        node.is_read = True
        graph.link(node, sites)
    seeds = graph.measured_seeds(tables.measured_seeds())
    reviews.pending += len(nodes)
    if reviews.is_due(SITES):
        graph.review(nodes, tables.due_for_review(), seeds)
    else:
        graph.judge(nodes, seeds)
    tables.save(graph.changed)
