"""Kills at random moments."""

import random
import time
from collections import Counter

from benchmarks import webs
from benchmarks.harness import QUIET, bench, say
from squicrawl.store import open_database

KILLS = 100


def kills():
    rng = random.Random(1)
    with bench(webs.dense(20, 1500, wait=0.05, paragraphs=2)) as run:
        at_risk = set()
        for _ in range(KILLS):
            process = run.start(seed=run.seed, options=QUIET)
            time.sleep(rng.uniform(0.2, 1.8))
            assert process.poll() is None, f"the crawl ended by itself, with status {process.returncode}"
            process.kill()
            process.wait()
            at_risk |= {hit.url for hit in run.web.hits if hit.time > time.monotonic() - 1}
        run.ours(is_fresh=False)
        repeated = {url for url, count in Counter(run.web.pages()).items() if count > 1}
        stored = [record["url"] for record in run.table("pages")]
        lost = Counter(reason for reason in run.reasons().values() if reason)
        with open_database(run.db) as database:
            assert database.value("pragma integrity_check") == "ok"
    say(f"{KILLS} kills", f"{len(set(stored)):,} of 30,001 pages, {len(stored) - len(set(stored))} stored twice")
    say("repeated requests", f"{len(repeated):,}, of which {len(repeated - at_risk)} were over a second before a kill")
    assert not lost, lost
