"""What a home page's sitemaps are, and what a sitemap leads to. `polls.py` and `spider.py` follow both."""

from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from squicrawl.extract.feed import Feed
from squicrawl.extract.sitemap import Sitemap
from squicrawl.model.outcome import Outcome
from squicrawl.model.reasons import Reason
from squicrawl.model.records import UrlRecord
from squicrawl.model.urls import target_of
from squicrawl.spiders.feeds.purposes import ForListedPage, ForSitemap, NextUrl, purpose_of
from squicrawl.spiders.reading import Page

MAX_LIST_DEPTH = 8  # of lists within lists, and of indexes within indexes; it ends an endless nesting


def nesting_refusal(record: UrlRecord) -> Reason | None:
    """Why the lists or sitemaps that this one names are not fetched, if they lie too deep."""
    return Reason.NESTED_LISTS if record.depth >= MAX_LIST_DEPTH else None


def outcome_of_list(page: Page) -> Outcome:
    """The outcome of a sitemap, or of a home page that names some.

    The frontier drops the sitemaps that it no longer names. Pages that it no longer names are left to `unlisted.py`.
    """
    document = page.document
    names_pages = isinstance(document, Feed) or (isinstance(document, Sitemap) and not document.is_index)
    is_cut = isinstance(document, Sitemap) and document.is_cut
    reason = Reason.SITEMAP_CUT if is_cut else page.outcome.reason
    return replace(page.outcome, is_list=not names_pages, reason=reason)


def sitemaps_of(home: UrlRecord, named_by_robots: Iterable[str]) -> Iterator[NextUrl]:
    purpose = ForSitemap(purpose_of(home).source, site=home.site)
    for url in named_by_robots or ["/sitemap.xml"]:
        if target := target_of(url, home.url):
            yield NextUrl(target, purpose, refusal=nesting_refusal(home))


def listed_in(record: UrlRecord, sitemap: Sitemap | Feed) -> Iterator[NextUrl]:
    if isinstance(sitemap, Feed):
        sitemap = Sitemap(entries=[(entry.url, entry.updated or entry.published) for entry in sitemap.entries])
    subscription = purpose_of(record).source
    sites = _sites_it_may_list(record)
    for url, modified in sitemap.entries:
        target = target_of(url, record.url)
        if target and sitemap.is_index:
            # Many indexes never update their `lastmod`, so each sitemap is asked whether it has changed.
            yield NextUrl(target, ForSitemap(subscription, sites=sites), refusal=nesting_refusal(record))
        elif target:
            refusal = None if target.site in sites else Reason.FOREIGN_SITEMAP
            yield NextUrl(target, ForListedPage(subscription), modified, refusal)


def _sites_it_may_list(sitemap: UrlRecord) -> Sequence[int]:
    """Its own site and the one whose robots.txt named it; or if an index named it, those of the index."""
    purpose = purpose_of(sitemap)
    if not isinstance(purpose, ForSitemap):
        return [sitemap.site]
    return purpose.sites or [sitemap.site, purpose.site or sitemap.site]
