"""What each order reaches with its first requests. These benchmarks also draw the charts in docs/ordering.md."""

from benchmarks import webs
from benchmarks.charts import write_chart
from benchmarks.harness import STOCK, open_bench, report
from squicrawl.model.urls import root_of
from tests import topics

REQUESTS = 6000
PAGES = 3600  # enough for so many requests, with those for robots.txt


def sites():
    with open_bench(webs.sparse()) as bench:
        ours = bench.new_crawl(max_pages=PAGES)
        stock = bench.stock_crawl(CLOSESPIDER_PAGECOUNT=REQUESTS)
    curves = {"squicrawl": _sites_reached(ours.hits), STOCK: _sites_reached(stock.hits)}
    for name, curve in curves.items():
        report(name, f"{curve[-1] / REQUESTS:.3f} sites a request")
    write_chart("ordering", "sites reached", REQUESTS, REQUESTS // 2, curves)


def near():
    with open_bench(topics.topics(words=600)) as bench:
        near_cost = bench.new_crawl(seed=topics.seeds(), max_pages=PAGES, order="near")
        new_cost = bench.new_crawl(seed=topics.seeds(), max_pages=PAGES, order="new")
    curves = {}
    for name, cost in {"order=near": near_cost, "order=new": new_cost}.items():
        curves[name] = _sites_reached(cost.hits, is_wanted=lambda host: topics.topic_of(host) == 0)
        report(name, f"{curves[name][-1]:,} sites on the topic", f"{cost.pages_per_cpu_second:.0f} pages a CPU second")
    write_chart("nearness", "sites on the seeds' topic", REQUESTS, REQUESTS // 4, curves)


def _sites_reached(hits, is_wanted=lambda host: True):
    """How many sites had been reached after 0 requests, after 1, and so on up to REQUESTS."""
    assert len(hits) >= REQUESTS, f"the crawl made only {len(hits):,} requests"
    roots = set()
    counts = [0]
    for hit in hits[:REQUESTS]:
        if hit.path != "/robots.txt" and is_wanted(hit.host):
            roots.add(root_of(hit.host))
        counts.append(len(roots))
    return counts
