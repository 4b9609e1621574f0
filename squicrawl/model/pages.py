"""What the web said of a page: the content of one response, and the record that all crawls share."""

from collections.abc import Collection, Mapping
from types import MappingProxyType
from typing import NamedTuple

from msgspec import Struct

from squicrawl.model.urls import Target


class PageText(NamedTuple):
    """What search keeps of a page. Each text is clean, with line feeds between its paragraphs."""

    main: str
    rest: str
    language: str | None = None  # that of the text, or else the declared one
    published: str | None = None  # the page's own stated date, as an RFC 3339 timestamp
    canonical: str | None = None  # as the page states it, which may be wrong
    is_list: bool = False  # of other posts, such as a tag page


class PageContent(Struct, frozen=True, gc=False):
    """What one successful response held, whichever spider asked for it. None is for what was not read."""

    body_hash: int
    is_noindex: bool = False
    description: str | None = None
    language: str | None = None
    feed: str | None = None
    links: Collection[Target] | None = None  # those to other sites that may be followed
    text: PageText | None = None


class PageRecord(Struct, frozen=True, gc=False):
    """A row of the table `pages`: see store/schema/version3/pages.sql. Only `policy.pages` decides what it holds."""

    id: int
    site: int
    url: str
    is_private: bool = False

    # The latest request
    indexed: bool = False
    status: int | None = None
    error: str | None = None
    fetched_at: str = ""
    depth: int = 0
    found_on: str | None = None
    extra: str | None = None
    failing_since: int | None = None

    # The latest content
    revision: int = 0
    body_hash: int | None = None
    may_keep_text: bool = False
    title: str | None = None
    description: str | None = None
    language: str | None = None  # with `text=0`, it is detected on only a few pages of each site
    feed: str | None = None
    is_redirect: bool = False
    links_seen_at: int = 0
    links: Mapping[int, int] = MappingProxyType({})  # the id of each URL, with that of its site
