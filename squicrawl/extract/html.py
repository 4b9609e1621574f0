"""An HTML page: its title, directives, links and text. Nothing is read until it is asked for."""

import re
from collections.abc import Collection
from functools import cached_property
from typing import NamedTuple

from frostwork.encoding import decode

from squicrawl.extract import main_text
from squicrawl.extract.hrefs import targets_of
from squicrawl.extract.scanning import Scanner, cut, flattened, may_be_deep, without
from squicrawl.extract.text import PageText, normalized, visible_text
from squicrawl.model.text import clean_title
from squicrawl.model.urls import Target, host_of, path_of, resolve, site_of

FEED_TYPES = ("application/rss+xml", "application/atom+xml", "application/feed+json", "application/rdf+xml")
LANDMARKS = ("nav", "footer", "aside", "header", "article", "main")  # of several around a link, the first counts
MAX_ANCHOR_TEXT = 500
_MAX_BASE = 4096  # each link holds a copy of it
_MAX_FEEDS = 50

# A page with scripts is a shell if it has no more than this.
_SHELL_LINKS = 5
_SHELL_WORDS = 20
_SHELL_LETTERS = 120
_SHELL_RAW_TEXT = 5000

_REFRESH = re.compile(r"""(?is)\s*+[\d.]++(?:\s*+[;,]|\s)\s*+(?:url\s*+=\s*+)?(?:"([^"]*)|'([^']*)|(.*))""")
_FEED_PATH = re.compile(r"(?i)[/.=](?:feeds?|rss2?|atom)(?:\.(?:xml|json|php)|/)?$|/index\.xml$|/feeds/posts/default$")
_FEED_TEXT = re.compile(r"(?i)\W*(?:rss|atom|feed|(?:rss|atom|json|web)[ -]feed|subscribe (?:by|via) rss)\W*")

_scan_page = Scanner(
    followed="a:not([rel*=nofollow i])::attr(href), area:not([rel*=nofollow i])::attr(href), frame::attr(src), "
    "iframe::attr(src), link[rel~=blogroll i]::attr(href)",
    unfollowed="a[rel*=nofollow i]::attr(href), area[rel*=nofollow i]::attr(href)",
    in_templates="template a::attr(href)",
    bases="base::attr(href)",
    refreshes="meta[http-equiv=refresh i]::attr(content)",
    meta_names="meta[content]::attr(name)",
    meta_contents="meta[name]::attr(content)",
    alternate_types="link[rel~=alternate i][href]::attr(type)",
    alternate_hrefs="link[rel~=alternate i][type]::attr(href)",
    titles="title::text",
    image_titles="svg title::text",
)
_scan_anchors = Scanner(
    hrefs="a::attr(href)",
    hrefs_and_texts="a::attr(href), a[href] ::text",
    **{landmark: f"{landmark} a::attr(href)" for landmark in LANDMARKS},
)
_scan_content = Scanner(nodes=":not(script, style, title, iframe, noembed, noframes)::text", images="img::attr(src)")
_scan_scripts = Scanner(scripts="script:not([type*=json i])", notices="noscript ::text")


class Anchor(NamedTuple):
    text: str = ""
    place: str = ""  # one of LANDMARKS, or empty


