import random

import pytest

from squicrawl.spiders.feeds import FeedsSpider
from squicrawl.store import open_database
from squicrawl.store.crawl import runs
from squicrawl.store.crawl.ownership import crawl_tables
from tests.cli import only_on
from tests.commands.webs import BLOGS
from tests.loopback import page, prose, redirect

TIMES = ("first_seen", "last_seen", "fetched_at")


def random_web(number):
    rng = random.Random(number)
    urls = [f"http://s{site}.test/{path}" for site in range(12) for path in ("", "x", "y")]
    routes = {url[7:]: page(*rng.sample(urls, 2), title=url, text=prose(url)) for url in urls}
    return routes | {"s3.test/x": redirect("http://s4.test/y")}


def exports(run, *words):
    tables = {name: run.json("export", name, *words) for name in ("pages", "urls", "sites", "links", "text")}
    ignored = dict.fromkeys(tables, TIMES) | {"sites": (*TIMES, "role", "depth", "notes")}  # which only --crawl gives
    return {
        name: sorted(str([cell for cell in record.items() if cell[0] not in ignored[name]]) for record in records)
        for name, records in tables.items()
    }


@pytest.mark.parametrize("number", range(2))
def test_what_is_left_is_what_the_other_crawl_had_alone(run, number):
    web = random_web(number)
    run.crawl(web, seed="http://s0.test/", crawl="kept", scope="site", text=1)
    alone = exports(run)
    assert exports(run, "--crawl", "kept") == alone
    run.crawl(web, seed="http://s1.test/ http://s2.test/ http://s3.test/x", crawl="dropped", deny="s0", text=1)
    assert exports(run) != alone
    assert {**exports(run, "--crawl", "kept"), "sites": None} == {**alone, "sites": None}
    run("drop", "dropped")
    assert exports(run) == alone
    run("drop", "kept")
    assert not any(exports(run).values())
    assert run("crawls", "--json").out == ""
    with open_database(run.db) as database:
        tables = [*crawl_tables(database), "outlinks", "robots"]
        assert {"frontier", "queues", "runs", "hits"} < set(tables)
        assert [table for table in tables if database.value(f"select count(*) from {table}")] == []


def test_a_page_that_two_crawls_hold_stays(run):
    web = {"a.test/": page("/own", text="otters"), "a.test/own": page(text="newts")}
    run.crawl(web, crawl="both", text=1)
    run.crawl(web, crawl="front", depth=0, text=1)
    assert "removed 1 page." in run("drop", "both").out
    assert [hit["url"] for hit in run.json("search", "otters OR newts", "--json")] == ["http://a.test/"]
    assert "choose from front" in run("drop", "both", code=2).log


def test_entries_go_with_their_last_crawl(run):
    run.crawl(BLOGS, seed="http://a.test/one.xml http://a.test/two.xml", spider=FeedsSpider, crawl="all", text=1)
    run.crawl(BLOGS, seed="http://a.test/one.xml", spider=FeedsSpider, crawl="one", text=1)
    run("drop", "all")
    assert run.column("entries", "url") == run.column("text", "url") == ["http://a.test/one"]
    assert run.column("feeds", "url") == ["http://a.test/one.xml"]


def test_a_running_crawl_is_refused(run):
    crawl = run.crawl({"a.test/": page()}).crawl_id
    with open_database(run.db, "crawl") as database:
        database.register_run(runs.begin(database, "links", None, crawl))
        assert "still running" in run("drop", "links-1", code=1).log
    assert run.column("pages", "url") == ["http://a.test/"]


@only_on("sqlite")
def test_the_space_is_given_back_and_the_words_are_gone(run, stored_bytes):
    run.crawl({"a.test/": page(text="otters")}, text=1)
    run("search", "otters")
    before = len(stored_bytes())
    big = {"b.test": lambda hit: page(*(f"/{n}" for n in range(60)), title="zzsecret", text=prose(hit.url, 2000))}
    run.crawl(big, seed="http://b.test/", crawl="big", text=1)
    assert run.json("search", "zzsecret", "--json")
    assert len(stored_bytes()) > 2 * before
    run("drop", "big")
    assert len(stored_bytes()) < 1.1 * before
    assert b"zsecret" not in stored_bytes()
