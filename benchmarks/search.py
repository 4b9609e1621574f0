"""Queries through `serve`, on a million short pages, or on as many as BENCHMARK_PAGES says."""

import os
import random
import statistics
import time
from urllib.parse import quote

from benchmarks import webs
from benchmarks.costs import megabytes_of, own_size
from benchmarks.harness import open_bench, report
from benchmarks.interfaces import report_searches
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

PAGES = int(os.environ.get("BENCHMARK_PAGES", "1000000"))
PAGES_PER_SITE = 25
SITES = PAGES // PAGES_PER_SITE
QUERIES_OF_EACH_FORM = 50
CRAWLS = {"all": 1, "many": 4, "few": 80}  # each lists every so many of the sites
FORMS = (
    "{0}",
    "{0} {1}",
    "{0} {1} {2}",
    "{0} {1} {2} {3} {4} {5}",
    '"{0} {1}"',
    "{0} OR {1}",
    "{0} -{1}",
    "{0:.4}*",
    "{0} site:s7.test",
    "{0} lang:de after:2020",
    "{0} {1}q",  # misspelt, so that it gets a suggestion
)


def search():
    with open_bench({}) as bench:
        with open_database(bench.db, "crawl") as database:
            _fill(database)
            _report_indexing(database)
            for name, step in CRAWLS.items():
                _add_crawl(database, name, range(0, SITES, step))
        report_queries(bench)


def _report_indexing(database):
    began = time.process_time()
    refresh(database)
    report(
        f"{PAGES:,} pages of 125 words",
        f"indexed in {time.process_time() - began:.0f} CPU s",
        f"{Folder.of(database).size() / 1e6:,.0f} MB of index",
    )


def report_queries(bench):
    report_searches(bench, webs.VOCABULARY[0])
    with bench.serving() as visitor:
        times = _query_times(visitor)
        memory = megabytes_of(visitor.server.pid)
        own_memory = megabytes_of(visitor.server.pid, own_size)
    for number, form in enumerate(FORMS):
        report(f"  {form.format(*'abcdef')}", _summary(times[number :: len(FORMS)]))
    report("all queries through `serve`", _summary(times), f"{memory:.0f} MB, or {own_memory:.0f} without mapped files")
    for name, step in CRAWLS.items():
        with bench.serving("--crawl", name) as visitor:
            among_members = _query_times(visitor)
        ratio = sum(among_members) / sum(times)
        report(f"  with --crawl, of {SITES // step:,} sites", _summary(among_members), f"{ratio:.2f}x as long in all")


def _add_crawl(database, name, site_numbers):
    """A crawl that lists these sites, and has read all of their pages."""
    plan = make_plan("links", {"crawl": name, "scope": "site", "seed": [f"http://s{n}.test/" for n in site_numbers]})
    with database.transaction():
        crawl = crawls.create(database, plan).id
        roles.save_list(database, crawl, plan)
        for home in (seed.target for seed in plan.seeds):
            read = [f"{home.url}notes/{n}" for n in range(PAGES_PER_SITE)]
            fetched = {"state": State.INDEXED, "depth": 1, "spacing": 1.0}
            urls.put(database, crawl, [UrlRecord(id_within(home.site, url), home.site, url, **fetched) for url in read])
            queues.put(database, crawl, [SiteQueue(home.site, pages=PAGES_PER_SITE)])


def _fill(database):
    """Each page is a new choice from a stock of sentences, which is far cheaper than to draw each word."""
    rng = random.Random(1)
    sentences = [webs.words(rng, 20) for _ in range(50_000)]
    titles = [webs.words(rng, 5) for _ in range(50_000)]
    roots = {site_id(root): root for root in (f"s{n}.test" for n in range(SITES))}
    with database.transaction():
        sites = [(site, root, 0, int(rng.paretovariate(1))) for site, root in roots.items()]
        database.put("sites", "id, root, first_seen, inbound", sites)
        for number, (site, root) in enumerate(roots.items()):
            menu = rng.choice(sentences)
            language = "en" if number % 5 else "de"
            notes = [f"http://{root}/notes/{n}" for n in range(PAGES_PER_SITE)]
            texts = {url: (rng.choice(titles), "\n".join(rng.choices(sentences, k=5)), menu, language) for url in notes}
            made = [Document(id_within(site, url), site, url, *text) for url, text in texts.items()]
            documents.update(database, made)


def _query_times(visitor):
    """Words are drawn as often as they stand in the text, so the commonest, and slowest, come up most."""
    rng = random.Random(2)
    queries = [form.format(*webs.words(rng, 6).split()) for form in FORMS * QUERIES_OF_EACH_FORM]
    return [visitor.cpu_milliseconds(f"/?q={quote(query)}") for query in queries]


def _summary(times):
    percentile_95 = statistics.quantiles(times, n=20)[-1]
    return f"median {statistics.median(times):.0f} CPU ms, 95th percentile {percentile_95:.0f}"
