"""A LinkExtractor that is many times faster than Scrapy's, and resolves links as a browser does."""

import inspect
from collections.abc import Sequence
from itertools import compress
from typing import Any

from scrapy import linkextractors
from scrapy.http import TextResponse
from scrapy.link import Link

from squicrawl.extract.document import document_of
from squicrawl.extract.html import Html
from squicrawl.extract.markup import Unreadable
from squicrawl.model.urls import Target, path_of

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
        self._takes_all = not any(given.values())

    def extract_links(self, response: TextResponse) -> list[Link]:
        page = _page_of(response) if self.is_quick else None
        if page is None:
            return super().extract_links(response)
        targets, texts = self.extract_targets(page)
        return [
            Link(target.url, text, nofollow=target in page.unfollowed)
            for target, text in zip(targets, texts, strict=True)
        ]

    def extract_targets(self, page: Html) -> tuple[Sequence[Target], Sequence[str]]:
        """For one that `is_quick`: where the links that it takes lead, and their texts. It makes no Link objects."""
        if self._takes_all:
            return page.links, page.link_texts
        is_allowed = [self._allows(target.url) for target in page.links]
        return list(compress(page.links, is_allowed)), list(compress(page.link_texts, is_allowed))

    def _allows(self, url: str) -> bool:
        path = path_of(url).partition("?")[0]
        return self.matches(url) and not path.lower().endswith(self._denied_endings)


def _page_of(response: TextResponse) -> Html | None:
    try:
        document = document_of(response)
    except Unreadable:
        return None
    return document if isinstance(document, Html) else None
