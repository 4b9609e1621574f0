"""The baseline: Scrapy's own CrawlSpider, with the settings that its guide to broad crawls gives."""

from typing import ClassVar

from scrapy.linkextractors import LinkExtractor
from scrapy.resolver import CachingThreadedResolver
from scrapy.spiders import CrawlSpider, Rule
from twisted.internet import defer
from twisted.internet.error import DNSLookupError

from tests.loopback import address_of


class FreeResolver(CachingThreadedResolver):
    """Scrapy cannot be pointed at our name server, so it gets its addresses for nothing."""

    def getHostByName(self, name, timeout=()):
        address = address_of(name)
        return defer.succeed(address) if address else defer.fail(DNSLookupError(name))


class StockSpider(CrawlSpider):
    """Follows every link, and yields an item for each page. `Bench.stock_crawl` runs it."""

    name = "stock"
    rules = (Rule(LinkExtractor(), "record", follow=True, process_request="maybe_render"),)
    custom_settings: ClassVar = {
        "TWISTED_DNS_RESOLVER": FreeResolver,
        "ROBOTSTXT_OBEY": True,
        "DOWNLOAD_VERIFY_CERTIFICATES": True,
        "CONCURRENT_REQUESTS": 100,
        "DEPTH_PRIORITY": 1,
        "SCHEDULER_MEMORY_QUEUE": "scrapy.squeues.FifoMemoryQueue",
        "COOKIES_ENABLED": False,
        "RETRY_ENABLED": False,
        "LOG_ENABLED": False,
        "TELNETCONSOLE_ENABLED": False,
        "REMOTE_CONTROL_ENABLED": False,
    }

    def __init__(self, seed):
        super().__init__(start_urls=[seed])

    def maybe_render(self, request, response):
        if "PLAYWRIGHT_LAUNCH_OPTIONS" in self.settings:
            request.meta["playwright"] = True
        return request

    def record(self, response):
        yield {"url": response.url, "status": response.status, "title": response.css("title::text").get()}
