import sys

from squicrawl.policy.blocks import Block
from squicrawl.store import open_database
from squicrawl.store.crawl import run_log
from squicrawl.store.shared import blocks
from tests.cli import only_on
from tests.loopback import page, redirect
from tests.web.visitor import visitor

ROUTES = {"start.test": page(*(f"/{n}" for n in range(20)))}


def mark_every_run_as_going(db, monkeypatch):
    with open_database(db, "edit") as database:
        database.query("update runs set state = 0, rate = 9, seen_at = ?", database.now())
        monkeypatch.setattr(type(database), "is_alive", lambda *_: True)
        assert run_log.running(database)


def test_the_status_page_shows_a_crash_blocks_and_each_crawl(db, simulate, clock):
    simulate(ROUTES, db=db, crawl="cut-short", kill_after=5)
    simulate(ROUTES, db=db, crawl="whole")
    clock.now += 60
    with open_database(db, "edit") as database:
        database.put("blocks", "site, host, path, root", [(1, "", "", "shy.test")])
    get = visitor(db)
    latest = get("/status")
    assert latest.text("h1") == "whole not running"
    assert latest.figures()["Pages indexed"] == 21
    assert "cut-short crashed" in latest.text(".failure")
    assert latest.text("#blocked") == "shy.test"
    assert "a second" not in latest.text()
    assert "Recent runs (all crawls)" in latest.texts("h2")
    assert get(latest.hrefs(".crawls a")[1]).text("h1") == "cut-short not running"
    assert not get("/status?crawl=whole").find(".failure")
    assert get("/status?crawl=other").status == 404


@only_on("sqlite")
def test_the_page_stays_with_its_crawl_when_another_starts(db, simulate, monkeypatch):
    simulate(ROUTES, db=db, crawl="watched")
    get = visitor(db)
    reload_url = get("/status").find("[http-equiv=refresh]")[0].get("content").partition("url=")[2]
    simulate(ROUTES, db=db, crawl="later")
    assert get(reload_url).text("h1") == "watched not running"
    assert "later" in get(reload_url).text("#runs")
    mark_every_run_as_going(db, monkeypatch)
    assert get("/status").text("h1") == "watched running"


@only_on("sqlite")
def test_a_seed_that_has_moved_is_named(db, simulate):
    simulate({"start.test/": redirect("http://new.test/", 301), "new.test/": page()}, db=db)
    assert visitor(db)("/status").text("#moved") == "start.test to new.test"


def test_the_rate_of_a_stalled_crawl_is_nought(db, simulate, clock, monkeypatch):
    simulate({"start.test/": page()}, db=db)
    mark_every_run_as_going(db, monkeypatch)
    get = visitor(db)
    assert "lately 9.0 pages a second" in get("/status").text()
    clock.now += 60
    assert "lately 0.0 pages a second" in get("/status").text()


def test_a_database_with_no_crawl_says_so(db):
    open_database(db, "crawl").close()
    get = visitor(db)
    assert get("/status").text() == "No crawl has begun"
    assert "No crawl has met a site" in get("/sites").text()


@only_on("sqlite")
def test_a_hint_names_the_command_as_it_was_started(db, monkeypatch):
    with open_database(db, "crawl") as database:
        blocks.block(database, [Block(f"s{n}.test") for n in range(30)])
    monkeypatch.setattr(sys, "argv", ["/usr/bin/squicrawl", "serve"])
    assert visitor(db)("/status").text("#blocked code") == "squicrawl block"
