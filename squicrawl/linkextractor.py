"""A LinkExtractor that is many times faster than Scrapy's, and resolves links as a browser does."""

import inspect
from typing import Any

from scrapy import linkextractors
from scrapy.http import TextResponse
from scrapy.link import Link

from squicrawl.extract.document import document_of
from squicrawl.extract.html import Html
from squicrawl.extract.markup import Unreadable
from squicrawl.model.urls import path_of

_URL_FILTERS = frozenset(["allow", "deny", "allow_domains", "deny_domains", "deny_extensions"])
_SIGNATURE = inspect.signature(linkextractors.LinkExtractor)


class LinkExtractor(linkextractors.LinkExtractor):
    """Takes the arguments of Scrapy's.

    With none but those that filter by URL, it takes the links from the page's record, which the crawl has read
    already: anchors, areas, frames, refreshes, and the pages that the head names. Links to files are then left to the
    crawl, which records them as skipped, unless `deny_extensions` is given. With any other argument, Scrapy's own code
    does the work.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        given = _SIGNATURE.bind(*args, **kwargs).arguments
        self.is_quick = given.keys() <= _URL_FILTERS
        self._denied_endings = () if given.get("deny_extensions") is None else tuple(self.deny_extensions)
        self.takes_all = not any(given.values())

    def extract_links(self, response: TextResponse) -> list[Link]:
        page = _page_of(response) if self.is_quick else None
        if page is None:
            return super().extract_links(response)
        links = list(map(Link, [target.url for target in page.links], page.link_texts))
        if page.unfollowed:
            for link, target in zip(links, page.links, strict=True):
                link.nofollow = target in page.unfollowed
        return links if self.takes_all else [link for link in links if self._allows(link.url)]

    def _allows(self, url: str) -> bool:
        path = path_of(url).partition("?")[0]
        return self.matches(url) and not path.lower().endswith(self._denied_endings)


def _page_of(response: TextResponse) -> Html | None:
    try:
        document = document_of(response)
    except Unreadable:
        return None
    return document if isinstance(document, Html) else None
