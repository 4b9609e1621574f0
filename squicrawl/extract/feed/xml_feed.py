"""Read well-formed RSS and Atom. `salvage.py` uses the same steps for the sound parts of a damaged feed."""

import re
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache

from lxml import etree

from squicrawl.extract.feed.fields import author_names, permalink, plain_title
from squicrawl.extract.feed.records import Enclosure, Feed
from squicrawl.extract.feed.safe_html import text_as_html
from squicrawl.extract.markup import Element, elements, name_of, text_of
from squicrawl.model.urls import resolve

_XML_BASE = "{http://www.w3.org/XML/1998/namespace}base"
# Extensions that reuse the names `title`, `content` and `description`, in any spelling, declared or not.
_MEDIA = re.compile(r"(?i)mrss|yahoo\.com|itunes|google\.com/schemas/play|/media\b|^media:")
_MEDIA_CONTAINERS = ("media:group", "media:content")
_AVATAR = "gravatar.com/avatar/"  # WordPress lists the author's picture as the first media file of every post
_PREFIX = re.compile(r"(</?)\w+:")
# In HTML these cannot close themselves, and would swallow the rest.
_SELF_CLOSED = re.compile(r"<(?:iframe|script|style|textarea|title|video|audio|object)\b[^<>]*/>")


def read_sound_feed(text: str, url: str) -> Feed:
    """Raises Damaged if the feed is not well-formed."""
    return read_elements(elements(text), url)


def read_elements(closing: Iterable[Element], url: str) -> Feed:
    """Build a feed from its elements, which come in the order in which they close."""
    feed = Feed()
    for element in closing:
        name = _name(element)
        parent = element.getparent()
        if name in ("entry", "item"):
            add_entry(feed, element, url)
            element.clear()
        elif name in ("title", "link", "author", "complete") and parent is not None and _is_channel(parent):
            _add_detail(feed, element, url)
    # The feed's authors may stand after some or all of its entries.
    if feed.authors:
        feed.entries = [entry if entry.authors else replace(entry, authors=feed.authors) for entry in feed.entries]
    return feed


def _is_channel(element: Element) -> bool:
    return _name(element) in ("feed", "channel")


def _add_detail(feed: Feed, element: Element, url: str) -> None:
    match _name(element), _relation(element):
        case "title", _:
            feed.title = feed.title or _title(element)
        case "author", _:
            feed.authors = author_names([*feed.authors, _person(element)])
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
    parts = _parts_of(element)

    def first(*names: str) -> Element | None:
        return next((parts[name] for name in names if name in parts), None)

    guid = first("id", "guid")
    content = first("encoded", "content")
    teaser = first("description", "summary", "media:description", "media:summary")
    markup = teaser if content is None else content
    feed.add(
        guid=text_of(guid),
        link=_entry_link(element, guid, url),
        enclosure=_enclosure(element, url) or (_thumbnail(element, url) if content is None else None),
        title=_title(first("title", "media:title")),
        published=text_of(first("published", "pubdate", "issued", "date")),
        updated=text_of(first("updated", "modified")),
        authors=_authors(element) or _authors(first("source")),
        content=_markup(content),
        teaser=_markup(teaser),
        base=base_of(element if markup is None else markup, url),
    )


def _parts_of(entry: Element) -> dict[str, Element]:
    """The first child of each name that is not empty, and then those inside Media RSS's containers."""
    own: dict[str, Element] = {}
    of_media: dict[str, Element] = {}
    for child in entry:
        name = _name(child)
        is_media_file = name == "content" and child.get("url")
        if name in _MEDIA_CONTAINERS:
            of_media = {_name(part): part for part in child if part.text} | of_media
        elif (child.text or len(child)) and not is_media_file:
            own.setdefault(name, child)
    return of_media | own


def _entry_link(entry: Element, guid: Element | None, url: str) -> str | None:
    for child in _children(entry, "link"):
        if _relation(child) == "alternate" and (link := _link(child, url)):
            return link
    is_permalink = guid is not None and guid.get("isPermaLink", "").lower() != "false"
    return permalink(text_of(guid)) if is_permalink else None


def _enclosure(entry: Element, url: str) -> Enclosure | None:
    links = [link for link in _children(entry, "link") if _relation(link) == "enclosure"]
    for child in (*links, *_children(entry, "enclosure"), *_children(entry, "media:content")):
        link = _link(child, url)
        if link and _AVATAR not in link:
            return Enclosure(link, child.get("type") or child.get("medium") or "")
    return None


def _thumbnail(entry: Element, url: str) -> Enclosure | None:
    """It may be all that a video's entry has to show. Beside a whole post it is mostly the author's picture."""
    for parent in (entry, *_children(entry, "media:group")):
        for thumbnail in _children(parent, "media:thumbnail"):
            if link := _link(thumbnail, url):
                return Enclosure(link, "image")
    return None


def _authors(element: Element | None) -> list[str]:
    """Feeds repeat their authors under several names, so only the best kind that is there is taken."""
    if element is None:
        return []
    for name in ("creator", "author", "media:author"):
        if people := [person for child in _children(element, name) if (person := _person(child))]:
            return people
    return []


def _children(element: Element, name: str) -> list[Element]:
    return [child for child in element if _name(child) == name]


def base_of(element: Element, url: str) -> str:
    """The URL that links within an element are relative to, in a document at `url`."""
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
    return text_as_html(text) if kind.startswith(("text", "plain")) and "html" not in kind else text
