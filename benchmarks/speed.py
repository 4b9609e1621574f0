"""Pages and sites for each CPU second, beside stock Scrapy."""

from benchmarks import webs
from benchmarks.harness import bench, say
from squicrawl.model.urls import root_of
from tests.cli import ROOT

REQUESTS = 6000
VARIANTS = {"text=0": {"text": 0}, "text=0 render=never": {"text": 0, "render": "never"}, "with the index": {}}


def pages():
    for scheme in ("http", "https"):
        with bench(webs.dense(240, 25), scheme) as run:
            stock = run.stock()
            say(f"{scheme}, stock Scrapy", f"{stock.pages_per_cpu:.0f} pages/cpu-s over {stock.pages:,} pages")
            for name, ours in run.medians(VARIANTS).items():
                assert ours.pages == 6001
                say(
                    f"{scheme}, {name}",
                    f"{ours.pages_per_cpu:.0f} pages/cpu-s, {ours.pages_per_cpu / stock.pages_per_cpu:.1f}x",
                )


def sites():
    for scheme in ("http", "https"):
        with bench(webs.sparse(), scheme) as run:
            costs = {"stock Scrapy": run.stock(CLOSESPIDER_PAGECOUNT=REQUESTS)}
            costs |= run.medians({"text=0": {"text": 0}, "with the index": {}}, max_pages=3600)
        baseline = costs["stock Scrapy"].sites() / costs["stock Scrapy"].cpu
        for name, cost in costs.items():
            rate, share = cost.sites() / cost.cpu, cost.sites(REQUESTS) / min(REQUESTS, len(cost.hits))
            say(f"{scheme}, {name}", f"{share:.3f} sites/request, {rate:.1f} sites/cpu-s, {rate / baseline:.1f}x")
        if scheme == "http":
            (ROOT / "docs/ordering.svg").write_text(plot(costs["text=0"].hits, costs["stock Scrapy"].hits))


def plot(ours, stock):
    def at(requests, sites):
        return 60 + 520 * requests / REQUESTS, round(260 - 240 * sites / (REQUESTS / 2), 1)

    def line(hits, name, colour):
        roots, points = set(), [at(0, 0)]
        for number, hit in enumerate(hits[:REQUESTS], 1):
            roots.update([root_of(hit.host)] * (hit.path != "/robots.txt"))
            points += [at(number, len(roots))] * (number % 75 == 0)
        path = " ".join(f"{x},{y}" for x, y in points)
        label = f'<text x="588" y="{points[-1][1] + 8}" fill="{colour}">{name}</text>'
        return f'<polyline points="{path}" fill="none" stroke="{colour}" stroke-width="2.5"/>{label}'

    parts = ['<rect width="700" height="305" fill="#fff"/>']
    for step in range(4):
        x, y = at(2000 * step, 1000 * step)
        parts.append(
            f'<path d="M60 {y}H580" stroke="#ddd"/><text x="52" y="{y + 4}" text-anchor="end">{1000 * step:,}</text>'
        )
        parts.append(f'<text x="{x:.0f}" y="278" text-anchor="middle">{2000 * step:,}</text>')
    parts.append(
        '<path d="M60 260L580 20" stroke="#999" stroke-dasharray="4"/><text x="588" y="18" fill="#777">the limit</text>'
    )
    parts.append('<text x="320" y="298" text-anchor="middle">requests</text><text x="66" y="36">sites reached</text>')
    parts += [line(ours, "squicrawl", "#b4480f"), line(stock, "stock Scrapy", "#15599c")]
    return (
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 700 305" font-family="sans-serif" font-size="13">\n'
        + "\n".join(parts)
        + "\n</svg>\n"
    )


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
