"""Databases of release 0.2.0 open whole, and their crawls go on."""

import json

import pytest

from squicrawl.model.urls import id_within, site_of
from squicrawl.search.results import search
from squicrawl.spiders.feeds import FeedsSpider
from squicrawl.spiders.hunt import HuntSpider
from squicrawl.spiders.links import LinksSpider
from squicrawl.store import connect, exporting, open_database
from squicrawl.store.exporting import Selection
from squicrawl.store.reports import overview
from squicrawl.store.shared import blocks
from tests.store.released import recorded, restore
from tests.store.version1.web import atom
from tests.store.version2.web import CRAWLS, ROUTES

SPIDERS = {"links": LinksSpider, "feeds": FeedsSpider, "hunt": HuntSpider}


@pytest.fixture
def old(db, clock):
    clock.now += 3600
    return restore(2, db)


@pytest.fixture
def resume(old, simulate):
    """Run one of the stored crawls under the command that made it."""

    def resume(name, routes=ROUTES):
        spider, arguments = CRAWLS[name]
        return simulate(routes, db=old, spider=SPIDERS[spider], crawl=name, text="1", **arguments)

    return resume


def in_order(records):
    return sorted(records, key=json.dumps)


def exports_like(before, database, crawl=None):
    """Today's exports, without the fields that have been added since."""
    exports = {}
    for name, old_records in before.items():
        records = exporting.records(database, name, Selection(crawl=crawl))
        if old_records:
            records = ({field: record[field] for field in old_records[0]} for record in records)
        exports[name] = in_order(records)
    return exports


def test_its_exports_are_as_before(old):
    before = recorded(old)["exports"]
    with open_database(old) as database:
        for name, records in exports_like(before, database).items():
            assert records == in_order(before[name]), name


def test_each_crawl_has_its_exports_and_figures(old):
    with open_database(old) as database:
        for crawl, (crawl_name, before) in enumerate(recorded(old)["crawls"].items(), 1):
            for name, records in exports_like(before["exports"], database, crawl).items():
                assert records == in_order(before["exports"][name]), (crawl_name, name)
            figures = overview.figures(database, crawl)
            assert {name: figures[name] for name in before["figures"]} == before["figures"], crawl_name


def test_its_view_hits_blocks_and_search_results_are_as_before(old):
    before = recorded(old)
    with open_database(old) as database:
        view = database.query("select url, root, indexed, queued, reason, depth, crawl from urls")
        assert set(view) == set(map(tuple, before["view"]))
        hits = database.query("select url, keyword, count, summary from hits")
        assert set(hits) == set(map(tuple, before["hits"]))
        assert blocks.names(database) == before["blocks"]
        assert {word: search(database, word).total for word in before["matches"]} == before["matches"]


def test_a_killed_crawl_fetches_just_what_it_had_queued(old, resume):
    urls = recorded(old)["crawls"]["stopped"]["exports"]["urls"]
    run = resume("stopped")
    assert sorted(run.pages()) == sorted(url["url"] for url in urls if url["queued"])
    assert run.figures()["indexed"] == len(urls)


def test_a_finished_crawl_asks_again_with_its_validators_and_follows_its_stored_links(old, resume):
    before = recorded(old)["crawls"]["open"]["figures"]
    run = resume("open")
    assert {item["status"] for item in run.items if item["indexed"]} == {304}
    assert run.figures()["indexed"] == before["indexed"]
    assert not [url for url in run.pages() if "spam.test" in url or "/private/" in url]


def test_a_feed_yields_only_its_new_entry(resume):
    run = resume("planet", ROUTES | {"blog.test/feed": atom([7, 4, 3], '<link rel="next" href="/feed?page=2"/>')})
    assert [item["title"] for item in run.items if "feed" in item] == ["Post 7"]
    assert "http://left.test/feed" not in run.pages()


def test_stored_entries_get_their_html_when_their_feed_is_next_read_and_are_no_news(old, resume):
    run = resume("planet")
    contents = {entry["title"]: entry["content"] for entry in run.table("entries")}
    assert contents["Post 4"]
    assert [item for item in run.items if "feed" in item] == []


def test_a_sitemap_is_asked_again_and_its_unchanged_pages_are_not(resume):
    assert resume("maps").pages() == ["http://mapped.test/index.xml", "http://mapped.test/map.xml"]


def test_a_further_pass_of_every_crawl_loses_nothing_and_begins_no_new_crawl(old, resume, simulate):
    before = recorded(old)
    runs = [resume(name) for name in CRAWLS]
    assert [run.crawl_id for run in runs] == [1, 2, 3, 4, 5, 6]
    assert [error for run in runs for error in run.errors] == []
    with open_database(old) as database:
        assert database.value("select count(*) from hits") == len(before["hits"])
        for name, key in (("text", "url"), ("entries", "url"), ("sites", "root")):
            kept = {record[key] for record in exporting.records(database, name)}
            assert kept >= {record[key] for record in before["exports"][name]}, name
        edges = {(link["source"], link["target"]) for link in exporting.records(database, "links")}
        of_pages = before["crawls"]["open"]["exports"]["links"]
        assert edges >= {(link["source"], link["target"]) for link in of_pages}
    assert simulate(ROUTES, db=old, seed="http://far.test/landing").crawl_id == 7


def test_a_text_outlasts_a_later_twin_that_was_read_with_text_off(old):
    twin = "http://www.b.test/"
    with connect(old, "edit") as database:
        later = (id_within(site_of(twin), twin), site_of(twin), twin, True, 0, "2099-01-01T00:00:00Z")
        database.put("pages", "id, site, url, indexed, depth, fetched_at", [later])
    with open_database(old) as database:
        assert "http://b.test/" in {record["url"] for record in exporting.records(database, "text")}
