"""The speed of a crawl, beside stock Scrapy's."""

from functools import partial
from pathlib import Path

from benchmarks import webs
from benchmarks.costs import in_turns, middle
from benchmarks.harness import STOCK, open_bench, report

OPEN_CRAWL_PAGES = 30_000
# Stock Scrapy would take five minutes over a whole open crawl.
STOCK_OPEN_CRAWL_RESPONSES = 3000


def finite():
    """Made-up pages, whose links nearly all lead to pages that are known. Every crawler fetches them all."""
    with open_bench(webs.dense(sites=200, pages_each=25)) as bench:
        compare_with_stock(bench)


def compare_with_stock(bench):
    """Crawl the whole of a web. The bench is left with the database of a crawl with default settings."""
    runners = {STOCK: bench.stock_crawl, "text=0": partial(bench.new_crawl, text=0), "defaults": bench.new_crawl}
    results = in_turns(runners)
    for name, costs in results.items():
        _report_speed(name, costs, results[STOCK])


def open_crawl():
    """A crawl that keeps finding new sites, and never comes to the end of them."""
    with open_bench(webs.sparse()) as bench:
        runners = {
            STOCK: partial(bench.stock_crawl, CLOSESPIDER_PAGECOUNT=STOCK_OPEN_CRAWL_RESPONSES),
            "defaults": partial(bench.new_crawl, max_pages=OPEN_CRAWL_PAGES),
        }
        results = in_turns(runners)
        files = [Path(bench.db), *Path(f"{bench.db}-files").rglob("*")]
        kept_kb = sum(file.stat().st_size for file in files) / 1024
    for name, costs in results.items():
        _report_speed(name, costs, results[STOCK])
        report("", _beside_stock(costs, results[STOCK], "sites_per_cpu_second", "sites a CPU second"))
    ours = results["defaults"]
    report(
        "defaults, for each page",
        f"{1000 / middle(ours, 'pages_per_cpu_second'):.2f} CPU ms",
        f"{middle(ours, 'written_kb_per_page'):.0f} KB written",
        f"{kept_kb / ours[-1].pages:.1f} KB kept",
    )


def _report_speed(name, costs, stock_costs):
    report(
        f"{name}, {middle(costs, 'pages'):,} pages",
        _beside_stock(costs, stock_costs, "pages_per_cpu_second", "pages a CPU second"),
        _beside_stock(costs, stock_costs, "pages_per_second", "a second"),
        f"{middle(costs, 'peak_mb'):.0f} MB",
    )


def _beside_stock(costs, stock_costs, figure, unit):
    value = middle(costs, figure)
    return f"{value:,.0f} {unit}, {value / middle(stock_costs, figure):.1f}x"


def latency():
    """Sites that are slow to answer."""
    _many_slow_sites()
    _one_slow_site()


def _many_slow_sites():
    with open_bench(webs.dense(sites=3000, pages_each=8, wait=0.2)) as bench:
        short = bench.new_crawl(delay=None, max_pages=1000)
        long = bench.new_crawl(delay=None, max_pages=12_000)
    # The difference of the two runs leaves out the first seconds, when only the seed is known.
    seconds = long.seconds - short.seconds
    report(
        "3,000 sites, 200 ms, default settings",
        f"{(long.pages - short.pages) / seconds:,.0f} pages a second",
        f"{(long.cpu_seconds - short.cpu_seconds) / seconds:.0%} of a core",
    )


def _one_slow_site():
    with open_bench(webs.dense(sites=1, pages_each=3000, wait=0.1)) as bench:
        one_at_a_time = bench.new_crawl(max_pages=60)
        many_at_a_time = bench.new_crawl(settings={"CONCURRENT_REQUESTS_PER_DOMAIN": 32})
    gain = request_rate(many_at_a_time.hits) / request_rate(one_at_a_time.hits)
    report("one site, 100 ms, 32 at a time", f"{gain:.1f}x one at a time")


def request_rate(hits):
    """Requests a second from the first to the last, which leaves the start-up out."""
    return len(hits) / (hits[-1].time - hits[0].time)
