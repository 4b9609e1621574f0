"""Apply one of a spider's Rules to a page, a feed, a list or a sitemap. `LinksSpider` does so for each response."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TypeGuard

from msgspec import Struct
from scrapy.http import HtmlResponse, Response
from scrapy.link import Link
from scrapy.spiders import Rule

from squicrawl.extract.document import Document
from squicrawl.extract.feed import Feed
from squicrawl.extract.html import Html
from squicrawl.extract.opml import Opml
from squicrawl.extract.sitemap import Sitemap
from squicrawl.linkextractor import LinkExtractor
from squicrawl.model.urls import Target, origin_of, target_of

_LEAVES_LINKS_ALONE = Rule().process_links


class RuleLinks(Struct, frozen=True):
    """What one rule takes from a page."""

    number: int
    rule: Rule
    targets: Sequence[Target]  # each place once
    unfollowed: frozenset[Target]  # those that only links with rel=nofollow lead to
    texts: Sequence[str]  # of the link to each target

    @property
    def followed(self) -> Sequence[Target]:
        return [target for target in self.targets if target not in self.unfollowed] if self.unfollowed else self.targets


def apply_rule(number: int, rule: Rule, response: Response, document: Document, feed: Target | None) -> RuleLinks:
    """`feed` is the site's own, if the crawl wants it. No extractor finds it, since a <link> names it."""
    extractor = rule.link_extractor
    needs_link_objects = feed is not None or rule.process_links is not _LEAVES_LINKS_ALONE
    if isinstance(document, Html) and _is_ours(extractor) and not needs_link_objects:
        targets, texts = extractor.extract_targets(document)
        return RuleLinks(number, rule, targets, document.unfollowed, texts)
    links = rule.process_links(_extract_links(rule, response, document, feed))  # type: ignore[operator]
    on_page = document.links if isinstance(document, Html) else ()
    link_to = _by_target(links, on_page, response.url)
    unfollowed = frozenset(target for target, link in link_to.items() if link.nofollow)
    return RuleLinks(number, rule, list(link_to), unfollowed, [link.text for link in link_to.values()])


def _is_ours(extractor: object) -> TypeGuard[LinkExtractor]:
    """Whether only our own code chooses its links. A subclass has the last word on its own."""
    return type(extractor) is LinkExtractor and extractor.is_quick


def _by_target(links: Iterable[Link], on_page: Sequence[Target], base: str) -> dict[Target, Link]:
    """Each place once, with the first link to it that may be followed, or else the first.

    The page's own links were resolved when it was read. Only those that the user's code made are resolved here.
    """
    resolved = {target.url: target for target in on_page}
    link_to: dict[Target, Link] = {}
    for link in links:
        target = resolved.get(link.url) or target_of(link.url, base)
        if target is None:
            continue
        first = link_to.setdefault(target, link)
        if first.nofollow and not link.nofollow:
            link_to[target] = link
    return link_to


def _extract_links(rule: Rule, response: Response, document: Document, feed: Target | None) -> list[Link]:
    extractor = rule.link_extractor
    if not isinstance(document, Html):
        return [Link(url) for url in _urls_in(document) if extractor.matches(url)]
    is_quick = isinstance(extractor, LinkExtractor) and extractor.is_quick
    if not is_quick and not isinstance(response, HtmlResponse):
        return []  # Scrapy's own extractor reads only what is served as HTML
    links = extractor.extract_links(response)  # type: ignore[arg-type]
    if feed and _is_ours(extractor) and extractor.matches(feed.url):
        links.append(Link(feed.url, "feed"))
    return links


def _urls_in(document: Opml | Feed | Sitemap) -> Iterator[str]:
    """The sites of a list, the links of a feed's posts, the pages of a sitemap."""
    if isinstance(document, Opml):
        for outline in document.outlines:
            feed = target_of(outline.feed or "")
            site_of_feed = origin_of(feed.url) if feed else outline.feed
            yield outline.include or outline.page or site_of_feed or ""
    elif isinstance(document, Feed):
        if document.home:
            yield document.home
        for entry in document.entries:
            yield entry.url
            yield from (link.url for link in entry.links)
    else:
        yield from (url for url, _ in document.entries)
