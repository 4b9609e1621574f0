"""Fetch a request that the frontier does not know of: one of the browser's, or one that the user's code awaits."""

import asyncio
from collections.abc import Awaitable, Callable
from weakref import WeakValueDictionary

from scrapy.http import Request, Response
from scrapy.settings import BaseSettings

from squicrawl.engine.attempt import ATTEMPT
from squicrawl.engine.logins import LOGIN_META
from squicrawl.engine.robots import RobotsFetcher
from squicrawl.engine.run import Run
from squicrawl.engine.transfers import CRAWL_DELAY
from squicrawl.model.reasons import Reason
from squicrawl.model.urls import origin_of, resolve, site_of
from squicrawl.net.failures import Failure
from squicrawl.net.redirects import follow_redirects
from squicrawl.policy.robots import Verdict


class UnscheduledFetcher:
    """`Downloader` hands it such requests. It follows their redirects, and robots.txt and delays hold for each."""

    def __init__(
        self,
        settings: BaseSettings,
        run: Run,
        robots: RobotsFetcher,
        download: Callable[[Request], Awaitable[Response]],
    ) -> None:
        self._run = run
        self._robots = robots
        self._download = download
        self._follows_redirects = settings.getbool("REDIRECT_ENABLED")
        self._max_redirects = settings.getint("REDIRECT_MAX_TIMES")
        self._site_locks: WeakValueDictionary[int, asyncio.Lock] = WeakValueDictionary()

    async def fetch(self, request: Request) -> Response:
        return await follow_redirects(request, self._download_if_allowed, self._redirected, self._max_redirects)

    def _may_redirect(self, request: Request, status: int) -> bool:
        meta = request.meta
        is_handled = meta.get("handle_httpstatus_all") or status in meta.get("handle_httpstatus_list", ())
        return self._follows_redirects and not (is_handled or meta.get("dont_redirect"))

    def _redirected(self, request: Request, response: Response, location: str) -> Request | None:
        if not self._may_redirect(request, response.status):
            return None
        meta = {name: value for name, value in request.meta.items() if name not in LOGIN_META}
        headers = {"Accept": request.headers.get("Accept")}
        return Request(location, request.callback, headers=headers, meta=meta | {"verbatim_url": True})

    async def _download_if_allowed(self, request: Request) -> Response:
        """The frontier does not know of this request, so such requests to one site wait for each other here."""
        url = resolve(request.url)
        if url is None:
            raise Failure(Reason.NOT_HTTP)
        meta = {name: value for name, value in request.meta.items() if name != ATTEMPT}
        async with self._site_locks.setdefault(site_of(url), asyncio.Lock()):
            crawl_delay = await self._check_robots(url)
            meta |= {CRAWL_DELAY: crawl_delay, "verbatim_url": True, "any_body": True}
            return await self._download(request.replace(url=url, meta=meta))

    async def _check_robots(self, url: str) -> float:
        """Returns its Crawl-delay, after fetching robots.txt if need be. Raises if that does not allow the URL."""
        while self._run.manners.obeys_robots:
            robots = self._run.frontier.robots.get(origin_of(url))
            match robots.verdict(url, self._run.context.clock.now()):
                case Verdict.UNKNOWN:
                    await self._robots.step(origin_of(url))
                case Verdict.ALLOWED:
                    return robots.rules.delay
                case _:
                    raise Failure(robots.failure or Reason.FORBIDDEN)
        return 0.0
