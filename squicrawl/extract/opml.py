"""OPML lists. Real exports are so often ill-formed that their outlines are scanned for, not parsed."""

import html
import re
from dataclasses import dataclass, field

from squicrawl.extract.markup import refuse_entities

_ATTRIBUTE = re.compile(r"""(?i)(?<![\w:-])(xmlUrl|htmlUrl|url|type)\s*=\s*(?:"([^"<]*)"|'([^'<]*)')""")
# Readers export `feed://host/path` for http, and `feed:https://host/path`.
_FEED_SCHEME = re.compile(r"(?i)^(?:feed|itpc|pcast):(?:/*(?=https?://)|(//))")


@dataclass(slots=True)
class Outline:
    """The URLs of one outline: a feed with its site, another list, or a plain link."""

    feed: str | None = None
    include: str | None = None
    page: str | None = None


@dataclass(slots=True)
class Opml:
    outlines: list[Outline] = field(default_factory=list)


def read_opml(text: str) -> Opml:
    refuse_entities(text)
    opml = Opml()
    for tag in re.split(r"(?i)<outline\b", re.sub(r"(?s)<!--.*?(?:-->|\Z)", "", text))[1:]:
        found = {name.lower(): _value(double or single) for name, double, single in _ATTRIBUTE.findall(tag)}
        url = found.get("url")
        if url and (found.get("type", "").lower() == "include" or url.lower().endswith(".opml")):
            opml.outlines.append(Outline(include=url))
        elif found.keys() - {"type"}:
            opml.outlines.append(Outline(feed=found.get("xmlurl"), page=found.get("htmlurl") or url))
    return opml


def _value(attribute: str) -> str:
    return _FEED_SCHEME.sub(lambda scheme: "http://" if scheme[1] else "", _unescape(attribute))


def _unescape(value: str) -> str:
    # Whole references only: HTML's rules would read the `&copy` of `?a=1&copy=2` as one.
    return re.sub(r"&(?:amp|lt|gt|quot|apos|#\d{1,7}|#x[\da-fA-F]{1,6});", lambda m: html.unescape(m[0]), value).strip()
