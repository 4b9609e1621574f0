"""What each order reaches with its requests."""

from benchmarks import webs
from benchmarks.harness import bench, say
from squicrawl.model.urls import root_of
from tests import topics
from tests.cli import ROOT

REQUESTS = 6000
PAGES = 3600  # enough for so many requests
_COLOURS = ("#b4480f", "#15599c")


def sites():
    for scheme in ("http", "https"):
        with bench(webs.sparse(), scheme) as run:
            costs = {"stock Scrapy": run.stock(CLOSESPIDER_PAGECOUNT=REQUESTS)}
            costs |= run.medians({"text=0": {"text": 0}, "with the index": {}}, max_pages=PAGES)
        baseline = costs["stock Scrapy"].sites() / costs["stock Scrapy"].cpu
        for name, cost in costs.items():
            rate, share = cost.sites() / cost.cpu, cost.sites(REQUESTS) / min(REQUESTS, len(cost.hits))
            say(f"{scheme}, {name}", f"{share:.3f} sites/request, {rate:.1f} sites/cpu-s, {rate / baseline:.1f}x")
        if scheme == "http":
            curves = {"squicrawl": _reached(costs["text=0"].hits), "stock Scrapy": _reached(costs["stock Scrapy"].hits)}
            (ROOT / "docs/ordering.svg").write_text(_plot("sites reached", REQUESTS // 2, curves))


def near():
    variants = {"order=near": {"order": "near"}, "order=new": {}}
    with bench(topics.topics(words=600)) as run:
        costs = run.medians(variants, seed=topics.seeds(), max_pages=PAGES)
    curves = {name: _reached(cost.hits, lambda host: topics.topic_of(host) == 0) for name, cost in costs.items()}
    for name, cost in costs.items():
        found, price = curves[name][-1], costs["order=new"].pages_per_cpu / cost.pages_per_cpu
        say(name, f"{found:,} sites on the topic, {found / curves['order=new'][-1]:.1f}x; {price:.2f}x CPU a page")
    (ROOT / "docs/nearness.svg").write_text(_plot("sites on the seeds' topic", REQUESTS // 4, curves))


def _reached(hits, is_wanted=bool):
    """How many sites had been reached after each request."""
    roots, counts = set(), [0]
    for hit in hits[:REQUESTS]:
        if hit.path != "/robots.txt" and is_wanted(hit.host):
            roots.add(root_of(hit.host))
        counts.append(len(roots))
    return counts


def _plot(title, most, curves):
    def at(requests, sites):
        return round(60 + 520 * requests / REQUESTS, 1), round(260 - 240 * sites / most, 1)

    parts = ['<rect width="700" height="305" fill="#fff"/>']
    for requests, sites in ((REQUESTS * step // 3, most * step // 3) for step in range(4)):
        x, y = at(requests, sites)
        parts.append(
            f'<path d="M60 {y}H580" stroke="#ddd"/><text x="52" y="{y + 4}" text-anchor="end">{sites:,}</text>'
        )
        parts.append(f'<text x="{x}" y="278" text-anchor="middle">{requests:,}</text>')
    parts.append(f'<text x="320" y="298" text-anchor="middle">requests</text><text x="66" y="36">{title}</text>')
    for (name, counts), colour in zip(curves.items(), _COLOURS, strict=True):
        points = [at(requests, counts[requests]) for requests in range(0, len(counts), 75)]
        path = " ".join(f"{x},{y}" for x, y in points)
        parts.append(f'<polyline points="{path}" fill="none" stroke="{colour}" stroke-width="2.5"/>')
        parts.append(f'<text x="588" y="{points[-1][1] + 4}" fill="{colour}">{name}</text>')
    opening = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 700 305" font-family="sans-serif" font-size="13">'
    return "\n".join([opening, *parts, "</svg>\n"])
