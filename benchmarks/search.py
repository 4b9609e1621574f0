"""Queries through `serve`, on a million short pages, or on as many as BENCHMARK_PAGES says."""

import http.client
import os
import random
import re
import statistics
import time
from pathlib import Path
from urllib.parse import quote

from benchmarks import webs
from benchmarks.harness import bench, say
from squicrawl.model.documents import Document
from squicrawl.model.records import State, UrlRecord
from squicrawl.model.sites import SiteQueue
from squicrawl.model.urls import id_within, site_id
from squicrawl.search.index import Folder
from squicrawl.search.upkeep import refresh
from squicrawl.seeds.arguments import make_plan
from squicrawl.store import open_database
from squicrawl.store.crawl import crawls, queues, roles, urls
from squicrawl.store.shared import documents

PAGES_PER_SITE = 25
QUERIES = 500
CRAWLS = {"all": 1, "many": 4, "few": 80}  # each lists every so many of the sites
FORMS = ["{0}", "{0} {1}", "{0} {1} {2}", "{0} {1} {2} {3} {4} {5}", '"{0} {1}"', "{0} OR {1}", "{0} -{1}", "{0:.4}*"]
FORMS += ["{0} site:s7.test", "{0} lang:de after:2020"]


def search():
    pages = int(os.environ.get("BENCHMARK_PAGES", 1_000_000))
    with bench({}) as run:
        with open_database(run.db, "crawl") as database:
            _fill(database, pages)
            began = time.process_time()
            refresh(database)
            cpu, size = time.process_time() - began, Folder.of(database).size()
        say(f"{pages:,} pages of 125 words", f"indexed in {cpu:.0f} cpu-s; {size / 1e6:,.0f} MB of index")
        times, peak = _served(run)
        for number, form in enumerate(FORMS):
            say(f"  {form.format(*'abcdef')}", _summary(times[number :: len(FORMS)]))
        say("all queries through `serve`", f"{_summary(times)}; {peak:.0f} MB")
        for name, step in CRAWLS.items():
            with open_database(run.db, "crawl") as database:
                sites = _add_crawl(database, name, range(0, pages // PAGES_PER_SITE, step))
            among_members, _ = _served(run, "--crawl", name)
            ratio = sum(among_members) / sum(times)
            say(f"  with --crawl, of {sites:,} sites", f"{_summary(among_members)}; {ratio:.2f} times as long in all")


def _served(run, *options):
    """The time of each query, and the server's peak memory in MB."""
    server = run.launch("serve", "--port", 0, *options)
    times = _query_times(int(re.search(r"127\.0\.0\.1:(\d+)", server.stdout.readline())[1]))
    peak = int(Path(f"/proc/{server.pid}/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024
    server.kill()
    return times, peak


def _add_crawl(database, name, site_numbers):
    """A crawl that lists these sites, and has read all of their pages. Returns how many sites it has."""
    plan = make_plan("links", {"crawl": name, "scope": "site", "seed": [f"http://s{n}.test/" for n in site_numbers]})
    with database.transaction():
        crawl = crawls.create(database, plan).id
        roles.save_list(database, crawl, plan)
        for home in (seed.target for seed in plan.seeds):
            read = [f"{home.url}notes/{n}" for n in range(PAGES_PER_SITE)]
            fetched = {"state": State.INDEXED, "depth": 1, "spacing": 1.0}
            urls.put(database, crawl, [UrlRecord(id_within(home.site, url), home.site, url, **fetched) for url in read])
            queues.put(database, crawl, [SiteQueue(home.site, pages=PAGES_PER_SITE)])
    return len(plan.seeds)


def _fill(database, pages):
    """Each page is a new choice from a stock of sentences, which is far cheaper than to draw each word."""
    rng = random.Random(1)
    sentences, titles = ([webs.words(rng, length) for _ in range(50_000)] for length in (20, 5))
    roots = {site_id(root): root for root in (f"s{n}.test" for n in range(pages // PAGES_PER_SITE))}
    with database.transaction():
        sites = [(site, root, 0, int(rng.paretovariate(1))) for site, root in roots.items()]
        database.put("sites", "id, root, first_seen, inbound", sites)
        for number, (site, root) in enumerate(roots.items()):
            menu, language = rng.choice(sentences), "en" if number % 5 else "de"
            notes = [f"http://{root}/notes/{n}" for n in range(PAGES_PER_SITE)]
            texts = {url: (rng.choice(titles), "\n".join(rng.choices(sentences, k=5)), menu, language) for url in notes}
            made = [Document(id_within(site, url), site, url, *text) for url, text in texts.items()]
            documents.update(database, made)


def _query_times(port):
    """Words are drawn as often as they stand in the text, so the commonest, and slowest, come up most."""
    connection, rng, times = http.client.HTTPConnection("127.0.0.1", port), random.Random(2), []
    for number in range(QUERIES):
        query = FORMS[number % len(FORMS)].format(*webs.words(rng, 6).split())
        began = time.perf_counter()
        connection.request("GET", f"/?q={quote(query)}")
        response = connection.getresponse()
        assert b"</html>" in response.read() and response.status == 200
        times.append(1000 * (time.perf_counter() - began))
    return times


def _summary(times):
    return f"median {statistics.median(times):.0f} ms, 95th percentile {statistics.quantiles(times, n=20)[-1]:.0f} ms"
