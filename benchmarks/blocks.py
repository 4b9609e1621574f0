"""What 100,000 blocks cost: to set, and in a crawl that meets none of them."""

import shutil

from benchmarks import webs
from benchmarks.harness import QUIET, bench, say

BLOCKS = 100_000
TARGETS = {"sites": "spam{}.test", "folders of a site that is crawled": "s1.test/~user{}/"}


def blocks():
    with bench(webs.dense(1000, 25)) as run:
        stores = {"no blocks": None}
        for kind, target in TARGETS.items():
            (run.folder / "list.txt").write_text("\n".join(map(target.format, range(BLOCKS))))
            stores[kind] = run.folder / f"blocked{len(stores)}.db"
            run.use(stores[kind])
            cost = run.measure(lambda: run.launch("block", "--file", "list.txt", **QUIET))
            say(f"blocking {BLOCKS:,} {kind}", f"{cost.cpu:.1f} cpu-s")
        rounds = [{kind: _crawl(run, store).cpu for kind, store in stores.items()} for _ in range(3)]
        medians = {kind: sorted(costs[kind] for costs in rounds)[1] for kind in stores}
        for kind, cpu in medians.items():
            say(f"25,000 pages, {kind}", f"{cpu:.1f} cpu-s, {cpu / medians['no blocks'] - 1:+.1%}")


def _crawl(run, store):
    if store:
        run.use(shutil.copy(store, run.folder / f"copy{len(run.processes)}.db"))
    return run.ours(is_fresh=not store, text=0)
