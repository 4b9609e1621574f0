"""OPML lists. Real exports are so often ill-formed that their outlines are scanned for, not parsed."""

import html
import re
from dataclasses import dataclass, field

from squicrawl.extract.feed.fields import plain_title
from squicrawl.extract.markup import refuse_entities

_ATTRIBUTE = re.compile(r"""(?i)(?<![\w:-])(xmlUrl|htmlUrl|url|type|text|title)\s*=\s*(?:"([^"<]*)"|'([^'<]*)')""")
_OUTLINE_START = re.compile(r"(?i)<outline\b")
_COMMENT = re.compile(r"(?s)<!--.*?(?:-->|\Z)")
# Whole references only: HTML's rules would read the `&copy` of `?a=1&copy=2` as one.
_REFERENCE = re.compile(r"&(?:amp|lt|gt|quot|apos|#\d{1,7}|#x[\da-fA-F]{1,6});")
# Readers export `feed://host/path` for http, and `feed:https://host/path`.
_FEED_SCHEME = re.compile(r"(?i)^(?:feed|itpc|pcast):(?:/*(?=https?://)|(//))")


@dataclass(slots=True)
class Outline:
    """The URLs of one outline: a feed with its site, another list, or a plain link."""

    feed: str | None = None
    include: str | None = None
    page: str | None = None
    name: str | None = None  # what the list's author calls the blog

    @property
    def url(self) -> str | None:
        """The one that the `feeds` spider reads."""
        return self.feed or self.include or self.page


@dataclass(slots=True)
class Opml:
    """A list of feeds, with its folders flattened."""

    outlines: list[Outline] = field(default_factory=list)


def read_opml(text: str) -> Opml:
    refuse_entities(text)
    opml = Opml()
    _, *tags = _OUTLINE_START.split(_COMMENT.sub("", text))
    for tag in tags:
        attributes = _ATTRIBUTE.findall(tag)
        outline = _outline({name.lower(): _unescape(double or single) for name, double, single in attributes})
        if outline.url:
            opml.outlines.append(outline)
    return opml


def _outline(attributes: dict[str, str]) -> Outline:
    url = _web_url(attributes.get("url"))
    if url and (attributes.get("type", "").lower() == "include" or url.lower().endswith(".opml")):
        return Outline(include=url)
    # Readers show `text`, which is the one that their users edit. Some fill it with the URL, for want of a name.
    names = (plain_title(attributes.get(attribute, "")) for attribute in ("text", "title"))
    return Outline(
        feed=_web_url(attributes.get("xmlurl")),
        page=_web_url(attributes.get("htmlurl")) or url,
        name=next((name for name in names if name and "://" not in name), None),
    )


def _web_url(url: str | None) -> str | None:
    return _FEED_SCHEME.sub(lambda scheme: "http://" if scheme[1] else "", url) if url else None


def _unescape(value: str) -> str:
    return _REFERENCE.sub(lambda reference: html.unescape(reference[0]), value).strip()
