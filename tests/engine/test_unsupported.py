"""The settings and `meta` keys that are refused."""

import pytest
from scrapy import Request

from squicrawl.model.errors import BadArgument
from tests.engine.parts import HOME, WEB, asking, spider_with


@pytest.mark.parametrize(
    "settings",
    [
        {"AUTOTHROTTLE_ENABLED": "1"},
        {"RANDOMIZE_DOWNLOAD_DELAY": True},
        {"DOWNLOAD_TLS_MIN_VERSION": "TLSv1.3"},
        {"SCHEDULER": "scrapy.core.scheduler.Scheduler"},
        {"DOWNLOAD_SLOTS": {"a.test": {"jitter": 0.5}}},
        {"DOWNLOAD_SLOTS": {"a.test": {"delay": "slow"}}},
        {"DOWNLOAD_SLOTS": {"a.test": {"concurrency": 0}}},
    ],
)
def test_a_setting_that_cannot_be_honoured_is_refused_by_name(simulate, settings):
    with pytest.raises(BadArgument, match=next(iter(settings))):
        simulate(WEB, settings=settings)


def test_a_setting_that_asks_for_what_is_done_anyway_passes(simulate):
    settings = {"AUTOTHROTTLE_ENABLED": "False", "RANDOMIZE_DOWNLOAD_DELAY": "0", "DEPTH_PRIORITY": 0}
    assert len(simulate(WEB, settings=settings).items) == 3


@pytest.mark.parametrize("key", ["dont_obey_robotstxt", "max_retry_times", "playwright_page_methods"])
def test_a_meta_key_that_cannot_be_honoured_ends_the_run_and_loses_nothing(simulate, db, key):
    crawl = simulate(WEB, db=db, spider=asking(Request(HOME + "a", meta={key: 1})))
    assert isinstance(crawl.failure, BadArgument)
    assert key in str(crawl.failure)
    assert crawl.pages() == [HOME]
    assert simulate(WEB, db=db, spider=asking(Request(HOME + "a"))).pages() == [HOME, HOME + "a"]


@pytest.mark.parametrize("key", ["download_slot", "playwright"])
def test_an_awaited_request_is_checked_too(simulate, key):
    async def awaits(self, response):
        await self.crawler.engine.download_async(Request(HOME + "a", meta={key: 1}))

    assert key in str(simulate(WEB, spider=spider_with(parse_start_url=awaits, rules=[])).failure)
