"""Scrapy sends several signals for each page and one for each link. Here those that no one receives cost nothing."""

from typing import Any, Self

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.extensions import corestats
from scrapy.signalmanager import SignalManager

from squicrawl.net.listeners import has_listeners


class QuickSignalManager(SignalManager):
    """A run puts it in the place of its crawler's. Receivers are registered by sender, so none is lost by that."""

    sender: Crawler

    def send_catch_log(self, signal: object, **kwargs: Any) -> list[Any]:
        if "sender" in kwargs or has_listeners(self.sender, signal):
            return super().send_catch_log(signal, **kwargs)
        return []

    async def send_catch_log_async(self, signal: object, **kwargs: Any) -> list[Any]:
        if "sender" in kwargs or has_listeners(self.sender, signal):
            return await super().send_catch_log_async(signal, **kwargs)
        return []


class CoreStats(corestats.CoreStats):
    """Scrapy's extension, less two counts that need a signal for each page. `Pipelines` and `Downloader` keep those."""

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        extension = super().from_crawler(crawler)
        crawler.signals.disconnect(extension.item_scraped, signals.item_scraped)
        crawler.signals.disconnect(extension.response_received, signals.response_received)
        return extension
