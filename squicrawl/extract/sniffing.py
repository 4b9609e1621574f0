"""Know a document by how it starts, since its name and its Content-Type are often wrong.

The HTTP client asks whether a body is worth downloading, and `extract.document` how to read it.
"""

import re
from enum import Enum, auto

from frostwork.encoding import bom_encoding, decode

from squicrawl.extract.compression import GZIP_MAGIC
from squicrawl.extract.markup import root_name

_USUAL_PAGE = re.compile(rb"(?i)\s*+(?:<!doctype html[^<>\[]*+>\s*+)?<html[\s>]")
_JSON_FEED = re.compile(r'jsonfeed\.org|"(?:feed_url|home_page_url|content_html|content_text|date_published)"\s*:')
_VERSIONED_ITEMS = re.compile(r'(?s)(?=.*"version"\s*:).*"items"\s*:\s*\[')
_LINE_WITH_URL = re.compile(r"(?i)https?://\S+\s*?(?:[\r\n]|$)")
_OUTLINE = re.compile(r"(?i)<outline\b[^<]*xmlUrl")


class BodyKind(Enum):
    """What a body is."""

    PAGE = auto()
    PLAIN_TEXT = auto()
    XML_FEED = auto()
    JSON_FEED = auto()
    SITEMAP = auto()
    SITEMAP_INDEX = auto()
    TEXT_SITEMAP = auto()
    OPML = auto()
    GZIP = auto()  # unpack the start and ask again
    UNDECIDED = auto()  # the start ends before the first element; ask again with more
    OTHER = auto()  # nothing that we read


_KIND_OF_ROOT = {
    "rss": BodyKind.XML_FEED,
    "feed": BodyKind.XML_FEED,
    "rdf": BodyKind.XML_FEED,
    "urlset": BodyKind.SITEMAP,
    "sitemapindex": BodyKind.SITEMAP_INDEX,
    "opml": BodyKind.OPML,
    "outline": BodyKind.OPML,
}


def kind_of(start: bytes, content_type: str) -> BodyKind:
    """What a body is, from its first kilobyte or more. `content_type` is in lower case, and may be empty."""
    if start.startswith(GZIP_MAGIC):
        return BodyKind.GZIP
    if "html" in content_type and _USUAL_PAGE.match(start):
        return BodyKind.PAGE
    encoding, bom_size = bom_encoding(start) or ("latin1", 0)
    text = decode(start[bom_size:], encoding).lstrip("\ufeff \t\r\n")
    if text.startswith("{"):
        is_feed = "feed+json" in content_type or _JSON_FEED.search(text) or _VERSIONED_ITEMS.match(text)
        return BodyKind.JSON_FEED if is_feed else BodyKind.OTHER
    if _LINE_WITH_URL.match(text):
        return BodyKind.TEXT_SITEMAP
    is_markup = text.startswith("<")
    if not is_markup and "\0" in text and "html" not in content_type:
        return BodyKind.OTHER  # such as an archive whose first file is XML
    root = root_name(text)
    if root in _KIND_OF_ROOT:
        return _KIND_OF_ROOT[root]
    if root != "html" and _OUTLINE.search(text):
        return BodyKind.OPML
    if not root and text.startswith("<?xml"):
        return BodyKind.UNDECIDED
    if "html" in content_type or (root == "html" and is_markup) or (root and not content_type):
        return BodyKind.PAGE
    if content_type.startswith("text/plain"):
        return BodyKind.PLAIN_TEXT
    return BodyKind.UNDECIDED if not root and (is_markup or not text) else BodyKind.OTHER
