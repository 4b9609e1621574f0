"""RSS and Atom that are not well-formed. Each entry is read by itself, and feedparser reads the damaged ones."""

import html
import io
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any
from xml.sax.saxutils import quoteattr

from squicrawl.extract.feed.fields import permalink, plain_title
from squicrawl.extract.feed.records import Enclosure, Feed, FeedFlaw
from squicrawl.extract.feed.xml_feed import add_entry, base_of, read_elements
from squicrawl.extract.markup import Damaged, Element, cut_up, elements, name_of
from squicrawl.model.reasons import Reason

MAX_DAMAGED = 2000  # feedparser is slow, and other feeds wait meanwhile
_MAX_NAMESPACES = 50  # they are repeated for every entry
_START_TAG = re.compile(r"<(?:[\w.-]+:)?(\w+)[^<>]*>")
_WHOLE_ID = re.compile(r"(?i)</(?:\w+:)?(?:guid|id)>")
_END_TAG = re.compile(r"(?i)</(?:\w+:)?(?:item|entry)\s*>")
# A feed of one entry, for feedparser. The entry's own start tag is left out,
# since feedparser would make an id of `rdf:about`.
_WRAPPERS = {
    "item": '<rss version="2.0" {}><channel><item>{}</item></channel></rss>',
    "entry": '<feed xmlns="http://www.w3.org/2005/Atom" {}><entry>{}</entry></feed>',
}


def salvage_feed(text: str, url: str) -> Feed:
    pieces = cut_up(text, "item|entry")
    frame = list(elements(pieces.frame, recover=True))
    if not frame:
        raise Damaged(Reason.MALFORMED_XML)
    feed = read_elements(frame, url)
    channel = next((element for element in frame if name_of(element) == "channel"), frame[-1])
    base = base_of(channel, url)
    namespaces = _declarations(channel)
    feed.flaws[FeedFlaw.DAMAGED] += pieces.lost
    feed.flaws[FeedFlaw.CUT] = int(pieces.is_cut)
    damaged_count = 0
    for record in _without_broken_end(pieces.records) if pieces.is_cut else pieces.records:
        try:
            in_closing_order = list(elements(f"<channel {namespaces}>{record}</channel>"))
            add_entry(feed, in_closing_order[-2], base)
        except Damaged:
            damaged_count += 1
            if damaged_count <= MAX_DAMAGED:
                _add_damaged_entry(feed, record, namespaces, base)
            else:
                feed.flaws[FeedFlaw.DAMAGED] += 1
    if any(feed.flaws.values()):  # what seems to be missing may just not have been read
        feed.complete = False
    return feed


def _without_broken_end(records: list[str]) -> list[str]:
    """Half an entry is kept only with its id, or it would be stored a second time once it is whole."""
    if not records or _END_TAG.search(records[-1]):
        return records
    *whole, half = records
    if not _WHOLE_ID.search(half):
        return whole
    return [*whole, half[: half.rindex(">") + 1]]


def _declarations(element: Element) -> str:
    """The namespaces that an element knows, as attributes."""
    namespaces = islice(element.nsmap.items(), _MAX_NAMESPACES)
    return " ".join(f"xmlns:{prefix}={quoteattr(name)}" for prefix, name in namespaces if prefix)


def _add_damaged_entry(feed: Feed, record: str, namespaces: str, base: str) -> None:
    import feedparser  # type: ignore[import-untyped]

    start = _START_TAG.match(record)
    assert start is not None
    for element in elements(f"{start[0].rstrip('>')}/>", recover=True):
        base = base_of(element, base)
    document = _WRAPPERS[start[1].lower()].format(namespaces, _END_TAG.sub("", record[start.end() :]))
    try:
        entries = feedparser.parse(io.BytesIO(document.encode()), sanitize_html=False).entries
    except Exception:  # it raises several kinds on odd markup, and the other entries are still good
        entries = []
    count_before = _entries_read(feed)
    for entry in entries:
        _add_parsed_entry(feed, dict(entry), base)
    written = max(1, record.count("<title") - record.count("<source>"))  # two entries may have run into one
    read = _entries_read(feed) - count_before
    feed.flaws[FeedFlaw.DAMAGED] += max(0, written - read)


def _entries_read(feed: Feed) -> int:
    return len(feed.entries) + feed.flaws[FeedFlaw.NO_LINK]


def _add_parsed_entry(feed: Feed, entry: dict[str, Any], base: str) -> None:
    def links(relation: str) -> Iterator[tuple[str, str]]:
        """The URL and the media type of each."""
        for link in entry.get("links", ()):
            if link.get("rel") == relation and (url := permalink(link.get("href", ""), base)):
                yield url, link.get("type", "")

    pages = (url for url, _ in links("alternate"))
    authors = [author["name"] for author in entry.get("authors", ()) if author.get("name")]
    feed.add(
        guid=html.unescape(entry.get("id", "")),  # of a damaged entry, it comes still escaped
        link=next(pages, None) or permalink(entry.get("link", "")),
        enclosure=next(map(Enclosure._make, links("enclosure")), None),
        title=plain_title(_markup(entry.get("title_detail")), "html"),
        published=entry.get("published", ""),
        updated=entry.get("updated", ""),
        authors=authors or [entry.get("author", "")],
        content=_markup(next(iter(entry.get("content", ())), None)),
        teaser=_markup(entry.get("summary_detail")),
        base=base,
    )


def _markup(detail: dict[str, str] | None) -> str:
    """One of feedparser's texts as HTML."""
    if not detail:
        return ""
    return html.escape(detail["value"]) if detail["type"] == "text/plain" else detail["value"]
