"""RSS, Atom and JSON feeds."""

import html
import json
import re
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

from lxml import etree

from squicrawl.extract.html import Html
from squicrawl.extract.markup import Element, Unreadable, elements, name_of, parse_date, text_of
from squicrawl.model.text import clean_title
from squicrawl.model.urls import Target, resolve

_XML_BASE = "{http://www.w3.org/XML/1998/namespace}base"
# Extensions that reuse the names `title`, `content` and `description` for something else.
_FOREIGN = ("search.yahoo.com/mrss", "itunes.com", "google.com/schemas/play")


@dataclass(slots=True)
class Entry:
    guid: str
    url: str
    title: str | None
    published: str | None
    updated: str | None
    text: str
    links: list[Target]


@dataclass(slots=True)
class Feed:
    title: str | None = None
    own_url: str | None = None
    home: str | None = None
    next: str | None = None
    prev_archive: str | None = None
    complete: bool = False  # RFC 5005: what is not here is no longer part of the feed
    entries: list[Entry] = field(default_factory=list)


def read_xml_feed(text: str, url: str) -> Feed:
    feed = Feed()
    for element in elements(text):
        name, parent = name_of(element), element.getparent()
        if name in ("entry", "item"):
            if entry := _xml_entry(element, url):
                feed.entries.append(entry)
            element.clear()
        elif parent is None or name_of(parent) not in ("feed", "channel"):
            continue
        elif name == "title":
            feed.title = feed.title or _title(element)
        elif name == "complete" and "syndication/history" in element.tag:
            feed.complete = True
        elif name == "link":
            relation, link = _relation(element), _link(element, url)
            if relation == "alternate":
                feed.home = feed.home or link
            elif relation == "self":
                feed.own_url = link
            elif relation == "next":
                feed.next = link
            elif relation == "prev-archive":
                feed.prev_archive = link
    return feed


def _xml_entry(element: Element, url: str) -> Entry | None:
    children: dict[str, Element] = {}
    link = None
    for child in element:
        name = name_of(child)
        if name == "link" and _relation(child) == "alternate":
            link = link or _link(child, url)
        elif name and not any(namespace in child.tag for namespace in _FOREIGN) and (child.text or len(child)):
            children.setdefault(name, child)

    def first(*names: str) -> Element | None:
        return next((children[name] for name in names if name in children), None)

    guid = first("id", "guid")
    if not link and guid is not None and name_of(guid) == "guid" and guid.get("isPermaLink", "").lower() != "false":
        link = _permalink(text_of(guid), "about:blank")
    if not link:
        return None
    content = first("encoded", "content", "description", "summary")
    return _entry(
        text_of(guid),
        link,
        _title(first("title")),
        parse_date(text_of(first("published", "pubdate", "issued", "date"))),
        parse_date(text_of(first("updated", "modified"))),
        Html(_markup(content), _base(content, url)) if content is not None else None,
    )


def _relation(link: Element) -> str:
    return link.get("rel", "alternate").strip().lower().removeprefix("http://www.iana.org/assignments/relation/")


def _link(element: Element, url: str) -> str | None:
    return _permalink(element.get("href") or text_of(element), _base(element, url))


def _base(element: Element, url: str) -> str:
    for node in reversed([element, *element.iterancestors()]):
        if base := node.get(_XML_BASE):
            url = resolve(base, url) or url
    return url


def _permalink(href: str, base: str) -> str | None:
    """An entry's link keeps its fragment and its query: they may be all that tells two entries apart."""
    url = resolve(href.strip(), base) if href.strip() else None
    fragment = href.strip().partition("#")[2]
    return f"{url}#{quote(fragment, '/%:?=&;,+!$()*~', errors='replace')}" if url and fragment else url


def _markup(element: Element) -> str:
    """The element's content as HTML."""
    if len(element):
        markup = re.sub(r"(</?)\w+:", r"\1", etree.tostring(element, encoding="unicode", with_tail=False))
        # In HTML these cannot close themselves, and would swallow the rest.
        return re.sub(r"<(?:iframe|script|style|textarea|title|video|audio|object)\b[^<>]*/>", "", markup)
    plain = element.get("type", "text" if name_of(element) in ("content", "summary") else "html").startswith("text")
    return html.escape(element.text or "") if plain and "html" not in element.get("type", "") else element.text or ""


def _title(element: Element | None) -> str | None:
    text = text_of(element)
    is_html = element is not None and element.get("type") in ("html", "text/html")
    return clean_title(html.unescape(re.sub(r"<[^<>]*>", "", text)) if is_html else text)


def read_json_feed(text: str, url: str) -> Feed:
    try:
        document = json.loads(text, strict=False)
    except (ValueError, RecursionError) as error:
        raise Unreadable("malformed JSON") from error
    if not isinstance(document, dict) or not isinstance(document.get("items"), list):
        raise Unreadable("not a feed")
    feed = Feed(
        title=clean_title(_string(document, "title")),
        own_url=_permalink(_string(document, "feed_url"), url),
        home=_permalink(_string(document, "home_page_url"), url),
        next=_permalink(_string(document, "next_url"), url),
    )
    for item in document["items"]:
        if isinstance(item, dict) and (link := _permalink(_string(item, "url"), url)):
            content = _string(item, "content_html") or html.escape(
                _string(item, "content_text") or _string(item, "summary")
            )
            published, updated = (parse_date(_string(item, key)) for key in ("date_published", "date_modified"))
            title = clean_title(_string(item, "title"))
            feed.entries.append(_entry(_string(item, "id"), link, title, published, updated, Html(content, url)))
    return feed


def _string(record: dict[str, Any], key: str) -> str:
    value = record.get(key)
    return str(value) if isinstance(value, str | int) else ""


def _entry(
    guid: str, url: str, title: str | None, published: str | None, updated: str | None, content: Html | None
) -> Entry:
    links = list(content.links) if content else []
    text = content.text if content else ""
    return Entry(guid or url, url, title, published or updated, updated, text, links)
