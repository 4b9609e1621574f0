"""The searchable text of a page or of a feed's entry. `store.shared.documents` keeps it, and `search` indexes it."""

import re
from typing import NamedTuple

_TITLE_SEPARATOR = re.compile(r"\s+(?:[-–—·•»«›~/]|::|--)\s+|\s*[|｜]\s*")
_INDEX_FILE = re.compile(r"/(?:index|default)\.(?:s?html?|php|aspx?)$", re.IGNORECASE)


class Document(NamedTuple):
    """One page's or entry's text, with what a search result shows of it."""

    id: int  # of its page or entry
    site: int
    url: str
    title: str | None
    main: str  # the main text, a paragraph to a line
    rest: str  # the other visible text, likewise
    language: str | None = None
    published: str | None = None  # an ISO timestamp, only if the page or its feed states one
    feed_title: str | None = None  # of an entry
    canonical: str | None = None  # the URL that the page names as its own, unchecked
    is_list: bool = False  # by its structure, it is a list of other pages

    @property
    def title_parts(self) -> list[str]:
        """`Otters | Ann's blog` has two: the page's own title and its site's name, which may come in either order."""
        return [part for part in _TITLE_SEPARATOR.split(self.title or "") if part]

    @property
    def is_home(self) -> bool:
        return "/" not in address_of(self.url)


def address_of(url: str) -> str:
    """What the usual spellings of a URL have in common: no scheme, `www.`, `index.html` or final slash."""
    location, _, query = url.partition("://")[2].removeprefix("www.").partition("?")
    location = _INDEX_FILE.sub("", location).rstrip("/")
    return f"{location}/?{query}" if query else location
