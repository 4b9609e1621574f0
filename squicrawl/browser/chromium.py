"""A browser and its Playwright driver. If either dies or hangs, `browser.renderer` replaces both."""

import asyncio
import itertools
import os
import shutil
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import Any

import psutil
from playwright.async_api import Page, Route
from scrapy.crawler import Crawler
from scrapy.http import Request
from scrapy_playwright.handler import ScrapyPlaywrightDownloadHandler
from scrapy_playwright.page import PageMethod

_PROGRAMS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
_FLAGS = (
    # No name resolves, numeric ones included, so whatever escapes the routes goes nowhere.
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-proxy-server",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-quic",
    "--disable-gpu",
    # Each tab still has a process of its own. It holds no secrets, so it need not start another for each site.
    "--disable-site-isolation-trials",
    "--renderer-process-limit=1",
    "--blink-settings=imagesEnabled=false",
    "--js-flags=--max-old-space-size=512",
)
_PAGES_PER_TAB = 20  # then it is replaced, which keeps memory level
_DRIVER_ARGUMENT = "run-driver"  # tells Playwright's process from the crawl's other children
_WATCH_INTERVAL = 0.1
# In seconds. A browser that takes longer than these is judged to have frozen.
_STOP_TIMERS_TIMEOUT = 2.0
_CLOSE_TAB_TIMEOUT = 5.0
_CLOSE_TIMEOUT = 1.5
_LEAVE_TIMEOUT_MS = 3000  # for a used tab to leave its last page


class NoBrowser(Exception):
    """Neither Playwright's Chromium nor the system's is installed."""


@dataclass(slots=True)
class Tab:
    """A page in a context of its own, so that one that freezes takes no other with it."""

    name: str
    page: Page | None = None
    uses: int = 0


class Chromium:
    """A running browser, which lends out tabs and loads pages in them.

    scrapy-playwright starts its driver when it is built into a crawl. Starting it on first need instead takes two of
    its private names, which the tests of rendering cover.
    """

    def __init__(self, crawler: Crawler, user_agent: str) -> None:
        self._handler = ScrapyPlaywrightDownloadHandler(crawler)
        self._context_options = {"user_agent": user_agent, "service_workers": "block", "accept_downloads": False}
        self._idle_tabs: list[Tab] = []
        self._numbers = itertools.count()
        self._drivers: set[psutil.Process] = set()
        self._watcher: asyncio.Task[None] | None = None
        self.died: asyncio.Future[None] = asyncio.get_running_loop().create_future()

    async def start(self) -> None:
        handler = self._handler
        others = _running_drivers()
        try:
            await handler._launch()
        finally:
            self._drivers = _running_drivers() - others
        self._watcher = asyncio.create_task(self._watch_driver())
        given = handler.config.launch_options
        playwrights_own = handler.browser_provider.browser_type.executable_path
        handler.config.launch_options = {
            "executable_path": given.get("executable_path") or _find_program(playwrights_own),
            "chromium_sandbox": os.geteuid() != 0,
            "handle_sigint": False,
            **given,
            "args": [*_FLAGS, *given.get("args", ())],
        }
        handler.config.target_closed_max_retries = 0
        await handler._maybe_launch_browser()
        handler.browser.on("disconnected", self._mark_dead)

    async def _watch_driver(self) -> None:
        """Calls to a driver that was killed would wait for ever."""
        while self._has_driver() and not self.died.done():
            await asyncio.sleep(_WATCH_INTERVAL)
        self._mark_dead()

    def _has_driver(self) -> bool:
        return all(driver.is_running() for driver in self._drivers)

    def _mark_dead(self, _: object = None) -> None:
        if not self.died.done():
            self.died.set_result(None)

    def take_tab(self, may_reuse: bool) -> Tab:
        if self._idle_tabs and may_reuse:
            return self._idle_tabs.pop()
        return Tab(f"tab {next(self._numbers)}")

    async def load(
        self,
        tab: Tab,
        url: str,
        answer: Callable[[Route], Awaitable[None]],
        wait_until_quiet: Callable[[Page], Awaitable[None]],
    ) -> str:
        """Returns the page's markup once `wait_until_quiet` has returned. `answer` gets each of the page's requests."""

        async def prepare(page: Page, _: Request) -> None:
            if tab.page is None:
                tab.page = page
                script = resources.files("squicrawl.browser").joinpath("watch.js").read_text()
                await page.context.add_init_script(script)
                await page.context.route("**", lambda route: route.abort())
                page.on("popup", lambda popup: popup.close())
            await page.route("**", answer)  # the latest route wins, so scrapy-playwright's own is never used

        timeout = _LEAVE_TIMEOUT_MS if tab.uses else 0  # 0 is no limit; the renderer has its own
        meta: dict[str, Any] = {
            "verbatim_url": True,
            "playwright": True,
            "playwright_context": tab.name,
            "playwright_context_kwargs": self._context_options,
            "playwright_page": tab.page,
            "playwright_include_page": True,
            "playwright_page_init_callback": prepare,
            "playwright_page_goto_kwargs": {"wait_until": "commit", "timeout": timeout},
            "playwright_page_methods": [PageMethod(wait_until_quiet)],
        }
        response = await self._handler.download_request(Request(url, meta=meta))
        return str(response.text)

    async def return_tab(self, tab: Tab, has_rendered: bool) -> None:
        """A tab that is kept has its timers stopped, which also shows that it has not frozen."""
        tab.uses += 1
        if self.died.done():
            return
        may_keep = has_rendered and tab.uses < _PAGES_PER_TAB
        if may_keep and tab.page and await _finish_within(_STOP_TIMERS_TIMEOUT, tab.page.evaluate("squicrawlStop()")):
            self._idle_tabs.append(tab)
            return
        wrapper = self._handler.context_wrappers.get(tab.name)
        if wrapper and not await _finish_within(_CLOSE_TAB_TIMEOUT, wrapper.context.close()):
            self._mark_dead()

    async def close(self) -> None:
        self._mark_dead()
        processes = list(self._drivers)
        with suppress(psutil.Error):
            processes += [child for driver in self._drivers for child in driver.children(recursive=True)]
        if self._has_driver():
            await _finish_within(_CLOSE_TIMEOUT, self._handler.close())
        for process in processes:  # if the driver died first, Chromium has ended with its pipe
            with suppress(psutil.Error):
                process.kill()


async def _finish_within(seconds: float, work: Awaitable[object]) -> bool:
    """Returns whether the work succeeded in time."""
    try:
        await asyncio.wait_for(work, seconds)
    except Exception:  # a dying driver raises plain Exceptions
        return False
    return True


def _running_drivers() -> set[psutil.Process]:
    children = psutil.Process().children()
    return {child for child in children if _DRIVER_ARGUMENT in _command_of(child)}


def _command_of(process: psutil.Process) -> list[str]:
    try:
        return list(process.cmdline())
    except psutil.Error:  # it has just ended
        return []


def _find_program(playwrights_own: str) -> str:
    if Path(playwrights_own).exists():
        return playwrights_own
    for name in _PROGRAMS:
        if path := shutil.which(name):
            return path
    raise NoBrowser
