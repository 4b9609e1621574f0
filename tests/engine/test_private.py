"""What Scrapy's engine and scraper promise still holds where our own code takes their place."""

import asyncio
import logging

import pytest
from scrapy import signals
from scrapy.logformatter import LogFormatter

from squicrawl.spiders.links import LinksSpider
from tests.engine.parts import HOME, WEB, mapping_output, own_items, piped, spider_with
from tests.graph import Simulation, _Loop
from tests.loopback import page

# With a middleware of the user's, a response goes through Scrapy's scraper.
both_ways = pytest.mark.parametrize("settings", [{}, mapping_output(lambda output: output)], ids=["short", "scrapy"])


@both_ways
def test_the_signals_of_a_page_come_in_scrapys_order(settings, clock, tmp_path):
    crawl = Simulation({"start.test/": page()}, clock, str(tmp_path / "db"), settings=settings, seed=HOME)
    expected = [signals.response_received, signals.item_scraped, signals.spider_idle, signals.spider_closed]
    heard = []
    for each in expected:
        crawl.crawler.signals.connect(lambda signal: heard.append(signal), each, weak=False)
    crawl.run()
    assert heard == expected


@both_ways
def test_a_links_request_names_its_parent(settings, clock, tmp_path):
    crawl = Simulation(WEB, clock, str(tmp_path / "db"), settings=settings, seed=HOME)
    ids = {}
    parents = {}

    def note_id(request):
        ids[request.url] = request.id

    def note_parent(request):
        parents[request.url] = request.parent_id

    crawl.crawler.signals.connect(note_id, signals.response_received)
    crawl.crawler.signals.connect(note_parent, signals.request_scheduled)
    crawl.run()
    assert parents[HOME + "a"] == ids[HOME]


@both_ways
def test_a_fault_in_the_spider_is_signalled_and_counted(settings, simulate, monkeypatch):
    monkeypatch.setattr(LinksSpider, "_examine", lambda self, page: 1 / 0)
    crawl = simulate(WEB, settings=settings)
    assert [type(error) for error in crawl.errors] == [ZeroDivisionError]
    assert crawl.crawler.stats.get_value("spider_exceptions/ZeroDivisionError") == 1


def test_the_items_of_one_page_wait_in_a_users_pipeline_together(simulate, clock):
    arrivals = []

    async def process_item(item):
        arrivals.append(clock.now)
        await asyncio.sleep(1)
        return item

    spider = spider_with(parse_start_url=lambda self, response: [{"number": 1}, {"number": 2}])
    crawl = simulate({"start.test/": page()}, spider=spider, settings=piped(process_item))
    assert len(own_items(crawl)) == 2
    assert max(arrivals) - min(arrivals) < 1


def test_each_response_is_logged_at_the_debug_level(simulate, caplog):
    with caplog.at_level(logging.DEBUG, "scrapy.core.engine"):
        simulate(WEB)
    assert f"Crawled (200) <GET {HOME}a>" in caplog.text


def test_a_users_log_formatter_may_raise_that_level(simulate, caplog):
    class Loud(LogFormatter):
        def crawled(self, request, response, spider):
            return super().crawled(request, response, spider) | {"level": logging.WARNING}

    with caplog.at_level(logging.WARNING, "scrapy.core.engine"):
        simulate(WEB, settings={"LOG_FORMATTER": Loud})
    assert f"Crawled (200) <GET {HOME}a>" in caplog.text


@both_ways
def test_a_log_formatter_that_raises_for_an_item_loses_no_links(settings, simulate, caplog):
    class ForOwnItems(LogFormatter):
        def scraped(self, item, response, spider):
            return {"level": logging.INFO, "msg": item["price"], "args": {}}

    crawl = simulate(WEB, settings=settings | {"LOG_FORMATTER": ForOwnItems})
    assert crawl.pages() == [HOME, HOME + "a", HOME + "b"]
    assert "KeyError: 'price'" in caplog.text


def test_a_callback_that_awaits_something_cancelled_fails_like_any_other(clock, tmp_path):
    async def parse_start_url(self, response):
        helper = asyncio.create_task(asyncio.sleep(1))
        helper.cancel()
        await helper

    spider = spider_with(parse_start_url=parse_start_url)
    crawl = Simulation(WEB, clock, str(tmp_path / "db"), spider=spider, seed=HOME)
    with asyncio.Runner(loop_factory=lambda: _Loop(clock)) as runner:
        runner.run(asyncio.wait_for(crawl.crawl(), timeout=60))
    assert crawl.reasons() == {HOME: "the callback failed", HOME + "a": None, HOME + "b": None}
