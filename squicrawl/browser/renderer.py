"""Render pages under a hard deadline, replacing the browser when it dies."""

import asyncio
import logging
import traceback
from typing import Any

from scrapy.crawler import Crawler
from scrapy.http import HtmlResponse

from squicrawl.browser.chromium import Chromium, NoBrowser, Tab
from squicrawl.browser.traffic import Downloader, ScriptCache, Traffic

logger = logging.getLogger(__name__)

_START_TIMEOUT = 60.0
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
    def __init__(self, crawler: Crawler, downloader: Downloader, user_agent: str) -> None:
        self._crawler, self._user_agent = crawler, user_agent
        self._timeout = crawler.settings.getfloat("SQUICRAWL_RENDER_TIMEOUT")
        self._max_size = crawler.settings.getint("SQUICRAWL_PAGE_MAXSIZE")
        self._slots = asyncio.Semaphore(max(crawler.settings.getint("SQUICRAWL_RENDER_PAGES"), 1))
        self._cache = ScriptCache(downloader)
        self._starting = asyncio.Lock()
        self._browser: Chromium | None = None
        self._is_unavailable = False

    async def render(self, response: HtmlResponse) -> str | None:
        """The page's markup after its scripts have run, or None."""
        async with self._slots:
            for is_first_try in (True, False):
                browser = await self._running_browser()
                if browser is None:
                    return None
                tab = browser.take_tab(may_be_used=is_first_try)
                traffic = Traffic(response, self._cache, asyncio.get_running_loop().time() + self._timeout)
                markup = await self._render_in(browser, tab, response.url, traffic)
                is_innocent = browser.died.done() or (tab.uses and not traffic.has_begun)  # of another page's doing
                await browser.put_back(tab, is_sound=markup is not None)
                if markup is not None or not is_innocent:
                    return markup
        return None

    async def _render_in(self, browser: Chromium, tab: Tab, url: str, traffic: Traffic) -> str | None:
        loading = asyncio.create_task(browser.load(tab, url, traffic.answer, traffic.settle))
        try:
            either: list[asyncio.Future[Any]] = [loading, browser.died]
            await asyncio.wait(either, timeout=self._timeout, return_when=asyncio.FIRST_COMPLETED)
        finally:
            departures = traffic.end()
            is_cut_short = loading.cancel()
        if is_cut_short or loading.cancelled() or loading.exception():
            logger.debug("Could not render %s: %s", url, "cut short" if is_cut_short else loading)
            await asyncio.wait([browser.died], timeout=0.2)  # the news of a death may follow the error
            return None
        return loading.result()[: self._max_size] + departures

    async def _running_browser(self) -> Chromium | None:
        async with self._starting:
            if self._browser and self._browser.died.done():
                await self.close()
            if self._browser is None and not self._is_unavailable:
                self._browser = Chromium(self._crawler, self._user_agent)
                try:
                    await asyncio.wait_for(self._browser.start(), _START_TIMEOUT)
                except Exception as error:
                    reason = f"it would not start ({str(error).splitlines()[0] if str(error) else 'timeout'})"
                    logger.warning(_ADVICE, "none is installed" if isinstance(error, NoBrowser) else reason)
                    self._is_unavailable = True
                    await self.close()
            return self._browser

    async def close(self) -> None:
        browser, self._browser = self._browser, None
        if browser:
            await browser.close()
