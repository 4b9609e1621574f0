"""Retries that leave the whole site alone meanwhile."""

from typing import Self

from scrapy.crawler import Crawler
from scrapy.http import Request, Response

from squicrawl.frontier.frontier import Frontier
from squicrawl.frontier.records import Visit
from squicrawl.net.failures import INCOMPLETE, Failure
from squicrawl.net.responses import wait_asked_by
from squicrawl.policy.merge import has_way_round
from squicrawl.spiders.base import crawl_of


class BackoffMiddleware:
    """A page that is to be tried again goes back to the queue, and yields its item when that is settled."""

    def __init__(self, frontier: Frontier, retried_statuses: set[int]) -> None:
        self._frontier, self._retried_statuses = frontier, retried_statuses

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawl_of(crawler).frontier, set(map(int, crawler.settings.getlist("RETRY_HTTP_CODES"))))

    def process_response(self, request: Request, response: Response) -> Response:
        visit: Visit | None = request.meta["visit"]
        if visit is None or visit.for_robots:
            return response
        status, wait = response.status, wait_asked_by(response)
        if status in self._retried_statuses or status == 429:
            # A 500 is usually one broken page; the others are a server that cannot cope.
            visit.is_postponed = self._frontier.set_back(visit, f"HTTP {status}", wait, is_site_wide=status != 500)
        elif status < 300 and INCOMPLETE in response.flags:
            visit.is_postponed = self._frontier.set_back(visit, INCOMPLETE, None, is_site_wide=False)
        else:
            visit.site.memory.failures = 0
            if wait:
                self._frontier.pause(visit.site, wait)
        if self._frontier.manners.per_site > 1:  # one at a time, a site waits for the page's links, which may be better
            self._frontier.step_aside(visit)
        return response

    def process_exception(self, request: Request, exception: Exception) -> None:
        visit: Visit | None = request.meta["visit"]
        if visit is None or visit.for_robots or visit.failure or not isinstance(exception, Failure):
            return
        if exception.may_pass and not has_way_round(visit.lead, exception.reason):
            visit.is_postponed = self._frontier.set_back(visit, exception.reason, None, is_site_wide=True)
