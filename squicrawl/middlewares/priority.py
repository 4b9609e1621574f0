"""The domain-root priority middleware: it gives each request its place in the order."""

from collections.abc import AsyncIterator
from typing import Any, Self

from scrapy.crawler import Crawler
from scrapy.http import Request, Response

from squicrawl.engine.attempt import ATTEMPT, Attempt
from squicrawl.engine.origins import LINK, RANK, FoundLink, LinkBatch
from squicrawl.engine.run import run_of
from squicrawl.frontier.frontier import Frontier
from squicrawl.model.sites import Lane
from squicrawl.model.urls import target_of
from squicrawl.policy.ranking import NEW_SITE, Rank, Ranking, given_priority

NewSites = dict[int, tuple[Lane, int]]  # those that one page has named so far, each with its place


class DomainRootPriorityMiddleware:
    """A spider middleware. A link to a new site outranks every page of a known site.

    The pages of known sites are ranked by how many new sites each is expected to link to.
    """

    def __init__(self, ranking: Ranking, frontier: Frontier) -> None:
        self._ranking = ranking
        self._active_sites = frontier.active.sites
        self._seen_sites = frontier.seen.sites

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        run = run_of(crawler)
        return cls(run.context.ranking, run.frontier)

    async def process_spider_output(self, response: Response | None, result: AsyncIterator[Any]) -> AsyncIterator[Any]:
        attempt: Attempt | None = None if response is None else response.meta.get(ATTEMPT)  # an errback has no response
        new_sites: NewSites = {}
        async for output in result:
            if isinstance(output, LinkBatch):
                output = LinkBatch(output.links, [self.assign_rank(link, attempt, new_sites) for link in output.links])
            elif isinstance(output, Request) and (link := _link_of(output, attempt)):
                rank = self.assign_rank(link, attempt, new_sites)
                output.meta[RANK] = rank
                output.priority = NEW_SITE + rank.site_priority if rank.lane is Lane.NEW else rank.priority
            yield output

    def assign_rank(self, link: FoundLink, attempt: Attempt | None, new_sites: NewSites) -> Rank:
        """Rank a link, and note its site as seen. The spider calls this for redirects, which pass no middleware."""
        if link.hint is None:
            return Rank(link.priority)
        if link.priority or attempt is None:
            return Rank(given_priority(link.priority))
        site = link.target.site
        # Memory holds only recent roots. Should the store know this one, its place as a new site is not used.
        if site not in self._seen_sites and site not in self._active_sites:
            self._seen_sites.add(site)
            new_sites[site] = self._ranking.new_site(attempt.task.site, len(new_sites) + 1)
        priority = self._ranking.url_priority(link.target.url, link.hint, self._active_sites.get(site))
        return Rank(priority, link.hint, *new_sites.get(site, ()))


def _link_of(request: Request, attempt: Attempt | None) -> FoundLink | None:
    """The request's link, with the URL and the priority that the user's code has given the request."""
    link: FoundLink | None = attempt.link_behind(request) if attempt else request.meta.get(LINK)
    if link and link.target.url == request.url and link.priority == request.priority:
        return link
    target = target_of(request.url)
    return target and FoundLink(target, hint=link.hint if link else "", priority=request.priority)
