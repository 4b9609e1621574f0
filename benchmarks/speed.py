"""Pages for each CPU second, and for each second, beside stock Scrapy."""

from benchmarks import webs
from benchmarks.harness import bench, middle, say

VARIANTS = {"text=0": {"text": 0}, "defaults": {}}


def compare(run, name):
    """The middle of three runs of each. They take turns, since a machine's speed drifts."""
    rounds = [
        {"stock Scrapy": run.stock()} | {key: run.ours(**each) for key, each in VARIANTS.items()} for _ in range(3)
    ]
    costs = middle(rounds)
    stock = costs["stock Scrapy"]
    for variant, cost in costs.items():
        by_cpu, by_clock = cost.pages_per_cpu / stock.pages_per_cpu, cost.pages / cost.wall / (stock.pages / stock.wall)
        figures = f"{cost.pages_per_cpu:.0f} pages/cpu-s, {by_cpu:.1f}x; {by_clock:.1f}x by the clock"
        say(f"{name}, {variant}", f"{figures}; {cost.pages:,} pages, {cost.peak_mb:.0f} MB")


def pages():
    with bench(webs.dense(240, 25)) as run:
        compare(run, "made-up pages")


def latency():
    with bench(webs.dense(3000, 8, wait=0.2)) as run:
        # The difference of two runs leaves out the first seconds, when only the seed is known.
        short, long = (run.ours(delay=None, max_pages=pages) for pages in (1000, 12_000))
        wall = long.wall - short.wall
        say(
            "3,000 sites, 200 ms, default settings",
            f"{(long.cpu - short.cpu) / wall:.0%} of a core, {(long.pages - short.pages) / wall:.0f} pages/s",
        )
    with bench(webs.dense(1, 3000, wait=0.1)) as run:
        one, many = run.ours(max_pages=60), run.ours(settings={"CONCURRENT_REQUESTS_PER_DOMAIN": 32})
        say(
            "one site, 100 ms, 32 at a time",
            f"{len(many.hits) / many.span / (len(one.hits) / one.span):.1f}x one at a time",
        )
