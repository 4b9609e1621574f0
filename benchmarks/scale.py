"""What a long crawl and a large database cost."""

import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

from benchmarks import webs
from benchmarks.harness import bench, say
from squicrawl.model.urls import target_of

SITES, URLS_EACH = 1_000_000, 10


def growth():
    with bench(webs.sparse()) as run:
        start_up = run.ours(max_pages=1).cpu
        costs = {pages: run.ours(max_pages=pages) for pages in (4000, 40_000)}
    for pages, cost in costs.items():
        each = f"{1000 * cost.cpu / pages:.2f} ms a page ({1000 * (cost.cpu - start_up) / pages:.2f} without start-up)"
        say(f"{pages:,} pages", f"{each}, {cost.peak_mb:.0f} MB, {cost.sites():,} sites")


def fill(path, port):
    """Queue ten URLs on each of a million sites that the crawl has reached, as days of crawling would have."""
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.executescript("pragma cache_size = -3000000; pragma synchronous = off;")
        (parent,) = connection.execute("select id from frontier where depth = 0").fetchone()
        for start in range(0, SITES, 10_000):
            sites = [
                [target_of(f"http://blog-number-{n}.test:{port}/juttu/2026/{k}/a-post") for k in range(URLS_EACH)]
                for n in range(start, start + 10_000)
            ]
            urls = [(url.id, url.site, url.url, parent) for site in sites for url in site]
            firsts = [site[0] for site in sites]
            connection.executemany(
                "insert into frontier values (1, ?, ?, ?, 1, null, -40, 5, ?, 'ma a short title', 0, null)", urls
            )
            connection.executemany(
                "insert into sites (id, root, first_seen, inbound) values (?, ?, unixepoch(), 1)",
                [(url.site, url.root) for url in firsts],
            )
            connection.executemany(
                "insert into queues values (1, ?, 10, 1, 1, -50, -10, 0, null)", [(url.site,) for url in firsts]
            )
            connection.executemany("insert into links values (?, ?)", [(firsts[0].site, url.site) for url in firsts])
        connection.execute(f"update tallies set count = count + {SITES * URLS_EACH} where name = 'queued'")
        connection.execute(f"update tallies set count = count + {SITES} where name in ('sites', 'reached')")
    return urls[-1][2]


def ten_million():
    with bench(webs.sparse()) as run:
        run.ours(max_pages=2000)
        small = run.ours(max_pages=6000, is_fresh=False)
        run.ours(max_pages=2000)
        size = Path(run.db).stat().st_size
        last_url = fill(run.db, run.web.port)
        each = (Path(run.db).stat().st_size - size) / SITES / URLS_EACH
        say("disk", f"{each:.0f} bytes for each queued URL of {len(last_url)} characters")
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
