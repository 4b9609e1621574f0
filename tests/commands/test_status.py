"""`status`, `crawls`, and the summary of a run."""

import logging
from contextlib import contextmanager

import pytest

from squicrawl.model.plan import DAY
from squicrawl.model.runs import RunState
from squicrawl.spiders.feeds import FeedsSpider
from squicrawl.store import open_database
from squicrawl.store.crawl import runs
from tests.cli import only_on
from tests.commands.webs import BLOGS
from tests.loopback import Reply, page

WEB = {"a.test/": page("/x", "http://b.test/"), "a.test/x": page(), "b.test/": page()}
KEYS_OF_0_1_0 = """database crawl running sites sites_found pages indexed queued errors flawed skipped sites_per_hour
    pages_per_second waiting feeds blocked runs"""


def failed_start(run, spider, state=RunState.FAILED):
    with open_database(run.db, "crawl") as database:
        runs.record_failed_start(database, spider, "job7", state, "depth must be a number")


@contextmanager
def running(run, crawl, rate):
    with open_database(run.db, "crawl") as database:
        database.register_run(key := runs.begin(database, "links", None, crawl))
        runs.heartbeat(database, key, database.now(), rate)
        yield


def test_crawls_are_listed_by_name(run):
    run.crawl(WEB, seed="http://a.test/ http://b.test/")
    run.crawl(WEB, crawl="front", max_pages=1)
    front, unnamed = run.json("crawls", "--json")
    assert front["name"] == "front"
    assert front["pages"] == 1
    assert front["queued"] == 2
    assert front["last_run"]["outcome"] == "stopped"
    assert unnamed["spider"] == "links"
    assert unnamed["seeds"] == ["http://a.test/", "http://b.test/"]
    assert unnamed["sites"] == 2
    assert [line.split()[0] for line in run("crawls").out.splitlines()] == ["Name", "front", unnamed["name"]]
    latest, other = run.status(), run.status("--crawl", unnamed["name"])
    assert latest["pages"] == 1
    assert len(latest["runs"]) == 2
    assert other["pages"] == 3
    assert len(other["runs"]) == 1
    assert set(KEYS_OF_0_1_0.split()) < set(latest)
    assert "Runs of all crawls" in run("status").out


@pytest.mark.parametrize("command", ["crawls", "crawls --json", "status", "status --json"])
def test_a_login_or_a_key_in_a_seed_is_not_shown(run, command):
    run.crawl(WEB, seed="http://ann:hunter2@a.test/?token=hunter3")
    shown = run(*command.split(), code=int(command.startswith("status"))).out  # the seed fails, which names it too
    assert "http://a.test/?token=…" in shown
    assert "hunter" not in shown


def test_the_rate_is_the_recent_one_of_a_run_that_is_going(run, clock):
    crawl = run.crawl(WEB).crawl_id
    assert run.status()["pages_per_second"] == 0
    assert "a second" not in run("status").out
    with running(run, crawl, rate=9.0):
        assert "lately 9.0 a second" in run("status").out
        clock.now += 12
        assert run.status()["running"] is True
        assert run.status()["pages_per_second"] == 0
    clock.now += 60
    assert "Run 2 of links-1 crashed" in run("status", code=1).out


def test_a_run_that_never_began(run, clock):
    failed_start(run, "links", RunState.REFUSED)
    assert "No crawl has begun" in run("status").out
    failed_start(run, "feeds")
    assert "feeds failed before it began: depth must be" in run("status", code=1).out
    run.crawl(WEB)
    failed_start(run, "feeds", RunState.REFUSED)
    assert [failure["job"] for failure in run.status(code=1)["failures"]] == ["job7"]
    assert not run.status("--crawl", "links-1")["failures"]
    clock.now += 8 * DAY
    assert not run.status()["failures"]
    failed_start(run, "links")
    run.status(code=1)
    run.crawl(WEB)
    assert not run.status()["failures"]


def test_only_the_same_crawl_makes_a_failure_good(run, clock):
    run.crawl(WEB, seed="http://mistyped.test/")
    run.status(code=1)
    run.crawl(WEB, kill_after=3, crawl="killed")
    clock.now += 60
    run.crawl(WEB, seed="http://b.test/")
    assert [failure["crawl_name"] for failure in run.status(code=1)["failures"]] == ["killed"]
    run.status("--crawl", "links-3")
    run.crawl(WEB, crawl="killed")
    assert not run.status()["failures"]


def test_a_week_of_failure_is_told_once_whichever_crawl_ran_last(run, clock):
    feeds = {"seed": "http://a.test/one.xml http://a.test/two.xml", "spider": FeedsSpider}
    run.crawl(BLOGS, **feeds)
    told = []
    for _ in range(10):
        clock.now += DAY
        run.crawl(BLOGS | {"a.test/two.xml": Reply(status=404)}, **feeds)
        run.crawl(WEB, seed="http://b.test/")
        told += [line for line in run("status").out.splitlines() if "Failing for a week:" in line]
    assert len(told) == 1
    assert "two.xml" in told[0]
    (feed,) = run.status()["feeds"]
    assert feed["url"] == "http://a.test/two.xml"
    assert feed["kind"] == "failing"
    assert "404" in feed["trouble"]


@only_on("sqlite")
def test_the_summary_names_the_traps_that_were_left(run, caplog):
    hosts = [f"t{n}.test" for n in range(12)]
    traps = {host: page("/a/a/aa/aa/aa/aa/aa/aa/", *[f"/{'bb/' * 8}"] * (host == "t5.test")) for host in hosts}
    with caplog.at_level(logging.INFO, "squicrawl.extensions.progress"):
        run.crawl({f"{host}/": front for host, front in traps.items()}, seed=" ".join(f"http://{h}/" for h in hosts))
    left = [line for line in caplog.messages if line.startswith("Left ")]
    assert len(left) == 10
    assert left[0].startswith("Left 2 URLs on t5.test (trap: URL keeps growing), such as http://t5")
    assert "And 2 more traps" in caplog.text
