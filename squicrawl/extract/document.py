"""Know a document by its content, since its name and its Content-Type are often wrong."""

import html
import re

from squicrawl.extract.feed import Feed, read_json_feed, read_xml_feed
from squicrawl.extract.html import Html
from squicrawl.extract.markup import Unreadable, root_name
from squicrawl.extract.opml import Opml, read_opml
from squicrawl.extract.sitemap import Sitemap, read_text_sitemap, read_xml_sitemap

Document = Html | Feed | Opml | Sitemap


def read_document(text: str, url: str, content_type: str = "", encoding: str = "utf-8") -> Document | None:
    """None stands for a kind that we do not read. Raises Unreadable for a broken or dangerous one."""
    start = text[:1000].lstrip("\ufeff \t\r\n")
    if start.startswith("{"):
        is_feed = "jsonfeed.org" in text or ('"items"' in text and '"version"' in text)
        return read_json_feed(text.lstrip("\ufeff"), url) if is_feed else None
    if re.match(r"(?i)https?://\S+\s*?(?:[\r\n]|$)", start):
        return read_text_sitemap(text.lstrip("\ufeff"))
    root = root_name(text)
    try:
        if root in ("rss", "feed", "rdf"):
            return read_xml_feed(text, url)
        if root in ("urlset", "sitemapindex"):
            return read_xml_sitemap(text, is_index=root == "sitemapindex")
    except UnicodeDecodeError as error:  # the parser's recovery let half a surrogate pair through
        raise Unreadable("malformed XML") from error
    if root in ("opml", "outline") or (root != "html" and re.search(r"(?i)<outline\b[^<]*xmlUrl", text[:5000])):
        return read_opml(text)
    if "html" in content_type or (root == "html" and start.startswith("<")) or (root and not content_type):
        return Html(text, url, encoding)
    return Html(f"<pre>{html.escape(text)}", url) if content_type.startswith("text/plain") else None
