"""Answer the requests of one page that is being rendered. `browser.renderer` makes a `PageTraffic` for each page."""

import asyncio
import html
from contextlib import suppress
from functools import partial
from http import HTTPStatus
from typing import Protocol

from cachetools import LRUCache
from playwright.async_api import Error, Page, Route
from scrapy.exceptions import IgnoreRequest
from scrapy.http import HtmlResponse, Request, Response

from squicrawl.model.tasks import Tasks

# The limits are judgements, which bound what one page can cost its site and the crawl.
MAX_REQUESTS = 60  # for one page
MAX_SIZE = 10 * 1024 * 1024  # of one script or piece of data
MAX_QUIET_WAIT = 2.7  # seconds that timers and changes are waited for, once nothing is being fetched
_CACHE_SIZE = 32 * 1024 * 1024
_CACHED_OVERHEAD = 20_000  # bytes that a response and its task take besides the body
_MAX_ROUNDS = 8  # of fetching, after each of which the page's scripts may ask for more
_TIME_TO_READ_MARKUP = 1.0  # seconds before the deadline
_MAX_NAVIGATIONS = 200
_RESPONSE_HEADERS = ("content-type", "access-control-")  # how the names of those that the page gets begin
_REQUEST_HEADERS = ("accept", "content-type", "origin", "x-requested-with")


Fetch = asyncio.Task[Response | None]


class CrawlFetcher(Protocol):
    """What fetches for the browser: the crawl's downloader, which obeys robots.txt and the delays."""

    tasks: Tasks

    async def fetch_unscheduled(self, request: Request) -> Response: ...


class ScriptCache:
    """Fetches for all pages. A site's pages share their scripts, and each request for one would cost its delay."""

    def __init__(self, fetcher: CrawlFetcher) -> None:
        self._fetcher = fetcher
        self._scripts: LRUCache[str, Fetch] = LRUCache(_CACHE_SIZE, getsizeof=_size_of)

    def fetch(self, request: Request, is_script: bool) -> Fetch:
        if is_script and request.url in self._scripts:
            return self._scripts[request.url]
        task = self._fetcher.tasks.start(self._fetch(request))
        if is_script:
            self._scripts[request.url] = task
            task.add_done_callback(partial(self._cache_if_successful, request.url))
        return task

    async def _fetch(self, request: Request) -> Response | None:
        with suppress(IgnoreRequest):
            response = await self._fetcher.fetch_unscheduled(request)
            return None if response.flags else response  # a flag says why its body is not whole
        return None

    def _cache_if_successful(self, url: str, task: Fetch) -> None:
        """Cache a finished fetch unless it failed. It is put in again, since only now is its size known."""
        self._scripts.pop(url, None)
        response = _response_of(task)
        if response and response.status < HTTPStatus.INTERNAL_SERVER_ERROR:
            self._scripts[url] = task


class PageTraffic:
    """Answers the browser's requests for one page.

    The page itself comes from the response that we have. Of the rest, only scripts and their data are fetched.
    """

    def __init__(self, response: HtmlResponse, cache: ScriptCache, deadline: float) -> None:
        self._response = response
        self._cache = cache
        self._deadline = deadline
        self._has_page = False
        self._fetches: dict[Fetch, bool] = {}  # true for a script
        self._navigations: list[str] = []  # the URLs that the page tried to go to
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
                if request.method == "GET":
                    self._navigations.append(request.url)
                await route.fulfill(status=HTTPStatus.NO_CONTENT)
            else:
                self._has_page = True
                await route.fulfill(body=self._response.text, content_type="text/html; charset=utf-8")
        elif request.resource_type == "stylesheet":
            await route.fulfill(body="", content_type="text/css")
        elif response := await self._fetch(route):
            received = response.headers.to_tuple_list()
            headers = {name: value for name, value in received if name.lower().startswith(_RESPONSE_HEADERS)}
            await route.fulfill(status=response.status, headers=headers, body=response.body)
        else:
            await route.abort()

    async def _fetch(self, route: Route) -> Response | None:
        asked = route.request
        is_wanted = asked.resource_type in ("script", "xhr", "fetch") and asked.method in ("GET", "POST")
        if self._is_over or not is_wanted or len(self._fetches) >= MAX_REQUESTS or not asked.url.startswith("http"):
            return None
        headers = {name: value for name, value in asked.headers.items() if name in _REQUEST_HEADERS}
        meta = {"verbatim_url": True, "download_maxsize": MAX_SIZE}
        request = Request(asked.url, method=asked.method, headers=headers, body=asked.post_data_buffer, meta=meta)
        is_script = asked.resource_type == "script"
        task = self._cache.fetch(request, is_script)
        self._fetches[task] = is_script
        await asyncio.wait([task])
        return _response_of(task)

    async def wait_until_quiet(self, page: Page) -> None:
        """Wait until nothing more is coming, or until there is just time left to take what has come."""
        self.has_begun = True
        await page.wait_for_load_state("load", timeout=0)
        for _ in range(_MAX_ROUNDS):
            fetches_before = len(self._fetches)
            if pending := [task for task in self._fetches if not task.done()]:
                await asyncio.wait(pending, timeout=max(self._time_left(), 0))
            time_left = self._time_left()
            opened = await page.evaluate("ms => squicrawlQuiet(ms)", 1000 * min(MAX_QUIET_WAIT, time_left))
            if time_left <= 0 or len(self._fetches) == fetches_before:
                break
        self._navigations += map(str, opened[:_MAX_NAVIGATIONS])

    def _time_left(self) -> float:
        return self._deadline - _TIME_TO_READ_MARKUP - asyncio.get_running_loop().time()

    def end(self) -> str:
        """Stop fetching for the page. Returns, as markup, links to where it tried to go."""
        self._is_over = True
        for task, is_script in self._fetches.items():
            if not is_script:  # other pages may be waiting for a script
                task.cancel()
        return "".join(f'<a href="{html.escape(url)}"></a>' for url in self._navigations[:_MAX_NAVIGATIONS])


def _response_of(task: Fetch) -> Response | None:
    """None while it is under way, and if it has failed."""
    has_succeeded = task.done() and not task.cancelled() and not task.exception()
    return task.result() if has_succeeded else None


def _size_of(task: Fetch) -> int:
    response = _response_of(task)
    return _CACHED_OVERHEAD + (len(response.body) if response else 0)
