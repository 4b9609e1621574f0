"""How long the reading of a large sitemap or feed holds up the requests to another site."""

import random
from itertools import pairwise

from benchmarks import webs
from benchmarks.harness import open_bench, report
from tests.blogs import atom, opml, sitemap
from tests.loopback import page


def large_documents():
    rng = random.Random(1)
    archive = {f"http://big.test/archive/page-{number}": "2026-01-01" for number in range(50_000)}
    _report_stall("a sitemap of 50,000 URLs", sitemap(archive))
    _report_stall("a feed of 10 MB", atom([(number, webs.words(rng, 250), 1) for number in range(5000)]))


def _report_stall(name, document):
    document.wait = 1.0  # by then the other site is being crawled
    routes = {
        "start.test/": opml("http://big.test/", "http://other.test/"),
        "big.test/": document,
        "big.test": page(wait=1),
        "other.test/": sitemap({f"http://other.test/{number}": None for number in range(9000)}),
        "other.test": page(wait=0.01),
    }
    with open_bench(routes) as bench:
        cost = bench.new_crawl("feeds", settings={"CLOSESPIDER_TIMEOUT": 10})
    times = [hit.time for hit in cost.hits if hit.host == "other.test"]
    stall = max(later - earlier for earlier, later in pairwise(times))
    report(name, f"another site waits at most {stall:.2f} s", f"{cost.peak_mb:.0f} MB")
