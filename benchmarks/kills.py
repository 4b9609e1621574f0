"""A crawl that is killed at random moments, and resumed each time."""

import random
import time
from collections import Counter

from benchmarks import webs
from benchmarks.harness import QUIET, open_bench, report
from squicrawl.store import open_database

KILLS = 100
SITES = 20
PAGES_EACH = 1500


def kills():
    rng = random.Random(1)
    with open_bench(webs.dense(SITES, PAGES_EACH, wait=0.05, paragraphs=2)) as bench:
        just_before_a_kill = set()
        for _ in range(KILLS):
            _crawl_and_kill(bench, seconds=rng.uniform(0.2, 1.8))
            a_second_ago = time.monotonic() - 1
            just_before_a_kill |= {hit.url for hit in bench.web.hits if hit.time > a_second_ago}
        bench.resumed_crawl()
        repeated = {url for url, count in Counter(bench.web.pages()).items() if count > 1}
        stored = [record["url"] for record in bench.table("pages")]
        failures = Counter(reason for reason in bench.reasons().values() if reason)
        with open_database(bench.db) as database:
            assert database.value("pragma integrity_check") == "ok"
    distinct = len(set(stored))
    report(
        f"{KILLS} kills",
        f"{distinct:,} of {SITES * PAGES_EACH + 1:,} pages",
        f"{len(stored) - distinct} stored twice",
    )
    report(
        "repeated requests",
        f"{len(repeated):,}, of which {len(repeated - just_before_a_kill)} were over a second before a kill",
    )
    assert not failures, failures


def _crawl_and_kill(bench, seconds):
    process = bench.start(seed=bench.seed, options=QUIET)
    time.sleep(seconds)
    assert process.poll() is None, f"the crawl ended by itself, with status {process.returncode}"
    process.kill()
    process.wait()
