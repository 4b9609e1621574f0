"""What is stored of an item that the user's pipelines have changed."""

import datetime

import pytest
from scrapy.exceptions import DropItem

from squicrawl.api import Database
from squicrawl.items import EntryItem, PageItem
from squicrawl.spiders.feeds import FeedsSpider
from squicrawl.spiders.hunt import HuntSpider
from tests.engine.parts import HOME, WEB, mapping_output, own_items, piped, spider_with
from tests.loopback import Reply, page

ENTRY = f"<item><title>Otters</title><link>{HOME}a</link><pubDate>Mon, 02 Jan 2023 00:00:00 GMT</pubDate></item>"
FEED = {"start.test/": Reply(f"<rss><channel><title>Blog</title>{ENTRY}</channel></rss>", type="application/rss+xml")}


def setting(name, value, kind=PageItem):
    return piped(lambda item: item | {name: value} if isinstance(item, kind) else item)


def errors(caplog):
    return [record.getMessage() for record in caplog.records if record.levelname == "ERROR"]


def drop(item):
    raise DropItem("unwanted")


def test_a_pipeline_may_remove_change_and_add_fields(simulate):
    crawl = simulate(WEB, settings=piped(lambda item: {"url": item["url"], "title": item["title"] * 2, "stars": 3}))
    home = next(record for record in crawl.table("pages") if record["url"] == HOME)
    assert home["indexed"]
    assert home["title"] == "HomeHome"
    assert home["stars"] == 3


@pytest.mark.parametrize("settings", [piped(drop), {"ITEM_PIPELINES": {"squicrawl.pipelines.StorePipeline": None}}])
def test_a_page_whose_item_is_not_stored_is_done_but_not_indexed(simulate, db, settings):
    first = simulate(WEB, db=db, settings=settings, max_pages=2)
    second = simulate(WEB, db=db, settings=settings)
    assert first.pages() + second.pages() == [HOME, HOME + "a", HOME + "b"]
    assert {(url["indexed"], url["reason"]) for url in second.table("urls")} == {(False, "dropped by a pipeline")}


def test_a_run_that_keeps_only_its_own_items_succeeds(simulate):
    spider = spider_with(parse_start_url=lambda self, response: {"mine": 1})
    settings = piped(lambda item: drop(item) if isinstance(item, PageItem) else item)
    crawl = simulate(WEB, spider=spider, settings=settings, seed=f"{HOME} http://dead.test/")
    assert crawl.failure is None
    assert crawl.items == [{"mine": 1}]


def test_a_page_that_a_pipeline_calls_not_indexed_is_so_everywhere(simulate, db):
    crawl = simulate(WEB, db=db, text="1", settings=setting("indexed", False))
    assert [record["indexed"] for record in crawl.table("pages")] == [False] * 3
    assert [record["indexed"] for record in crawl.table("urls")] == [False] * 3
    assert crawl.figures()["indexed"] == 0
    assert crawl.table("text") == []


def test_a_page_that_failed_cannot_be_called_indexed(simulate, caplog):
    crawl = simulate({"start.test/": page("/missing")}, settings=setting("indexed", True))
    assert sorted(record["indexed"] for record in crawl.table("pages")) == [False, True]
    assert "'indexed' of http://start.test/missing" in errors(caplog)[0]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("keywords", "otter"),
        ("keywords", {"otter": "many"}),
        ("summary", ["a"]),
        ("title", 3),
        ("status", 2**70),
        ("depth", None),
        ("fetched_at", "soon"),
        ("indexed", "no"),
        ("score", float("nan")),
    ],
)
def test_a_value_that_cannot_be_stored_costs_that_field_alone(simulate, caplog, name, value):
    routes = {"start.test/": page(text="An otter", title="Home")}
    crawl = simulate(routes, spider=HuntSpider, keywords="otter", settings=setting(name, value))
    assert crawl.pages() == [HOME]
    assert [record["title"] for record in crawl.table("pages")] == ["Home"]
    assert crawl.query("select count from hits") == [(1,)]
    assert [f"The field {name!r} of {HOME}" in line for line in errors(caplog)] == [True]


def test_a_value_that_is_spoilt_in_place_is_noticed(simulate, caplog):
    def spoil(item):
        item["keywords"]["otter"] = object()
        return item

    crawl = simulate({"start.test/": page(text="An otter")}, spider=HuntSpider, keywords="otter", settings=piped(spoil))
    assert crawl.query("select count from hits") == [(1,)]
    assert "'keywords'" in errors(caplog)[0]


@pytest.mark.parametrize(
    ("value", "stored"),
    [
        ("1 Jan 2027", "2027-01-01T00:00:00Z"),
        (datetime.date(2027, 1, 1), "2027-01-01T00:00:00Z"),
        ("last week", "2023-01-02T00:00:00Z"),
    ],
)
def test_an_entrys_date_is_mended_or_left_as_it_was(simulate, value, stored):
    crawl = simulate(FEED, spider=FeedsSpider, text="1", settings=setting("published", value, EntryItem))
    assert [entry["published"] for entry in crawl.table("entries")] == [stored]
    with Database(crawl.db) as database:
        assert [hit["title"] for hit in database.search("otters")] == ["Otters"]


def test_a_pipeline_that_returns_nothing_is_reported(simulate, caplog):
    simulate(WEB, settings=piped(lambda item: None), depth=0)
    assert errors(caplog) == [f"A pipeline returned None in place of the item of {HOME}"]


def test_an_item_that_a_spider_middleware_has_copied_is_stored(simulate):
    settings = mapping_output(lambda output: dict(output, stars=3) if isinstance(output, dict) else output)
    crawl = simulate({"start.test/": page("http://dead.test/")}, settings=settings)
    assert [record["stars"] for record in crawl.table("pages")] == [3, 3]


def test_an_own_item_with_the_pages_url_is_not_taken_for_ours(simulate):
    spider = spider_with(parse_start_url=lambda self, response: {"url": response.url, "title": "Mine"})
    settings = mapping_output(lambda output: None if isinstance(output, PageItem) else output)
    crawl = simulate(WEB, spider=spider, settings=settings, depth=0)
    assert own_items(crawl) == [{"url": HOME, "title": "Mine"}]
    assert "Mine" not in [record["title"] for record in crawl.table("pages")]


def test_a_feed_can_choose_items_by_their_class(simulate, tmp_path):
    path = tmp_path / "entries.jsonl"
    feeds = {str(path): {"format": "jsonl", "item_classes": ["squicrawl.items.EntryItem"], "fields": ["title"]}}
    simulate(FEED, spider=FeedsSpider, settings={"FEEDS": feeds} | piped(lambda item: item.copy()))
    assert path.read_text() == '{"title": "Otters"}\n'
