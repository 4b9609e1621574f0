"""Render pages under a hard deadline, replacing the browser when it dies. The render middleware calls it."""

import asyncio
import logging
import traceback
from typing import Any

from scrapy.crawler import Crawler
from scrapy.http import HtmlResponse

from squicrawl.browser.chromium import Chromium, NoBrowser, Tab
from squicrawl.browser.traffic import CrawlFetcher, PageTraffic, ScriptCache

logger = logging.getLogger(__name__)

_START_TIMEOUT = 60.0
_DISCONNECT_DELAY = 0.2  # seconds by which the news of a dead browser may follow the error that it caused
_ADVICE = (
    "Some pages need a browser, and %s. They are kept as they came, and a later pass renders them. "
    "To get one, install your system's `chromium` package or run `playwright install chromium`."
)


def _is_not_from_playwright(record: logging.LogRecord) -> bool:
    """Calls that were under way when a browser died fail in the background, where asyncio would log each one."""
    _, error, trace = record.exc_info or (None, None, None)
    return "playwright" not in "".join([type(error).__module__, *traceback.format_tb(trace)])


logging.getLogger("asyncio").addFilter(_is_not_from_playwright)


class Renderer:
    """Renders a few pages at a time in one browser, which it starts for the first."""

    def __init__(self, crawler: Crawler, fetcher: CrawlFetcher, user_agent: str) -> None:
        self._crawler = crawler
        self._user_agent = user_agent
        self._timeout = crawler.settings.getfloat("SQUICRAWL_RENDER_TIMEOUT")
        self._max_size = crawler.settings.getint("SQUICRAWL_PAGE_MAXSIZE")
        self._slots = asyncio.Semaphore(max(crawler.settings.getint("SQUICRAWL_RENDER_PAGES"), 1))
        self._cache = ScriptCache(fetcher)
        self._starting = asyncio.Lock()
        self._browser: Chromium | None = None
        self._is_unavailable = False

    async def render(self, response: HtmlResponse) -> str | None:
        """The page's markup after its scripts have run, or None."""
        async with self._slots:
            for is_first_try in (True, False):
                browser = await self._ensure_browser()
                if browser is None:
                    return None
                tab = browser.take_tab(may_reuse=is_first_try)
                deadline = asyncio.get_running_loop().time() + self._timeout
                traffic = PageTraffic(response, self._cache, deadline)
                markup = await self._render_in(browser, tab, response.url, traffic)
                # Another page may have killed the browser, or have frozen this tab before ours began to load.
                deserves_retry = browser.died.done() or (tab.uses > 0 and not traffic.has_begun)
                await browser.return_tab(tab, has_rendered=markup is not None)
                if markup is not None or not deserves_retry:
                    return markup
        return None

    async def _render_in(self, browser: Chromium, tab: Tab, url: str, traffic: PageTraffic) -> str | None:
        loading = asyncio.create_task(browser.load(tab, url, traffic.answer, traffic.wait_until_quiet))
        try:
            either: list[asyncio.Future[Any]] = [loading, browser.died]
            await asyncio.wait(either, timeout=self._timeout, return_when=asyncio.FIRST_COMPLETED)
        finally:
            extra_links = traffic.end()
            is_cut_short = loading.cancel()
        if is_cut_short or loading.cancelled() or loading.exception():
            logger.debug("Could not render %s: %s", url, "cut short" if is_cut_short else loading)
            await asyncio.wait([browser.died], timeout=_DISCONNECT_DELAY)
            return None
        return loading.result()[: self._max_size] + extra_links

    async def _ensure_browser(self) -> Chromium | None:
        async with self._starting:
            if self._browser and self._browser.died.done():
                await self.close()
            if self._browser is None and not self._is_unavailable:
                self._browser = Chromium(self._crawler, self._user_agent)
                try:
                    await asyncio.wait_for(self._browser.start(), _START_TIMEOUT)
                except Exception as error:
                    logger.warning(_ADVICE, _why_unavailable(error))
                    self._is_unavailable = True
                    await self.close()
            return self._browser

    async def close(self) -> None:
        browser = self._browser
        self._browser = None
        if browser:
            await browser.close()


def _why_unavailable(error: Exception) -> str:
    if isinstance(error, NoBrowser):
        return "none is installed"
    first_line = str(error).partition("\n")[0]
    return f"it would not start ({first_line or 'timeout'})"
