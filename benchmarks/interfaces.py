"""Everything but `crawl links`, on small and large inputs."""

import http.client
import random
import statistics
import time
from itertools import pairwise
from pathlib import Path
from urllib.parse import quote

from benchmarks import webs
from benchmarks.harness import bench, say
from squicrawl.store import documents, open_database
from tests.test_feeds import atom, opml, sitemap
from tests.web import page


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
            say("  queries through `serve`", _query_times(run))
            say("  text and index", _index_size(run.db))
    with bench(webs.dense(100, 25)) as run:
        say(
            "hunt, 2,500 pages",
            f"{run.ours('hunt', keywords=','.join(webs.VOCABULARY[20:23])).pages_per_cpu:.0f} pages/cpu-s",
        )
        say("start-up of a crawl", f"{run.ours(depth=0).wall:.2f} s")


def _query_times(run):
    """Words are drawn as often as they stand in the text, so the commonest, and slowest, come up most."""
    server, rng = run.launch("serve", "--port", 0), random.Random(1)
    connection = http.client.HTTPConnection(server.stdout.readline().split()[1][7:-1])
    forms = ["{0}", "{0} {1}", "{0} {1} {2}", '"{0} {1}"', "{0} OR {1}", "{0} -{1}", "{0:.4}*", "{0} site:s7.test"]
    times = []
    for number in range(400):
        query = forms[number % len(forms)].format(*webs.words(rng, 3).split())
        began = time.perf_counter()
        connection.request("GET", f"/?q={quote(query)}")
        assert b"</html>" in connection.getresponse().read()
        times.append(1000 * (time.perf_counter() - began))
    server.kill()
    return f"median {statistics.median(times):.0f} ms, 95th percentile {statistics.quantiles(times, n=20)[-1]:.0f} ms"


def _index_size(path):
    with open_database(path) as database:
        text = sum(
            len(f"{document.title} {document.content} {document.chrome}".encode())
            for document in documents.stored(database)
        )
        stored = database.value("select sum(pgsize) from dbstat where name like 'search%' or name like '%documents%'")
    return f"{stored / text:.2f}x the plain text; the whole file {Path(path).stat().st_size / text:.2f}x"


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
