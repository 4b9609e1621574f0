"""A LinkExtractor that is many times faster than Scrapy's, and resolves links as a browser does."""

import re
from collections.abc import Iterable

from scrapy import linkextractors
from scrapy.http import TextResponse
from scrapy.link import Link
from selectolax.lexbor import LexborNode

from squicrawl.extract.html import Html, is_nofollow
from squicrawl.model.urls import Target

Patterns = str | re.Pattern[str] | Iterable[str | re.Pattern[str]]


class LinkExtractor(linkextractors.LinkExtractor):
    """It reads anchors, areas, frames and meta refresh. To choose by tag, CSS or XPath, use Scrapy's own."""

    def __init__(
        self,
        allow: Patterns = (),
        deny: Patterns = (),
        allow_domains: str | Iterable[str] = (),
        deny_domains: str | Iterable[str] = (),
    ) -> None:
        super().__init__(allow, deny, allow_domains, deny_domains)
        self._takes_all = not (allow or deny or allow_domains or deny_domains)

    def extract_links(self, response: TextResponse) -> list[Link]:
        page = Html(response.text, response.url, response.encoding)
        return [link_to(target, node) for target, node in self.elements(page).items()]

    def elements(self, page: Html) -> dict[Target, LexborNode]:
        """The links of a page that is parsed already, before any Link is made of them."""
        return page.links if self._takes_all else {to: node for to, node in page.links.items() if self.matches(to.url)}


def link_to(target: Target, node: LexborNode) -> Link:
    return Link(target.url, node.text(), nofollow=is_nofollow(node))
