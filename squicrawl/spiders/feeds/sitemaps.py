"""What a site's sitemaps lead to."""

from collections.abc import Iterable, Iterator

from squicrawl.extract.feed import Feed
from squicrawl.extract.sitemap import Sitemap
from squicrawl.model.reasons import Reason
from squicrawl.model.records import UrlRecord
from squicrawl.model.urls import target_of
from squicrawl.spiders.feeds.notes import Onward, Own, Role, own_of

MAX_LIST_DEPTH = 8  # lists within lists, and indexes within indexes


def nesting_refusal(record: UrlRecord) -> Reason | None:
    return Reason.NESTED_LISTS if record.depth >= MAX_LIST_DEPTH else None


def sitemaps_of(home: UrlRecord, named_by_robots: Iterable[str]) -> Iterator[Onward]:
    own = Own(role=Role.SITEMAP, source=own_of(home).get("source", home.id), site=home.site)
    targets = (target_of(url, home.url) for url in named_by_robots or ["/sitemap.xml"])
    return (Onward(target, own, refusal=nesting_refusal(home)) for target in targets if target)


def listed_in(record: UrlRecord, sitemap: Sitemap | Feed) -> Iterator[Onward]:
    """A sitemap speaks for its own site and the one whose robots.txt named it; one in an index, for the index's."""
    if isinstance(sitemap, Feed):
        sitemap = Sitemap(entries=[(entry.url, entry.updated or entry.published) for entry in sitemap.entries])
    own = own_of(record)
    source, sites = own.get("source", record.id), own.get("sites") or [record.site, own.get("site", record.site)]
    for url, modified in sitemap.entries:
        if not (target := target_of(url, record.url)):
            continue
        if sitemap.is_index:  # many never update their `lastmod`, so each sitemap is asked whether it has changed
            yield Onward(target, Own(role=Role.SITEMAP, source=source, sites=sites), refusal=nesting_refusal(record))
        else:
            refusal = None if target.site in sites else Reason.FOREIGN_SITEMAP
            yield Onward(target, Own(role=Role.PAGE, source=source), modified, refusal)