class Html:
    def __init__(self, markup: str | bytes, url: str, encoding: str = "utf-8", refresh: str = "") -> None:
        """`encoding` is that of the page as it was served, and `refresh` its Refresh header."""
        self.url, self._encoding, self._refresh = url, encoding, refresh
        if isinstance(markup, bytes) and encoding != "utf-8":
            markup = decode(markup, encoding)
        markup = markup.encode(errors="replace") if isinstance(markup, str) else markup
        self._may_be_deep = may_be_deep(markup)
        self._markup = cut(markup) if self._may_be_deep else markup

    @cached_property
    def title(self) -> str | None:
        return _line(next(filter(None, without(self._found["titles"], self._found["image_titles"])), ""))

    @cached_property
    def description(self) -> str | None:
        return _line(next((content for name, content in self.directives if name == "description"), ""))

    @cached_property
    def directives(self) -> list[tuple[str, str]]:
        """The name, in lower case, and the content of each <meta>."""
        return list(zip(map(str.lower, self._found["meta_names"]), self._found["meta_contents"], strict=True))

    @cached_property
    def feeds(self) -> list[Target]:
        """The feeds that the page declares, those of comments last."""
        alternates = zip(self._found["alternate_types"], self._found["alternate_hrefs"], strict=True)
        hrefs = [href for kind, href in alternates if href.strip() and _is_feed(kind.strip().lower(), href)]
        return sorted(self._resolved(hrefs[:_MAX_FEEDS]), key=_is_for_comments) if hrefs else []

    @cached_property
    def feed_links(self) -> list[Target]:
        """Links that look like this site's feed. Those to other sites' feeds, as in a blogroll, are left out."""
        site = site_of(self.url)
        near = (link for link in self.links if link.site == site or host_of(link.url).startswith("feeds."))
        likely = (to for to in near if _FEED_PATH.search(path_of(to.url)) or _FEED_TEXT.fullmatch(self.anchor(to).text))
        return sorted(likely, key=lambda link: (link.site != site, _is_for_comments(link)))

    @property
    def links(self) -> Collection[Target]:
        """Each place that an anchor, an area, a frame or a refresh leads to."""
        return self._href_of.keys()

    @property
    def link_count(self) -> int:
        """With repeats."""
        return len(self._followed) + len(self._found["unfollowed"])

    @cached_property
    def unfollowed(self) -> set[Target]:
        """The places that only links with rel=nofollow lead to."""
        if not self._found["unfollowed"]:
            return set()
        hrefs = set(self._found["unfollowed"]).difference(self._followed)
        return {target for target, href in self._href_of.items() if href in hrefs}

    def anchor(self, target: Target) -> Anchor:
        """Of the first link to `target`."""
        texts, places = self._anchors
        href = self._href_of.get(target, "")
        return Anchor("".join(texts.get(href, ()))[:MAX_ANCHOR_TEXT], places.get(href, ""))

    @cached_property
    def raw_text(self) -> str:
        """All text as it stands in the markup. Cheap, and good enough to compare pages."""
        return "\n".join(self._content["nodes"])

    @property
    def images(self) -> str:
        return " ".join(self._content["images"])

    @cached_property
    def is_shell(self) -> bool:
        """Whether there is next to nothing here until scripts have run."""
        if len(self.links) > _SHELL_LINKS or len(self.raw_text) > _SHELL_RAW_TEXT:
            return False
        found, words = _scan_scripts(self._shallow), self.raw_text.split()
        notices = "".join(found["notices"]).split()
        letters = len("".join(words)) - len("".join(notices))
        return bool(found["scripts"]) and len(words) - len(notices) < _SHELL_WORDS and letters < _SHELL_LETTERS

    @cached_property
    def visible_text(self) -> str:
        """All of the text, clean, with line feeds between its paragraphs."""
        return visible_text(self._markup)

    @cached_property
    def _shallow(self) -> bytes:
        return flattened(self._markup) if self._may_be_deep else self._markup

    @cached_property
    def _found(self) -> dict[str, list[str]]:
        return _scan_page(self._shallow)

    @cached_property
    def _content(self) -> dict[str, list[str]]:
        return _scan_content(self._shallow)

    @cached_property
    def _followed(self) -> list[str]:
        hrefs = without(self._found["followed"], self._found["in_templates"])
        refreshes = [_refresh_href(content) for content in self._found["refreshes"]]
        if href := _refresh_href(self._refresh):
            refreshes.append(resolve(href, self.url) or "")  # <base> has no say over a header
        return refreshes + hrefs

    @cached_property
    def _href_of(self) -> dict[Target, str]:
        """Links not to be followed come last, so that any other link to the same place wins."""
        return self._resolved(self._followed + self._found["unfollowed"])

    def _resolved(self, hrefs: list[str]) -> dict[Target, str]:
        declared = next(filter(None, self._found["bases"]), "")
        base = resolve(declared, self.url) if 0 < len(declared) <= _MAX_BASE else None
        return targets_of(hrefs, base or self.url, self._encoding)

    @cached_property
    def _anchors(self) -> tuple[dict[str, list[str]], dict[str, str]]:
        """The pieces of text of the first anchor with each href, and its place."""
        found = _scan_anchors(self._shallow)
        hrefs = iter(found["hrefs"])
        next_href = next(hrefs, None)
        texts: dict[str, list[str]] = {}
        pieces: list[str] = []
        for value in found["hrefs_and_texts"]:
            if value == next_href:
                pieces, next_href = [], next(hrefs, None)
                texts.setdefault(value, pieces)
            else:
                pieces.append(value)
        return texts, {href: landmark for landmark in reversed(LANDMARKS) for href in found[landmark]}


def texts_of(pages: list[Html]) -> list[PageText]:
    """Many at once cost less than each alone. A page too costly to divide has all of its text as main text."""
    texts = main_text.texts_of([page._markup for page in pages])
    return [
        text if text and text.main else PageText(page.visible_text, "") for page, text in zip(pages, texts, strict=True)
    ]


def _line(text: str) -> str | None:
    return (line := clean_title(text)) and normalized(line)


def _refresh_href(content: str) -> str:
    found = _REFRESH.match(content)
    return found[found.lastindex or 0] if found else ""


def _is_feed(kind: str, href: str) -> bool:
    # JSON Feed 1.0 used the plain JSON type, which also marks APIs.
    return kind.startswith(FEED_TYPES) or (kind == "application/json" and "feed" in href)


def _is_for_comments(feed: Target) -> bool:
    return "comments" in path_of(feed.url).lower()
