"""From a response, or a text, to the page, feed, list or sitemap that it is.

A crawl asks `extract.reader`, which builds on this module. Link extractors and seed files ask here.
"""

import html
from weakref import WeakKeyDictionary

from frostwork.encoding import declared_encoding
from scrapy.http import Response, TextResponse
from w3lib.encoding import html_to_unicode

from squicrawl.extract.feed import Feed, read_json_feed, read_xml_feed
from squicrawl.extract.html import Extras, Html, read_html
from squicrawl.extract.markup import SNIFFED_SIZE, Unreadable, is_mostly_utf8
from squicrawl.extract.opml import Opml, read_opml
from squicrawl.extract.sitemap import Sitemap, read_text_sitemap, read_xml_sitemap
from squicrawl.extract.sniffing import BodyKind, kind_of
from squicrawl.extract.source import PageSource
from squicrawl.model.reasons import Reason

Document = Html | Feed | Opml | Sitemap
Unread = PageSource | Feed | Opml | Sitemap | None  # the caller chooses the process that reads a page

# What each response that is still in memory was read as, so that it is read once however many ask.
documents: WeakKeyDictionary[Response, Document | None] = WeakKeyDictionary()


def document_of(response: Response) -> Document | None:
    """As `read_document`. A response that the crawl has not read is read in this process, without its main text."""
    if response not in documents:
        documents[response] = _read_here(source_of(response) or read_other(response))
    return documents[response]


def read_document(text: str, url: str, content_type: str = "", encoding: str = "utf-8") -> Document | None:
    """None stands for a kind that we do not read. Raises Unreadable for a broken or dangerous one."""
    return _read_here(_read_text(text, url, content_type, encoding), Extras.VISIBLE_TEXT)


def source_of(response: Response) -> PageSource | None:
    """The usual case, which needs no decoding: a response that is served as text and starts as a page does."""
    content_type = _header(response, b"Content-Type").lower()
    if isinstance(response, TextResponse) and kind_of(response.body[:SNIFFED_SIZE], content_type) is BodyKind.PAGE:
        return PageSource(response.body, response.url, response.encoding, _header(response, b"Refresh"))
    return None


def read_other(response: Response) -> Unread:
    """For a response that `source_of` does not take."""
    body = response.body
    content_type = _header(response, b"Content-Type").lower()
    # UTF-8 is the default of XML and JSON, and one bad byte must not make a guess overturn it.
    is_utf8 = "charset" not in content_type and not declared_encoding(body[:SNIFFED_SIZE]) and is_mostly_utf8(body)
    encoding, text = html_to_unicode("text/xml; charset=utf-8" if is_utf8 else content_type, body)
    return _read_text(text, response.url, content_type, encoding)


def _read_here(found: Unread, extras: Extras = Extras.NONE) -> Document | None:
    return read_html(found.bounded(), extras) if isinstance(found, PageSource) else found


def _header(response: Response, name: bytes) -> str:
    values = dict.get(response.headers, name)  # through Headers, a miss compares every name
    return values[-1].decode(errors="replace") if values else ""


def _read_text(text: str, url: str, content_type: str, encoding: str) -> Unread:
    text = text.lstrip("\ufeff")
    kind = kind_of(text[:SNIFFED_SIZE].encode(errors="replace"), content_type)
    try:
        match kind:
            case BodyKind.PAGE:
                return PageSource(text, url, encoding)
            case BodyKind.PLAIN_TEXT:
                return PageSource(f"<pre>{html.escape(text)}", url)
            case BodyKind.XML_FEED:
                return read_xml_feed(text, url)
            case BodyKind.JSON_FEED:
                return read_json_feed(text, url)
            case BodyKind.SITEMAP | BodyKind.SITEMAP_INDEX:
                return read_xml_sitemap(text, is_index=kind is BodyKind.SITEMAP_INDEX)
            case BodyKind.TEXT_SITEMAP:
                return read_text_sitemap(text)
            case BodyKind.OPML:
                return read_opml(text)
    except UnicodeDecodeError as error:  # the parser's recovery let half a surrogate pair through
        raise Unreadable(Reason.MALFORMED_XML) from error
    return None
