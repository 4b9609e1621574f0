"""The domain-root priority middleware: it gives each request its place in the order."""

from collections.abc import AsyncIterator
from typing import Any, Self

from scrapy.crawler import Crawler
from scrapy.http import Request, Response

from squicrawl.frontier.journal import Journal
from squicrawl.frontier.records import Visit
from squicrawl.policy.ranking import new_site_priority
from squicrawl.spiders.base import crawl_of

_CHOSEN = 200  # puts a priority that the spider chose beyond those that are learnt


class DomainRootPriorityMiddleware:
    """A link to a root never seen outranks every page of a known one; those rank by the new sites expected of them."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawl_of(crawler).frontier.journal)

    async def process_spider_output(self, response: Response | None, result: AsyncIterator[Any]) -> AsyncIterator[Any]:
        new_sites: dict[int, int] = {}
        async for output in result:
            if isinstance(output, Request) and "target" in output.meta:
                self._rank(output, new_sites)
            yield output

    def _rank(self, request: Request, new_sites: dict[int, int]) -> None:
        meta, journal = request.meta, self._journal
        if request.priority or meta.get("hint") is None:
            request.priority += _CHOSEN if request.priority > 0 else -_CHOSEN if request.priority else 0
            meta["hint"] = None
            return
        visit: Visit = meta["found_by"]
        site = meta["target"].site
        request.priority = journal.model.score(request.url, meta["hint"], journal.window.sites.get(site))
        if site not in journal.known_sites and site not in journal.window.sites and not meta.get("refusal"):
            journal.known_sites.add(site)
            new_sites[site] = new_site_priority(visit.site, len(new_sites) + 1)
        if site in new_sites:
            # Memory holds only recent roots. Should the store know this one, the page's own priority is used.
            meta["page_priority"], request.priority = request.priority, new_sites[site]
