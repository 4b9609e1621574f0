"""Requests that are not pages of the crawl: robots.txt, what a browser needs, and those that user code awaits."""

import asyncio
from collections.abc import Awaitable, Callable
from weakref import WeakValueDictionary

from scrapy.http import Request, Response

from squicrawl.extract.robots import MAX_SIZE
from squicrawl.frontier.frontier import Frontier
from squicrawl.frontier.records import Visit
from squicrawl.frontier.robots import Robots
from squicrawl.model.urls import origin_of, resolve, site_of
from squicrawl.net.failures import BAD_RESPONSE, FORBIDDEN, RESET, TOO_LARGE, Failure
from squicrawl.net.responses import redirect_of, wait_asked_by
from squicrawl.policy.merge import has_way_round
from squicrawl.policy.pacing import HORIZON

MAX_REDIRECTS = 5


class Errands:
    def __init__(self, frontier: Frontier, download: Callable[[Request], Awaitable[Response]]) -> None:
        self._frontier, self._download = frontier, download
        self._locks: WeakValueDictionary[int, asyncio.Lock] = WeakValueDictionary()

    async def fetch(self, request: Request) -> Response:
        """With all of the crawler's manners, at each redirect too."""
        frontier = self._frontier
        for _ in range(MAX_REDIRECTS + 1):
            url = resolve(request.url)
            if not url:
                raise Failure("not an http(s) URL")
            site = site_of(url)
            async with self._locks.setdefault(site, asyncio.Lock()):
                self._wait_for(site)
                meta = {**request.meta, "errand": await self._crawl_delay(url), "verbatim_url": True, "visit": None}
                response = await self._download(request.replace(url=url, meta=meta))
            if (wait := wait_asked_by(response)) is not None:
                frontier.pause_by_id(site, wait)
            if not (onward := redirect_of(response)):
                return response
            request = Request(onward, meta={"verbatim_url": True}, headers={"Accept": request.headers.get("Accept")})
        raise Failure("too many redirects")

    def _wait_for(self, site: int) -> float:
        """How long a site is to be left alone. The pacer is told of a wait that only the store knew."""
        frontier = self._frontier
        if site not in frontier.journal.window.sites:
            frontier.pacer.pause(site, frontier.journal.tables.ready_at(site))
        return frontier.pacer.wait_for(site, frontier.clock())

    async def _crawl_delay(self, url: str) -> float:
        """Raises if robots.txt does not allow the URL."""
        if not self._frontier.manners.obeys_robots:
            return 0.0
        robots = self._frontier.robots.get(origin_of(url)) or (await self.read_robots(origin_of(url)))[0]
        if robots.failure:
            raise Failure(robots.failure.reason)
        if robots.lines is None or not robots.rules.allow(url):
            raise Failure(FORBIDDEN)
        return robots.rules.delay

    async def read_robots(self, origin: str, visit: Visit | None = None) -> tuple[Robots, str | None]:
        """Returns what is now known, and the trouble if there was any."""
        book, url = self._frontier.robots, f"{origin}/robots.txt"
        site = site_of(url)
        try:
            for hop in range(MAX_REDIRECTS + 1):
                if hop and (turn := self._wait_for(site_of(url))) > HORIZON:
                    return book.put_off(origin, turn), "redirects to a site that must wait"
                meta = {"errand": 0.0, "download_maxsize": MAX_SIZE, "verbatim_url": True}
                response = await self._download(Request(url, meta=meta | {"visit": None if hop else visit}))
                if visit and site_of(url) == site:
                    visit.answered_at = self._frontier.clock()
                if not (onward := redirect_of(response)):
                    break
                url = onward
            if response.status < 300 and response.flags and TOO_LARGE not in response.flags:
                raise Failure(RESET if response.body else BAD_RESPONSE)  # half a file might allow too much
        except Failure as failure:
            # A redirect that we will not follow leaves the site's own pages unjudged, not private.
            blamed = Failure("robots.txt redirects out of reach") if hop and failure.is_refusal else failure
            return book.failed(origin, blamed, bool(visit and has_way_round(visit.lead, blamed.reason))), failure.reason
        wait = wait_asked_by(response)
        if wait is not None:
            self._frontier.pause_by_id(site_of(url), wait)
        if hop and url == f"{origin_of(url)}/robots.txt":  # as from http to https: that origin is known now too
            book.answered(origin_of(url), site_of(url), response.status, response.body, wait)
        robots = book.answered(origin, site, response.status, response.body, wait)
        return robots, f"HTTP {response.status}" if robots.lines is None else None
