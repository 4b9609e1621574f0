"""Answer the requests of one page that is being rendered."""

import asyncio
import html
from collections import OrderedDict
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any, Protocol

from playwright.async_api import Error, Page, Route
from scrapy.exceptions import IgnoreRequest
from scrapy.http import HtmlResponse, Request, Response

MAX_REQUESTS = 60  # for one page
MAX_SIZE = 10 * 1024 * 1024  # of one script or piece of data
PATIENCE = 2.7  # seconds that timers and changes are waited for, once nothing is being fetched
_CACHE_SIZE = 32 * 1024 * 1024
_PASSED_ON = ("accept", "content-type", "origin", "x-requested-with")


class Downloader(Protocol):
    """What fetches for the browser."""

    async def fetch_unscheduled(self, request: Request) -> Response: ...
    def spawn(self, work: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]: ...


class ScriptCache:
    """A site's pages share their scripts, and each request for one would cost the site's delay."""

    def __init__(self, downloader: Downloader) -> None:
        self._downloader = downloader
        self._scripts: OrderedDict[str, asyncio.Task[Response | None]] = OrderedDict()

    def fetch(self, request: Request, is_script: bool) -> asyncio.Task[Response | None]:
        if is_script and request.url in self._scripts:
            self._scripts.move_to_end(request.url)
            return self._scripts[request.url]
        task = self._downloader.spawn(self._fetch(request))
        if is_script:
            self._scripts[request.url] = task
            task.add_done_callback(self._trim)
        return task

    async def _fetch(self, request: Request) -> Response | None:
        with suppress(IgnoreRequest):
            response = await self._downloader.fetch_unscheduled(request)
            return None if response.flags else response
        return None

    def _trim(self, _: object) -> None:
        size = 0
        for url, task in reversed(list(self._scripts.items())):
            if task.done():
                response = None if task.cancelled() or task.exception() else task.result()
                size += len(response.body) + 20_000 if response else 0
                if not response or response.status >= 500 or size > _CACHE_SIZE:
                    del self._scripts[url]


class Traffic:
    """The page itself comes from the response that we have. Of the rest, only scripts and their data are fetched."""

    def __init__(self, response: HtmlResponse, cache: ScriptCache, deadline: float) -> None:
        self._response, self._cache, self._deadline = response, cache, deadline
        self._has_page = False
        self._fetches: dict[asyncio.Task[Response | None], bool] = {}  # with whether it is a script
        self._departures: list[str] = []
        self._is_over = False
        self.has_begun = False

    async def answer(self, route: Route) -> None:
        with suppress(Error):  # the page may be gone by now
            await self._answer(route)

    async def _answer(self, route: Route) -> None:
        request = route.request
        if request.is_navigation_request():
            if self._has_page or request.frame.parent_frame:
                # "No content" leaves the page as it is. The URL becomes a link, to be crawled like any other.
                self._departures += [request.url] if request.method == "GET" else []
                await route.fulfill(status=204)
            else:
                self._has_page = True
                await route.fulfill(body=self._response.text, content_type="text/html; charset=utf-8")
        elif request.resource_type == "stylesheet":
            await route.fulfill(body="", content_type="text/css")
        elif response := await self._fetch(route):
            names = ("content-type", "access-control-")
            headers = {
                name: value for name, value in response.headers.to_tuple_list() if name.lower().startswith(names)
            }
            await route.fulfill(status=response.status, headers=headers, body=response.body)
        else:
            await route.abort()

    async def _fetch(self, route: Route) -> Response | None:
        asked = route.request
        is_wanted = asked.resource_type in ("script", "xhr", "fetch") and asked.method in ("GET", "POST")
        if self._is_over or not is_wanted or len(self._fetches) >= MAX_REQUESTS or not asked.url.startswith("http"):
            return None
        headers = {name: value for name, value in asked.headers.items() if name in _PASSED_ON}
        meta = {"verbatim_url": True, "download_maxsize": MAX_SIZE}
        request = Request(asked.url, method=asked.method, headers=headers, body=asked.post_data_buffer, meta=meta)
        task = self._cache.fetch(request, is_script := asked.resource_type == "script")
        self._fetches[task] = is_script
        await asyncio.wait([task])
        return None if task.cancelled() or task.exception() else task.result()

    async def settle(self, page: Page) -> None:
        """Wait until nothing more is coming, or until there is just time left to take what has come."""
        loop = asyncio.get_running_loop()
        self.has_begun = True
        await page.wait_for_load_state("load", timeout=0)
        for _ in range(8):
            fetches = len(self._fetches)
            left = self._deadline - 1 - loop.time()
            if pending := [task for task in self._fetches if not task.done()]:
                await asyncio.wait(pending, timeout=max(left, 0))
                left = self._deadline - 1 - loop.time()
            opened = await page.evaluate("ms => squicrawlQuiet(ms)", 1000 * min(PATIENCE, left))
            if left <= 0 or len(self._fetches) == fetches:
                break
        self._departures += map(str, opened[:100])

    def end(self) -> str:
        """Returns, as markup, links to where the page tried to go."""
        self._is_over = True
        for task, is_script in self._fetches.items():
            if not is_script:
                task.cancel()
        return "".join(f'<a href="{html.escape(url)}"></a>' for url in self._departures[:200])
