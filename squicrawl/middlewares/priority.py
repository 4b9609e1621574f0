"""The domain-root priority middleware: it gives each request its place in the order."""

from collections.abc import AsyncIterator
from typing import Any, Self

from scrapy.crawler import Crawler
from scrapy.http import Request, Response

from squicrawl.engine.requests import FOUND, RANK, Found
from squicrawl.engine.run import run_of
from squicrawl.frontier.frontier import Frontier
from squicrawl.model.sites import Lane
from squicrawl.model.urls import target_of
from squicrawl.policy.ranking import NEW_SITE, Rank, Ranking, chosen


class DomainRootPriorityMiddleware:
    """A link to a root never seen outranks every page of a known one; those rank by the new sites expected of them."""

    def __init__(self, ranking: Ranking, frontier: Frontier) -> None:
        self._ranking, self._active_sites, self._seen_sites = ranking, frontier.active.sites, frontier.seen.sites

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        run = run_of(crawler)
        return cls(run.context.ranking, run.frontier)

    async def process_spider_output(self, response: Response | None, result: AsyncIterator[Any]) -> AsyncIterator[Any]:
        new_sites: dict[int, tuple[Lane, int]] = {}
        async for output in result:
            if isinstance(output, Request) and FOUND in output.meta:
                rank = output.meta[RANK] = self._rank(output, output.meta[FOUND], new_sites)
                output.priority = NEW_SITE + rank.site_priority if rank.lane is Lane.NEW else rank.priority
            yield output

    def _rank(self, request: Request, found: Found, new_sites: dict[int, tuple[Lane, int]]) -> Rank:
        if found.hint is None:
            return Rank(request.priority)
        target = found.target if found.target and found.target.url == request.url else target_of(request.url)
        if request.priority or target is None:
            return Rank(chosen(request.priority))
        site = target.site
        # Memory holds only recent roots. Should the store know this one, its place as a new site is not used.
        if site not in self._seen_sites and site not in self._active_sites and not found.refusal:
            self._seen_sites.add(site)
            new_sites[site] = self._ranking.new_site(found.on.task.site, len(new_sites) + 1)
        priority = self._ranking.url_priority(request.url, found.hint, self._active_sites.get(site))
        return Rank(priority, found.hint, *new_sites.get(site, ()))
