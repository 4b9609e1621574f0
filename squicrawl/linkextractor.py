"""A LinkExtractor that is many times faster than Scrapy's, and resolves links as a browser does."""

import inspect
from collections.abc import Collection
from contextlib import suppress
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

    With none but those that filter by URL, it reads anchors, areas, frames and refreshes in the quick way. Links to
    files are then left to the crawl, which records them as skipped, unless `deny_extensions` is given. With any other
    argument, Scrapy's own code does the work.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        given = _SIGNATURE.bind(*args, **kwargs).arguments
        self._is_quick = given.keys() <= _URL_FILTERS
        self._denied_endings = () if given.get("deny_extensions") is None else tuple(self.deny_extensions)
        self._takes_all = not any(given.values())

    def extract_links(self, response: TextResponse) -> list[Link]:
        with suppress(Unreadable):
            page = document_of(response)
            if isinstance(page, Html) and (targets := self.targets(page)) is not None:
                return [Link(to.url, page.anchor(to).text, nofollow=to in page.unfollowed) for to in targets]
        return super().extract_links(response)

    def targets(self, page: Html) -> Collection[Target] | None:
        """The links of a page before any Link is made of them, or None if the arguments need `extract_links`."""
        if not self._is_quick:
            return None
        return page.links if self._takes_all else [target for target in page.links if self._allows(target.url)]

    def _allows(self, url: str) -> bool:
        return self.matches(url) and not path_of(url).partition("?")[0].lower().endswith(self._denied_endings)
