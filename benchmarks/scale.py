"""A database of a million sites and ten million URLs, or of as many sites as BENCHMARK_SITES says."""

import json
import os
import random
import sqlite3
import subprocess
import time
from contextlib import closing
from pathlib import Path

from benchmarks import webs
from benchmarks.costs import Peak
from benchmarks.harness import open_bench, report
from benchmarks.interfaces import report_interfaces
from squicrawl.model.reasons import Reason
from squicrawl.model.records import Revisit, State, Tier
from squicrawl.model.sites import EdgeKind, Lane, QueueStatus, SiteState
from squicrawl.model.text import timestamp
from squicrawl.model.urls import id_within, site_id
from squicrawl.store import open_database
from squicrawl.store.crawl import tallies
from squicrawl.store.crawl.tallies import Tallies, Tally
from squicrawl.store.packing import pack_ids

SITES = int(os.environ.get("BENCHMARK_SITES", "1000000"))
POSTS_EACH = 10
PAGES_AT_FIRST = 2000
PAGES_AFTER_RESTART = 6000
_STORED_NUMBERS = {
    "queued": State.QUEUED,
    "indexed": State.INDEXED,
    "failed": State.FAILED,
    "usual_tier": Tier.USUAL,
    "usual_revisit": Revisit.USUAL,
    "alive": SiteState.ALIVE,
    "known_lane": Lane.KNOWN,
    "free": QueueStatus.FREE,
    "link": EdgeKind.LINK,
}


def scale():
    with open_bench(webs.sparse()) as bench:
        bench.new_crawl(max_pages=PAGES_AT_FIRST)
        small = bench.resumed_crawl(max_pages=PAGES_AFTER_RESTART)
        bench.new_crawl(max_pages=PAGES_AT_FIRST)
        add_blogs(bench.db, bench.web.port)
        report(f"{SITES:,} sites, {SITES * POSTS_EACH:,} URLs queued", f"{Path(bench.db).stat().st_size / 1e6:,.0f} MB")
        _report_restart(bench, small)
        report_interfaces(bench, url="http://blog-number-7.test/juttu/2026/3/a-post", site="blog-number-0.test")


def _report_restart(bench, small):
    """Resume the crawl while an export is open, and compare it with that of a `small` database."""
    export = bench.launch("export", "urls", stderr=subprocess.DEVNULL)  # no one reads its output, so it stalls
    log = Path(f"{bench.db}-wal")
    # The log is watched during the run, as the run empties it at its end.
    with Peak(lambda: log.stat().st_size if log.exists() else 0) as log_size:
        large = bench.resumed_crawl(max_pages=PAGES_AFTER_RESTART)
    assert export.poll() is None, "the export did not stay open"
    export.kill()
    report(
        "a restart",
        f"{large.seconds_to_first_request:.1f} s to the first request",
        f"{large.pages_per_cpu_second / small.pages_per_cpu_second:.0%} of a small database's speed",
        f"{large.peak_mb:.0f} MB",
    )
    report("the log, with a stalled export open", f"{log_size.value / 2**20:.0f} MB at most")


def add_blogs(path, port):
    """Run scale.sql, which is several times as quick as the store's own functions."""
    rng = random.Random(1)
    script = Path(__file__).with_suffix(".sql").read_text()
    values = {"sites": SITES, "posts_each": POSTS_EACH, "port": port, "now": int(time.time()), "timestamp": timestamp()}
    with closing(sqlite3.connect(path)) as connection:
        connection.create_function("site_id", 1, site_id)
        connection.create_function("id_within", 2, id_within)
        connection.create_function("words", 1, lambda count: webs.words(rng, count))
        connection.create_function("pack_ids", 1, lambda ids: pack_ids(json.loads(ids)))
        # The lowest numbers get most of the links.
        connection.create_function("popular_blog", 0, lambda: int(SITES ** rng.random()) - 1)
        connection.executescript(script.format(**values, **_STORED_NUMBERS))
    added = {
        (State.QUEUED, None): SITES * POSTS_EACH,
        (State.INDEXED, None): SITES,
        (State.FAILED, Reason.of(404)): SITES // 10,
        (Tally.SITES_FOUND, None): SITES,
        (Tally.SITES_REACHED, None): SITES,
    }
    with open_database(path, "edit") as database, database.transaction():
        tallies.add(database, 1, Tallies(added))
