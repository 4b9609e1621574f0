"""What 100,000 blocks cost: to set, and in a crawl that meets none of them."""

import shutil
from functools import partial

from benchmarks import webs
from benchmarks.costs import in_turns, middle
from benchmarks.harness import open_bench, report

BLOCKS = 100_000
TARGETS = {"sites": "spam{}.test", "folders of a site that is crawled": "s1.test/~user{}/"}


def blocks():
    with open_bench(webs.dense(sites=400, pages_each=25)) as bench:
        runners = {"no blocks": partial(bench.new_crawl, text=0)}
        for kind, target in TARGETS.items():
            database = bench.folder / f"blocked{len(runners)}.db"
            bench.use_database(database)
            (bench.folder / "list.txt").write_text("\n".join(map(target.format, range(BLOCKS))))
            cost = bench.command("block", "--file", "list.txt")
            report(f"blocking {BLOCKS:,} {kind}", f"{cost.cpu_seconds:.1f} CPU s")
            runners[kind] = partial(_crawl_in_a_copy, bench, database)
        results = in_turns(runners)
    without_blocks = middle(results["no blocks"], "cpu_seconds")
    for kind, costs in results.items():
        seconds = middle(costs, "cpu_seconds")
        report(f"{costs[0].pages:,} pages, {kind}", f"{seconds:.1f} CPU s, {seconds / without_blocks - 1:+.1%}")


def _crawl_in_a_copy(bench, database):
    bench.use_database(shutil.copy(database, bench.folder / f"copy{len(bench.processes)}.db"))
    return bench.resumed_crawl(text=0)
