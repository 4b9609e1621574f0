"""Our spiders as `fetch`, `shell` and `parse` use them: with their settings and components, but storing nothing."""

import logging
from collections.abc import AsyncIterator
from typing import Any

from scrapy.http import Request, Response
from scrapy.settings import BaseSettings
from twisted.internet.defer import Deferred

from squicrawl.engine.downloader import Downloader
from squicrawl.model.plan import Plan
from squicrawl.model.urls import host_of, resolve
from squicrawl.net.failures import Failure
from squicrawl.spiders.base import BaseSpider

logger = logging.getLogger(__name__)


def turn_off_storage(settings: BaseSettings) -> None:
    """Use a database in memory, write no WARC, and print no summary."""
    settings.setdict({"SQUICRAWL_DB": ":memory:", "SQUICRAWL_WARC": ""}, "cmdline")
    settings["EXTENSIONS"].set("squicrawl.extensions.progress.Progress", None, "cmdline")


class InteractiveDownloader(Downloader):
    """Lets a URL that the user typed have any address, as a seed may, and logs why a download failed."""

    def fetch(self, request: Request) -> Deferred[Response | Request]:
        if url := resolve(request.url):
            self._run.network.trust(host_of(url))
        return super().fetch(request).addErrback(_log_failure, request)


def _log_failure(failure: Any, request: Request) -> Any:
    """The shell takes a failed download for an ignored request, and would say nothing."""
    if isinstance(failure.value, Failure):
        logger.warning("No response from %s: %s", request.url, failure.value)
    return failure


def interactive_spider(spider: type[BaseSpider]) -> type[BaseSpider]:
    """A subclass of the spider that downloads only what the command asks for."""

    class InteractiveSpider(spider):  # type: ignore[valid-type, misc]
        """The spider with no seeds, no stored crawl and no check of its own arguments."""

        start_urls = ()
        seed = None
        seed_file = None
        crawl = None

        @classmethod
        def update_settings(cls, settings: BaseSettings) -> None:
            super().update_settings(settings)
            turn_off_storage(settings)
            settings.set("DOWNLOADER", InteractiveDownloader, "cmdline")

        def _checked(self, plan: Plan) -> Plan:
            return plan

        async def start(self) -> AsyncIterator[Any]:
            return
            yield  # makes this an asynchronous generator, which yields nothing

    return InteractiveSpider
