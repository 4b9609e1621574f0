"""Workers on PostgreSQL, with a server of the benchmark's own."""

import time
from contextlib import closing
from functools import partial
from statistics import mean, median

import psutil
import psycopg

from benchmarks import webs
from benchmarks.costs import in_turns, middle
from benchmarks.harness import QUIET, open_bench, report
from benchmarks.speed import request_rate
from tests.postgres import Postgres

_IS_FRONTIER_LOCKED = "select count(*) > 0 from pg_locks where locktype = 'advisory' and objsubid = 1"


def workers():
    with closing(Postgres()) as server:
        _one_worker(server, "a finite web, no delay", webs.dense(sites=200, pages_each=25))
        _one_worker(server, "an open crawl, default delay", webs.sparse(), max_pages=4000, delay=None)
        gain = _request_rate_of(4, server) / _request_rate_of(1, server)
        report("four workers, 4 requests each, 200 ms", f"{gain:.2f}x one")


def _one_worker(server, name, routes, **arguments):
    server_ms_per_page = []

    def crawl_on_postgres():
        bench.use_database(server.new_database())
        before = _cpu_seconds_of(server)
        cost = bench.resumed_crawl(**arguments)
        server_ms_per_page.append(1000 * (_cpu_seconds_of(server) - before) / cost.pages)
        return cost

    with open_bench(routes) as bench:
        results = in_turns({"sqlite": partial(bench.new_crawl, **arguments), "postgres": crawl_on_postgres})
        share_locked = _share_locked(server, bench, arguments)
    speeds = {store: middle(costs, "pages_per_cpu_second") for store, costs in results.items()}
    report(
        f"one worker, {name}",
        f"{speeds['postgres'] / speeds['sqlite']:.0%} of SQLite's pages a CPU second",
        f"{median(server_ms_per_page):.2f} ms of server CPU a page",
        f"the lock is held {share_locked:.0%} of the time",
    )


def _cpu_seconds_of(server):
    """Backends that have ended are counted with the process that started them."""
    pid = int((server.folder / "data/postmaster.pid").read_text().split()[0])
    postmaster = psutil.Process(pid)
    all_times = [process.cpu_times() for process in (postmaster, *postmaster.children())]
    return sum(times.user + times.system + times.children_user + times.children_system for times in all_times)


def _share_locked(server, bench, arguments):
    """Workers take turns at the frontier's lock, so its share of one worker's time bounds their number."""
    bench.use_database(server.new_database())
    bench.web.hits.clear()
    samples = []
    with psycopg.connect(server.url("postgres"), autocommit=True) as connection:
        worker = bench.start(seed=bench.seed, options=QUIET, **arguments)
        while worker.poll() is None:
            if bench.web.hits:  # the start-up is over
                (is_locked,) = connection.execute(_IS_FRONTIER_LOCKED).fetchone()
                samples.append(is_locked)
            time.sleep(0.01)
    return mean(samples)


def _request_rate_of(worker_count, server):
    with open_bench(webs.dense(sites=50, pages_each=12, wait=0.2, paragraphs=4)) as bench:
        bench.use_database(server.new_database())
        settings = {"CONCURRENT_REQUESTS": 4}
        started = [bench.start(seed=bench.seed, settings=settings, options=QUIET) for _ in range(worker_count)]
        for worker in started:
            worker.wait()
    return request_rate(bench.web.hits)
