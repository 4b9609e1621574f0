"""Read well-formed RSS and Atom. `salvage.py` uses the same steps for the intact parts of a damaged feed."""

import re
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache

from lxml import etree

from squicrawl.extract.feed.fields import author_names, permalink, plain_title
from squicrawl.extract.feed.records import Enclosure, Feed
from squicrawl.extract.feed.safe_html import text_as_html
from squicrawl.extract.markup import Element, elements, local_name, name_of, text_of
from squicrawl.model.urls import resolve

Children = dict[str, list[Element]]  # of one element, by their names

_XML_BASE = "{http://www.w3.org/XML/1998/namespace}base"
# Extensions that reuse the names `title`, `content` and `description`, in any spelling, declared or not.
_MEDIA = re.compile(r"(?i)mrss|yahoo\.com|itunes|google\.com/schemas/play|/media\b|^media:")
_AVATAR = "gravatar.com/avatar/"  # WordPress lists the author's picture as the first media file of every post
_PREFIX = re.compile(r"(</?)\w+:")
# In HTML these cannot close themselves, and would swallow the rest.
_SELF_CLOSED = re.compile(
    r"(<(a|audio|b|code|div|em|i|iframe|object|script|strong|style|textarea|title|video)\b[^<>]*)/>"
)


def read_well_formed_feed(text: str, url: str) -> Feed:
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
            _add_channel_field(feed, element, url)
    # The feed's authors may stand after some or all of its entries.
    if feed.authors:
        feed.entries = [entry if entry.authors else replace(entry, authors=feed.authors) for entry in feed.entries]
    return feed


def _is_channel(element: Element) -> bool:
    return _name(element) in ("feed", "channel")


def _add_channel_field(feed: Feed, element: Element, url: str) -> None:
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
    children = _children_of(element)
    guid = _first(children, "id", "guid")
    content = _first(children, "encoded", "content")
    teaser = _first(children, "description", "summary", "media:description", "media:summary")
    markup = teaser if content is None else content
    feed.add(
        guid=text_of(guid),
        link=_entry_link(children, guid, url),
        enclosure=_enclosure(children, url) or (_thumbnail(children, url) if content is None else None),
        title=_title(_first(children, "title", "media:title")),
        published=text_of(_first(children, "published", "pubdate", "issued", "date")),
        updated=text_of(_first(children, "updated", "modified")),
        authors=_authors(children) or _authors(_children_of(_first(children, "source"))),
        content=_markup(content),
        teaser=_markup(teaser),
        base=base_of(element if markup is None else markup, url),
    )


def _children_of(element: Element | None) -> Children:
    """What Media RSS's containers say of their files is taken as said of the entry, after its own children."""
    children: Children = {}
    for child in () if element is None else element:
        children.setdefault(_name(child), []).append(child)
    for container in (*children.get("media:group", ()), *children.get("media:content", ())):
        for child in container:
            if (name := _name(child)) != "media:content":  # a group's files are alternatives, and often only players
                children.setdefault(name, []).append(child)
    return children


def _first(children: Children, *names: str) -> Element | None:
    """The first that is not empty, of the first name that has one."""
    for name in names:
        for child in children.get(name, ()):
            is_media_file = name == "content" and child.get("url")
            if (child.text or len(child)) and not is_media_file:
                return child
    return None


def _entry_link(children: Children, guid: Element | None, url: str) -> str | None:
    for child in children.get("link", ()):
        if _relation(child) == "alternate" and (link := _link(child, url)):
            return link
    is_permalink = guid is not None and guid.get("isPermaLink", "").lower() != "false"
    return permalink(text_of(guid)) if is_permalink else None


def _enclosure(children: Children, url: str) -> Enclosure | None:
    links = [link for link in children.get("link", ()) if _relation(link) == "enclosure"]
    for child in (*links, *children.get("enclosure", ()), *children.get("media:content", ())):
        link = _link(child, url)
        if link and _AVATAR not in link:
            return Enclosure(link, child.get("type") or child.get("medium") or "")
    return None


def _thumbnail(children: Children, url: str) -> Enclosure | None:
    """It may be all that a video's entry has to show. Beside a whole post it is mostly the author's picture."""
    for thumbnail in children.get("media:thumbnail", ()):
        if link := _link(thumbnail, url):
            return Enclosure(link, "image")
    return None


def _authors(children: Children) -> list[str]:
    """Feeds repeat their authors under several names, so only the best kind that is there is taken."""
    for name in ("creator", "author", "media:author"):
        if people := [person for child in children.get(name, ()) if (person := _person(child))]:
            return people
    return []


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
    name = local_name(tag)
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
        xhtml = etree.tostring(element, encoding="unicode", with_tail=False)
        without_prefixes = _PREFIX.sub(r"\1", xhtml)
        return _SELF_CLOSED.sub(r"\1></\2>", without_prefixes)
    kind = element.get("type", "text" if _name(element) in ("content", "summary") else "html")
    text = (element.text or "").strip()
    return text_as_html(text) if kind.startswith(("text", "plain")) and "html" not in kind else text
