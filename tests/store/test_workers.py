"""Several workers on one PostgreSQL."""

import json
import shutil
import signal
import time
from collections import Counter

import psycopg
import pytest

from squicrawl.frontier.clock import SharedClock
from squicrawl.store import open_database
from tests.cli import only_on, until
from tests.commands.test_crawl import tree
from tests.conftest import require
from tests.loopback import page
from tests.postgres import PASSWORD, Postgres, free_port, pooler

pytestmark = only_on("postgres")


@pytest.mark.parametrize("mishap", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "frozen"])
def test_three_workers_and_one_is_lost_midway(cli, web, mishap):
    web.routes = tree(24, 30)
    workers = [cli.start(seed="http://s0.test/", delay=0.25) for _ in range(3)]
    until(lambda: len(web.hits) > 200)
    assert json.loads(cli.finish(cli.launch("status", "--json")).out)["pages_per_second"] > 0
    workers[0].send_signal(mishap)
    outcomes = [cli.finish(worker) for worker in workers[1:]]
    assert min(web.shortest_gap(f"s{n}.test".__eq__) for n in range(24)) >= 0.25
    requests = len(web.hits)
    if mishap == signal.SIGSTOP:
        workers[0].send_signal(signal.SIGCONT)
        assert "cut off" in cli.finish(workers[0]).log
        # A request that libcurl held unsent when the worker froze still goes out, but none follows it.
        sites_asked_late = [hit.host for hit in web.hits[requests:]]
        assert len(sites_asked_late) == len(set(sites_asked_late))
    assert [outcome.code for outcome in outcomes] == [0, 0]
    assert min(len(outcome.items) for outcome in outcomes) > 150
    assert len({record["url"] for record in cli.table("pages")}) == len(cli.table("pages")) == 720
    assert sum(count > 1 for count in Counter(web.pages()).values()) < 72


def test_limits_hold_across_different_crawls(cli, web):
    web.routes = lambda hit: page(*(f"/{hit.path[1:2]}{n}" for n in range(3)), title=hit.url)
    hosts = ["a.test", *(f"shared{n}.test" for n in range(4))]
    seeds = [
        " ".join(f"http://{host}/{name}" for host in (hosts[0], *own))
        for name, own in (("x", hosts[1:3]), ("y", hosts[3:]))
    ]
    assert [len(cli.finish(worker).items) for worker in [cli.start(seed=seed, delay=0.6) for seed in seeds]] == [12, 12]
    assert web.shortest_gap("a.test".__eq__) >= 0.6
    times = [hit.time for hit in web.hits if "shared" in hit.host]
    assert min(later - earlier for earlier, later in zip(times, times[3:], strict=False)) > 0.1


def test_workers_ride_out_a_restart_of_the_server(cli, web):
    server = Postgres()
    try:
        web.routes = tree(8, 40)
        cli.db = server.new_database()
        cli.env["SQUICRAWL_DB"] = cli.db
        workers = [cli.start(seed="http://s0.test/", delay=0.1) for _ in range(2)]
        until(lambda: len(web.hits) > 100)
        server.control("restart")
        outcomes = [cli.finish(worker) for worker in workers]
        assert [outcome.code for outcome in outcomes] == [0, 0]
        assert len(cli.table("pages")) == 320
        assert any("database is back" in outcome.log for outcome in outcomes)
        assert not any(PASSWORD in outcome.log for outcome in outcomes)
    finally:
        server.close()


def test_a_sqlite_crawl_is_copied_and_resumes(cli, web):
    web.routes = tree(4, 10)
    cli.crawl(seed="http://s0.test/", max_pages=15, settings={"SQUICRAWL_DB": "old.db"})
    assert PASSWORD not in cli.run("copy", cli.db, "-s", "SQUICRAWL_DB=old.db").out
    assert "holds a crawl already" in cli.run("copy", cli.db, "-s", "SQUICRAWL_DB=old.db", code=1).log
    assert cli.search("site:s0.test")
    assert len(cli.crawl().items) == 25
    assert len(web.pages()) == len(cli.table("pages")) == json.loads(cli.run("status", "--json").out)["pages"] == 40


@pytest.mark.parametrize(
    "form", ["me:{0}@127.0.0.1:{1}/x", "127.0.0.1:{1}/x?password={0}", "me:{0}%zz@127.0.0.1:{1}/x"]
)
def test_the_password_is_in_no_error(cli, form):
    url = "postgresql://" + form.format(PASSWORD, free_port())
    log = cli.crawl(seed="http://a.test/", settings={"SQUICRAWL_DB": url}, code=1).log
    assert "cannot use the database" in log
    assert PASSWORD not in log


def test_the_password_is_in_no_log_or_report(cli, web):
    web.routes = tree(1, 1)
    log = cli.crawl(seed="http://s0.test/", settings={"SQUICRAWL_DB": cli.db, "LOG_LEVEL": "DEBUG"}).log
    cli.run("report")
    assert PASSWORD not in log + cli.run("status", "--json").out + (cli.folder / "report.html").read_text()


def test_a_newer_format_is_refused(cli, web):
    web.routes = tree(1, 1)
    cli.crawl(seed="http://s0.test/")
    with psycopg.connect(cli.db) as connection:
        connection.execute("update squicrawl_format set version = version + 1")
    assert "newer squicrawl" in cli.crawl(code=1).log


def test_it_works_behind_a_pooler_in_transaction_mode(cli, web, postgres_server):
    with pooler(postgres_server, require(shutil.which("pgbouncer", path="/usr/sbin:/usr/bin"), "PgBouncer")) as port:
        web.routes = tree(4, 20)
        cli.db = cli.env["SQUICRAWL_DB"] = cli.db.replace(f":{postgres_server.port}/", f":{port}/")
        outcomes = [cli.finish(worker) for worker in [cli.start(seed="http://s0.test/", delay=0.05) for _ in range(2)]]
        assert [outcome.code for outcome in outcomes] == [0, 0]
        assert len(cli.table("pages")) == 80
        with psycopg.connect(cli.db) as connection:
            assert connection.execute("show enable_seqscan").fetchone() == ("on",)


def test_a_wait_is_never_read_too_early_however_slow_the_server_is(db, monkeypatch):
    with open_database(db, "crawl") as database:
        ask = database.now
        monkeypatch.setattr(database, "now", lambda: (time.sleep(0.05), ask(), time.sleep(0.05))[1])
        writer = SharedClock(database)
        reader = SharedClock(database)
        moment = time.monotonic()
    assert reader.to_steady(writer.to_shared(moment)) >= moment + 0.09
