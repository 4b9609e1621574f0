"""Send the pages that need it through a browser. Until one does, none of Playwright is even imported."""

from collections.abc import Awaitable
from typing import TYPE_CHECKING, Self, cast

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.http import HtmlResponse, Request, Response

from squicrawl.engine.attempt import ATTEMPT
from squicrawl.engine.downloader import Downloader
from squicrawl.engine.run import Run, run_of
from squicrawl.extract.document import Document
from squicrawl.extract.html import Html
from squicrawl.extract.markup import Unreadable
from squicrawl.frontier.frontier import Task
from squicrawl.model.reasons import Reason
from squicrawl.net.responses import flaw_of

if TYPE_CHECKING:
    from squicrawl.browser.renderer import Renderer

RENDERED = "playwright"  # a flag of the response, as scrapy-playwright sets it
# These are judgements.
FREE_MISSES = 3  # renders that may add nothing before a site's pages are no longer rendered
MISSES_PER_HIT = 4  # further such renders, allowed for each one that has added something
MAX_WAITING_PER_SITE = 8  # pages that may wait for the browser while the site's next ones are fetched


class RenderMiddleware:
    """A downloader middleware. It replaces a response by the page as it stands after its scripts have run."""

    def __init__(self, crawler: Crawler, run: Run) -> None:
        self._crawler = crawler
        self._run = run
        self._mode = run.plan.render
        self._renderer: Renderer | None = None

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        middleware = cls(crawler, run_of(crawler))
        crawler.signals.connect(middleware.close, signals.spider_closed)
        return middleware

    def process_response(self, request: Request, response: Response) -> Response | Awaitable[Response]:
        if ATTEMPT not in request.meta or response.status != 200 or not isinstance(response, HtmlResponse):
            return response
        task: Task = request.meta[ATTEMPT].task
        is_asked_for = self._mode == "always" or bool(request.meta.get("playwright"))
        if not (is_asked_for or self._is_worth_trying(task)):
            return response
        if RENDERED in response.flags or flaw_of(response):
            return response
        return self._render_if_needed(task, response, is_asked_for)

    async def _render_if_needed(self, task: Task, response: HtmlResponse, is_asked_for: bool) -> Response:
        self._run.crash_guard.note_page(task.record.id)
        try:
            page = await self._run.reader.read(response)
        except Unreadable:  # the spider reports it
            return response
        if isinstance(page, Html) and (is_asked_for or page.is_shell):
            return await self._render(task, response, page)
        return response

    def _is_worth_trying(self, task: Task) -> bool:
        hits, misses = task.site.history.renders
        return self._mode == "auto" and misses < FREE_MISSES + MISSES_PER_HIT * hits

    async def _render(self, task: Task, response: HtmlResponse, before: Html) -> Response:
        from squicrawl.browser.renderer import Renderer

        downloader = cast(Downloader, self._crawler.engine.downloader)
        self._renderer = self._renderer or Renderer(self._crawler, downloader, self._run.user_agent)
        if len(task.site.unfinished) <= MAX_WAITING_PER_SITE:
            self._run.frontier.note_downloaded(task)
        with downloader.uncounted():
            markup = await self._renderer.render(response)
        if markup is None:
            response.flags.append(Reason.NOT_RENDERED)
            return response
        self._crawler.stats.inc_value("squicrawl/rendered")
        rendered = response.replace(body=markup.encode(errors="replace"), encoding="utf-8", flags=[RENDERED])
        rendered.headers["Content-Type"] = "text/html; charset=utf-8"
        after = await self._run.reader.read(rendered)
        task.site.add_render(_has_more(after, before))
        return rendered

    async def close(self) -> None:
        if self._renderer:
            await self._renderer.close()


def _has_more(after: Document | None, before: Html) -> bool:
    """Whether rendering has added words or links."""
    if not isinstance(after, Html):
        return False
    return len(after.raw_text.split()) > len(before.raw_text.split()) or not set(after.links) <= set(before.links)
