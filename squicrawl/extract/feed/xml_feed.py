"""Well-formed RSS and Atom."""

import html
import re
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache

from lxml import etree

from squicrawl.extract.feed.records import Feed, author_name, permalink, plain_title
from squicrawl.extract.markup import Element, elements, name_of, text_of
from squicrawl.model.urls import resolve

_XML_BASE = "{http://www.w3.org/XML/1998/namespace}base"
# Extensions that reuse the names `title`, `content` and `description`, in any spelling, declared or not.
_MEDIA = re.compile(r"(?i)mrss|yahoo\.com|itunes|google\.com/schemas/play|/media\b|^media:")
_PREFIX = re.compile(r"(</?)\w+:")
# In HTML these cannot close themselves, and would swallow the rest.
_SELF_CLOSED = re.compile(r"<(?:iframe|script|style|textarea|title|video|audio|object)\b[^<>]*/>")


def read_sound_feed(text: str, url: str) -> Feed:
    """Raises Damaged for any other."""
    return read_elements(elements(text), url)


def read_elements(closing: Iterable[Element], url: str) -> Feed:
    feed = Feed()
    for element in closing:
        name, parent = _name(element), element.getparent()
        if name in ("entry", "item"):
            add_entry(feed, element, url)
            element.clear()
        elif name in ("title", "link", "author", "complete") and parent is not None and _is_channel(parent):
            _add_detail(feed, element, url)
    if feed.author:  # it may stand after the entries
        feed.entries = [entry if entry.author else replace(entry, author=feed.author) for entry in feed.entries]
    return feed


def _is_channel(element: Element) -> bool:
    return _name(element) in ("feed", "channel")


def _add_detail(feed: Feed, element: Element, url: str) -> None:
    match _name(element), _relation(element):
        case "title", _:
            feed.title = feed.title or _title(element)
        case "author", _:
            feed.author = feed.author or author_name(_person(element))
        case "complete", _:
            feed.complete |= "syndication/history" in element.tag
        case "link", "alternate":
            feed.home = feed.home or _link(element, url)
        case "link", "self":
            feed.own_url = _link(element, url)
        case "link", "next":
            feed.next = _link(element, url)
        case "link", "prev-archive":
            feed.prev_archive = _link(element, url)


def add_entry(feed: Feed, element: Element, url: str) -> None:
    children: dict[str, Element] = {}
    link = enclosure = None
    for child in element:
        name = _name(child)
        if name == "link" and _relation(child) == "alternate":
            link = link or _link(child, url)
        elif (name == "link" and _relation(child) == "enclosure") or name in ("enclosure", "media:content"):
            enclosure = enclosure or _link(child, url)
        if name in ("media:group", "media:content"):
            children = {_name(part): part for part in child if part.text} | children
        elif (child.text or len(child)) and not (name == "content" and child.get("url")):
            children.setdefault(name, child)

    def first(*names: str) -> Element | None:
        return next((children[name] for name in names if name in children), None)

    guid = first("id", "guid")
    content = first("encoded", "content")
    teaser = first("description", "summary", "media:description", "media:summary")
    if not link and guid is not None and guid.get("isPermaLink", "").lower() != "false":
        link = permalink(text_of(guid))
    feed.add(
        guid=text_of(guid),
        link=link,
        enclosure=enclosure,
        title=_title(first("title", "media:title")),
        published=text_of(first("published", "pubdate", "issued", "date")),
        updated=text_of(first("updated", "modified")),
        author=_person(first("creator", "author", "media:author")),
        content=_markup(content),
        teaser=_markup(teaser),
        base=base_of(element if content is None else content, url),
    )


def base_of(element: Element, url: str) -> str:
    for node in reversed([element, *element.iterancestors()]):
        if base := node.get(_XML_BASE):
            url = resolve(base, url) or url
    return url


def _name(element: Element) -> str:
    """As `name_of`, with `media:` before the name of a media extension."""
    return _name_of_tag(element.tag) if isinstance(element.tag, str) else ""


@lru_cache(maxsize=1000)
def _name_of_tag(tag: str) -> str:
    name = tag.rpartition("}")[2].rpartition(":")[2].lower()
    return f"media:{name}" if _MEDIA.search(tag[: -len(name)]) else name


def _relation(link: Element) -> str:
    return link.get("rel", "alternate").strip().lower().removeprefix("http://www.iana.org/assignments/relation/")


def _link(element: Element, url: str) -> str | None:
    return permalink(element.get("href") or element.get("url") or text_of(element), base_of(element, url))


def _title(element: Element | None) -> str | None:
    return None if element is None else plain_title(text_of(element), element.get("type"))


def _person(element: Element | None) -> str:
    if element is None or not len(element):
        return text_of(element)
    return text_of(next((child for child in element if name_of(child) == "name"), None))


def _markup(element: Element | None) -> str:
    """The element's content as HTML."""
    if element is None:
        return ""
    if len(element):
        return _SELF_CLOSED.sub("", _PREFIX.sub(r"\1", etree.tostring(element, encoding="unicode", with_tail=False)))
    kind = element.get("type", "text" if _name(element) in ("content", "summary") else "html")
    text = (element.text or "").strip()
    return html.escape(text) if kind.startswith(("text", "plain")) and "html" not in kind else text
