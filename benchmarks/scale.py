"""What a long crawl and a large database cost."""

import http.client
import os
import random
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

from benchmarks import webs
from benchmarks.harness import bench, say
from squicrawl.model.batching import batches
from squicrawl.model.reasons import Reason
from squicrawl.model.records import State, UrlRecord
from squicrawl.model.sites import EdgeKind, QueueStatus, SiteQueue, SiteState
from squicrawl.model.text import timestamp
from squicrawl.model.urls import target_of
from squicrawl.store import keys, open_database
from squicrawl.store.crawl import queues, tallies, urls
from squicrawl.store.crawl.tallies import Tallies, Tally
from squicrawl.store.packing import pack_ids
from squicrawl.store.shared import sites

SITES = int(os.environ.get("BENCHMARK_SITES", "1000000"))
URLS_EACH = 10
FRIENDS_EACH = 3
SITES_FOR_A_BROKEN_LINK = 10
CRAWL = 1
BATCH = 10_000
LANGUAGES = ("en", "en", "en", "de", "fi", "ja")
PAGES = (
    "/status",
    "/sites",
    "/sites?page=50",
    "/sites?q=number-77",
    "/sites?q=blog-number-77.test",
    "/sites?language=fi&sort=name",
    "/sites?sort=pages",
    "/sites?to=blog-number-0.test",
    "/sites/blog-number-0.test",
)


def growth():
    with bench(webs.sparse()) as run:
        start_up = run.ours(max_pages=1).cpu
        costs = {pages: run.ours(max_pages=pages) for pages in (4000, 40_000)}
    for pages, cost in costs.items():
        each = f"{1000 * cost.cpu / pages:.2f} ms a page ({1000 * (cost.cpu - start_up) / pages:.2f} without start-up)"
        say(f"{pages:,} pages", f"{each}, {cost.peak_mb:.0f} MB, {cost.sites():,} sites")
        say("  written to disk", f"{1024 * cost.written_mb / pages:.0f} KB a page")


@contextmanager
def _filling(path):
    with open_database(path, "edit") as database:
        database.query("pragma cache_size = -3000000")
        database.query("pragma synchronous = off")
        with database.transaction():
            yield database


def _blog(number, port, path=""):
    return target_of(f"http://blog-number-{number}.test:{port}/{path}")


def queue_urls(path, port):
    """Queue ten URLs on each of a million sites, as days of crawling would have."""
    with _filling(path) as database:
        parent, parent_site = database.query("select id, site from frontier where depth = 0")[0]
        noted = {"priority": -40, "depth": 5, "parent": parent, "parent_site": parent_site, "hint": "ma a short title"}
        begun = {"requests": 1, "pages": 1, "priority": -50, "standing": -10, "status": QueueStatus.FREE}
        for numbers in batches(range(SITES), BATCH):
            posts = [_blog(n, port, f"juttu/2026/{k}/a-post") for n in numbers for k in range(URLS_EACH)]
            roots = {post.site: post.root for post in posts}
            sites.add(database, roots)
            urls.put(database, CRAWL, [UrlRecord(post.id, post.site, post.url, **noted) for post in posts])
            queues.put(database, CRAWL, [SiteQueue(site, URLS_EACH, **begun) for site in roots])
        counts = {State.QUEUED: SITES * URLS_EACH, Tally.SITES_FOUND: SITES, Tally.SITES_REACHED: SITES}
        tallies.add(database, CRAWL, Tallies({(kind, None): count for kind, count in counts.items()}))
    return posts[-1].url


def add_home_pages(path, port):
    """Give each of those sites a fetched page that links to a few others, and some sites a broken link."""
    rng = random.Random(1)
    with _filling(path) as database:
        for numbers in batches(range(SITES), BATCH):
            _add_home_pages(database, numbers, port, rng)
        database.query("update sites set inbound = (select count(*) from edges where target_number = number)")


