"""What a user has hooked into Scrapy is not passed by."""

from pydispatch import dispatcher
from scrapy import Spider, signals
from scrapy.crawler import Crawler
from scrapy.settings import Settings

from squicrawl.net.listeners import has_listeners
from squicrawl.spiders.interactive import turn_off_storage


def test_a_receiver_of_every_signal_is_a_listener():
    def receiver():
        pass

    crawler = Crawler(Spider)
    assert not has_listeners(crawler, signals.bytes_received)
    crawler.signals.connect(receiver, dispatcher.Any)
    assert has_listeners(crawler, signals.bytes_received)


def test_a_spider_keeps_its_own_extensions_with_storage_off():
    settings = Settings()
    turn_off_storage(settings)
    settings.set("EXTENSIONS", {"mine.Extension": 1}, "spider")
    assert "mine.Extension" in settings["EXTENSIONS"]
