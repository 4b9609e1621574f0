"""Everything but `crawl links`, on small and large inputs."""

import random
from itertools import pairwise

from benchmarks import webs
from benchmarks.harness import bench, say
from squicrawl.search.index import Folder
from squicrawl.store import open_database
from squicrawl.store.shared import documents
from tests.blogs import atom, opml, sitemap
from tests.loopback import page


def commands():
    for sites in (10, 4000):
        with bench(webs.dense(sites, 25, paragraphs=8)) as run:
            crawl = run.ours()
            say(f"{crawl.pages:,} pages", f"crawled in {crawl.wall:.1f} s, {crawl.peak_mb:.0f} MB")
            common, rare = webs.VOCABULARY[0], webs.VOCABULARY[900]
            for words in (
                ["search", common],
                ["search", rare],
                ["status"],
                ["why", "http://s7.test/notes/3"],
                ["export", "pages"],
                ["export", "urls", "-o", "urls.csv"],
                ["report"],
            ):
                say(f"  {' '.join(words)}", run.beyond_start_up(*words))
            say("  text and index", _index_size(run.db))
    with bench(webs.dense(100, 25)) as run:
        say(
            "hunt, 2,500 pages",
            f"{run.ours('hunt', keywords=','.join(webs.VOCABULARY[20:23])).pages_per_cpu:.0f} pages/cpu-s",
        )
        say("start-up of a crawl", f"{run.ours(depth=0).wall:.2f} s")


def _index_size(path):
    with open_database(path) as database:
        text = sum(len(f"{each.title} {each.main} {each.rest}".encode()) for each in documents.stored(database))
        stored = database.value("select sum(pgsize) from dbstat where name like '%documents%'")
        stored += Folder.of(database).size()
    return f"{stored / text:.2f}x the plain text"


def large_documents():
    rng = random.Random(1)
    large = {
        "a sitemap of 50,000 URLs": sitemap({f"http://big.test/archive/page-{n}": "2026-01-01" for n in range(50_000)}),
        "a feed of 10 MB": atom([(n, webs.words(rng, 250), 1) for n in range(5000)]),
    }
    for name, document in large.items():
        document.wait = 1.0
        routes = {
            "start.test/": opml("http://big.test/", "http://other.test/"),
            "big.test/": document,
            "other.test/": sitemap({f"http://other.test/{n}": None for n in range(9000)}),
            "other.test": page(wait=0.01),
            "big.test": page(wait=1),
        }
        with bench(routes) as run:
            cost = run.ours("feeds", settings={"CLOSESPIDER_TIMEOUT": 10})
        stall = max(
            later.time - earlier.time
            for earlier, later in pairwise(hit for hit in cost.hits if hit.host == "other.test")
        )
        say(name, f"another site waits at most {stall:.2f} s; {cost.peak_mb:.0f} MB")
    planet = {"start.test/": opml(*(f"http://b{n}.test/" for n in range(500)))}
    planet |= {f"b{n}.test/": atom([(k, webs.words(rng, 400), 1) for k in range(20)]) for n in range(500)}
    with bench(planet) as run:
        first, second = run.ours("feeds"), run.ours("feeds", is_fresh=False)
        say(
            "500 feeds of 20 entries",
            f"{10_000 / first.cpu:,.0f} entries/cpu-s; a second run takes {second.cpu:.1f} cpu-s",
        )