def _add_home_pages(database, numbers, port, rng):
    homes = {n: _blog(n, port) for n in numbers}
    # A few sites get most of the links.
    friends = {
        n: {_blog(int(SITES ** rng.random()) - 1, port) for _ in range(FRIENDS_EACH)} - {homes[n]} for n in homes
    }
    number_of = keys.site_numbers(database, (blog.site for n in homes for blog in (homes[n], *friends[n])))
    records = []
    descriptions = []
    pages = []
    memos = []
    edges = []
    for n, home in homes.items():
        number = number_of[home.site]
        title = webs.words(rng, 4)
        links = [*(friend.id for friend in friends[n]), *range(home.id + 1, home.id + 1 + URLS_EACH)]
        records.append(UrlRecord(home.id, home.site, home.url, State.INDEXED, depth=4))
        if n % SITES_FOR_A_BROKEN_LINK == 0:
            gone = _blog(n, port, "gone")
            records.append(UrlRecord(gone.id, gone.site, gone.url, State.FAILED, Reason.of(404), depth=5))
            links.append(gone.id)
        descriptions.append(
            (home.site, SiteState.ALIVE, home.url, 1, title, webs.words(rng, 15), rng.choice(LANGUAGES))
        )
        pages.append((number, home.id, home.site, home.url, True, title, 4, timestamp()))
        memos.append((CRAWL, number, home.id, home.site, home.id, pack_ids(links)))
        edges += [(number, number_of[friend.site], EdgeKind.LINK, 1, 0, 1) for friend in friends[n]]
    urls.put(database, CRAWL, records)
    tallies.add(database, CRAWL, Tallies((record.state, record.reason) for record in records))
    database.update("sites", "id", "state, url, last_seen, title, description, language", descriptions)
    database.put("pages", "site_number, id, site, url, indexed, title, depth, fetched_at", pages)
    database.put("memos", "crawl, site_number, id, site, page, links", memos)
    database.put("edges", "source_number, target_number, kind, pages, redirects, last_seen", edges)


def time_pages(run):
    server = run.launch("serve", "--port", 0)
    connection = http.client.HTTPConnection(server.stdout.readline().split()[1].split("/")[2])

    def milliseconds(path):
        began = time.perf_counter()
        connection.request("GET", path)
        response = connection.getresponse()
        assert response.read(), path
        assert response.status == 200, path
        return 1000 * (time.perf_counter() - began)

    for path in PAGES:
        say(path, f"{milliseconds(path):.0f} ms, then {milliseconds(path):.0f} ms")
    server.kill()


def ten_million():
    with bench(webs.sparse()) as run:
        run.ours(max_pages=2000)
        small = run.ours(max_pages=6000, is_fresh=False)
        run.ours(max_pages=2000)
        size = Path(run.db).stat().st_size
        last_url = queue_urls(run.db, run.web.port)
        each = (Path(run.db).stat().st_size - size) / SITES / URLS_EACH
        say("disk", f"{each:.0f} bytes for each queued URL of {len(last_url)} characters")
        add_home_pages(run.db, run.web.port)
        reader = run.launch("export", "urls", stderr=subprocess.DEVNULL)  # no one reads its output, so it stays open
        large = run.ours(max_pages=6000, is_fresh=False)
        log = Path(f"{run.db}-wal").stat().st_size
        reader.kill()
        say("restart to first request", f"{large.hits[0].time - large.began:.1f} s")
        say("speed", f"{large.pages_per_cpu / small.pages_per_cpu:.0%} of a small database's, {large.peak_mb:.0f} MB")
        say("log, with a stalled export open", f"{log / 1e6:.0f} MB")
        for words in (["status"], ["why", last_url]):
            say(words[0], run.beyond_start_up(*words))
        for words in (["report"], ["export", "sites"]):
            say(
                " ".join(words),
                f"{run.measure(lambda words=words: run.launch(*words, stdout=subprocess.DEVNULL)).wall:.1f} s",
            )
        say("size of the report", f"{(run.folder / 'report.html').stat().st_size / 1000:.0f} KB")
        time_pages(run)
