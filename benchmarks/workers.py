"""Workers on PostgreSQL."""

import time
from statistics import mean, median

import psutil
import psycopg

from benchmarks import webs
from benchmarks.harness import QUIET, bench, say
from tests.postgres import Postgres


def _cpu_of(server):
    """Backends that have ended are counted with the process that started them."""
    main = psutil.Process(int((server.folder / "data/postmaster.pid").read_text().split()[0]))
    return sum(main.cpu_times()[:4]) + sum(sum(child.cpu_times()[:2]) for child in main.children())


def workers():
    server = Postgres()
    try:
        for name, routes, options in (
            ("dense, text=0", webs.dense(200, 25), {"text": 0}),
            ("dense", webs.dense(200, 25), {}),
            ("sparse, default delay", webs.sparse(), {"max_pages": 4000, "delay": None}),
        ):
            share, load = map(median, zip(*(_beside_sqlite(server, routes, options) for _ in range(3)), strict=True))
            say(f"one worker, {name}", f"{share:.0%} of SQLite's pages/cpu-s; {load:.2f} ms of server CPU a page")
            say("  the frontier's lock", f"held {_share_locked(server, routes, options):.0%} of the time")
        one, four = (_rate_of(count, server) for count in (1, 4))
        say("four workers, 4 requests each, 200 ms", f"{four / one:.2f}x one")
    finally:
        server.close()


def _beside_sqlite(server, routes, options):
    with bench(routes) as run:
        sqlite = run.ours(**options)
        run.use(server.new_database())
        before = _cpu_of(server)
        postgres = run.ours(is_fresh=False, **options)
    return postgres.pages_per_cpu / sqlite.pages_per_cpu, 1000 * (_cpu_of(server) - before) / postgres.pages


def _share_locked(server, routes, options):
    """Workers take turns at this lock, so its share of one worker's time bounds their number."""
    sql = "select count(*) > 0 from pg_locks where locktype = 'advisory' and objsubid = 1"
    with bench(routes) as run, psycopg.connect(server.url("postgres"), autocommit=True) as connection:
        run.use(server.new_database())
        worker, samples = run.start(seed=run.seed, options=QUIET, **options), []
        while worker.poll() is None:
            samples += connection.execute(sql).fetchone() if run.web.hits else ()
            time.sleep(0.01)
    return mean(samples)


def _rate_of(count, server):
    with bench(webs.dense(100, 12, wait=0.2, paragraphs=4)) as run:
        run.use(server.new_database())
        for worker in [
            run.start(seed=run.seed, settings={"CONCURRENT_REQUESTS": 4}, options=QUIET) for _ in range(count)
        ]:
            worker.wait()
        hits = run.web.hits
        return len(hits) / (hits[-1].time - hits[0].time)
