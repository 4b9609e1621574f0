"""Send the pages that need it through a browser. Until one does, none of Playwright is even imported."""

from collections.abc import Awaitable
from contextlib import suppress
from typing import TYPE_CHECKING, Self, cast

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import HtmlResponse, Request, Response

from squicrawl.engine.downloader import Downloader
from squicrawl.extract.document import document_of
from squicrawl.extract.html import Html, may_be_shell
from squicrawl.extract.markup import Unreadable
from squicrawl.frontier.records import Visit
from squicrawl.model.urls import Target
from squicrawl.net.responses import is_large_document
from squicrawl.spiders.base import crawl_of

if TYPE_CHECKING:
    from squicrawl.browser.renderer import Renderer

FREE_MISSES = 3  # renders that may add nothing before a site must show that rendering pays
MAX_WAITING_PER_SITE = 8


class RenderMiddleware:
    def __init__(self, crawler: Crawler) -> None:
        self._crawler, self._spider = crawler, crawl_of(crawler)
        self._is_always = self._spider.plan.render == "always"
        self._renderer: Renderer | None = None

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        if crawl_of(crawler).plan.render == "never":
            raise NotConfigured
        middleware = cls(crawler)
        crawler.signals.connect(middleware.close, signals.spider_closed)
        return middleware

    def process_response(self, request: Request, response: Response) -> Response | Awaitable[Response]:
        visit: Visit | None = request.meta["visit"]
        if not visit or visit.for_robots or response.status != 200 or response.flags:
            return response
        if not isinstance(response, HtmlResponse) or is_large_document(response):
            return response
        paid, missed = visit.site.memory.renders
        if not self._is_always and (missed >= FREE_MISSES + 4 * paid or not may_be_shell(response.body)):
            return response
        with suppress(Unreadable):
            if isinstance(page := document_of(response), Html) and (self._is_always or page.is_shell):
                return self._render(visit, response, set(page.links), len(page.raw_text.split()))
        return response

    async def _render(self, visit: Visit, response: HtmlResponse, links: set[Target], words: int) -> Response:
        from squicrawl.browser.renderer import Renderer

        downloader = cast(Downloader, self._crawler.engine.downloader)
        self._renderer = self._renderer or Renderer(self._crawler, downloader, self._spider.identity)
        if len(visit.site.open) <= MAX_WAITING_PER_SITE:
            self._spider.frontier.step_aside(visit)
        with downloader.aside():
            markup = await self._renderer.render(response)
        visit.is_rendered = markup is not None
        record = visit.site.memory.renders
        if markup is None:
            return response
        self._crawler.stats.inc_value("squicrawl/rendered")
        rendered = response.replace(body=markup.encode(errors="replace"), encoding="utf-8")
        rendered.headers["Content-Type"] = "text/html; charset=utf-8"
        page = Html(markup, response.url)
        has_paid = set(page.links) - links or len(page.raw_text.split()) > words
        record[0 if has_paid else 1] += 1
        return rendered

    async def close(self) -> None:
        if self._renderer:
            await self._renderer.close()
