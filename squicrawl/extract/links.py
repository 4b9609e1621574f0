"""The links of a parsed page: where they lead, what they say and where they stand. `extract.html` asks."""

import re
from itertools import filterfalse
from typing import NamedTuple

from turbohtml import Element, Node

from squicrawl.extract.hrefs import HrefResolver
from squicrawl.model.text import has_email
from squicrawl.model.urls import Target, path_of, resolve

MAX_ANCHOR_TEXT = 500
IN_HEAD = "link"  # the landmark of a <link> element
_LANDMARKS = "nav, footer, aside, header, article, main"
_MAX_FEEDS = 50

_FEED_TYPES = ("application/rss+xml", "application/atom+xml", "application/feed+json", "application/rdf+xml")
# The relations by which a <link> names another page for readers.
_PAGE_RELATIONS = frozenset((
    "next", "prev", "previous", "first", "last", "up", "start", "home", "top", "index", "contents", "toc",
    "chapter", "section", "subsection", "appendix", "glossary", "archives", "help", "search",
    "author", "me", "license", "copyright", "alternate", "canonical",
))  # fmt: skip
_PAGE_TYPES = ("", "text/html", "application/xhtml+xml")
_MACHINE_FORMAT = re.compile(r"(?i)\.(?:xml|rss|atom|rdf|json|css|js|txt|md|pdf|ics)(?:[?#]|$)")
_REFRESH = re.compile(r"""(?is)\s*+[\d.]++(?:\s*+[;,]|\s)\s*+(?:url\s*+=\s*+)?(?:"([^"]*)|'([^']*)|(.*))""")


class HeadLinks(NamedTuple):
    """The hrefs of a page's <link> elements, by what they name."""

    pages: list[str]
    feeds: list[str]
    canonicals: list[str]


class PageLinks(NamedTuple):
    """Each target that a page leads to, and what is known of the first link that leads there."""

    targets: tuple[Target, ...]
    texts: tuple[str, ...]
    landmarks: tuple[str, ...]  # the nearest one around the link, such as `nav`, or IN_HEAD, or empty
    unfollowed: frozenset[Target]  # only links with rel=nofollow lead there
    with_repeats: int  # how many links the body has

    @property
    def in_body(self) -> int:
        """How many of the targets the body leads to."""
        return len(self.targets) - self.landmarks.count(IN_HEAD)


def head_links_of(page: Node) -> HeadLinks:
    found = HeadLinks([], [], [])
    for link in page.find_all("link"):
        href = (link.attr("href") or "").strip()
        relations = (link.attr("rel") or "").lower().split()
        if not href or (_PAGE_RELATIONS.isdisjoint(relations) and "blogroll" not in relations):
            continue
        media_type = (link.attr("type") or "").partition(";")[0].strip().lower()
        if "alternate" in relations and _is_feed(media_type, href):
            found.feeds.append(href)
        elif "blogroll" in relations or _is_for_readers(relations, media_type, href):
            found.pages.append(href)
        if "canonical" in relations:
            found.canonicals.append(href)
    return found


def feeds_of(hrefs: list[str], resolver: HrefResolver) -> tuple[Target, ...]:
    """Those of comments come last. One whose URL holds an e-mail address is left out, since a site's feed is shown."""
    feeds = [feed for feed in resolver.targets_of(hrefs[:_MAX_FEEDS]) if not has_email(feed.url)]
    return tuple(sorted(feeds, key=is_for_comments))


def canonical_of(hrefs: list[str], resolver: HrefResolver) -> str | None:
    """A page that names two different ones names none."""
    urls = [target.url for target in resolver.targets_of(hrefs)]
    return urls[0] if len(urls) == 1 and not has_email(urls[0]) else None


def is_for_comments(feed: Target) -> bool:
    return "comments" in path_of(feed.url).lower()


def refresh_href(content: str) -> str:
    """Where a Refresh header, or the <meta> that stands for one, leads."""
    found = _REFRESH.match(content)
    return found[found.lastindex or 0] if found else ""


def refreshes_of(page: Node, url: str, header: str) -> list[str]:
    hrefs = [refresh_href(meta.attr("content") or "") for meta in page.select("meta[http-equiv=refresh i]")]
    if href := refresh_href(header):
        hrefs.append(resolve(href, url) or "")  # <base> does not apply to a header
    return hrefs


def links_of(page: Node, resolver: HrefResolver, refreshes: list[str], in_head: list[str]) -> PageLinks:
    """Refreshes come first, then the body's links, then the head's.

    Links with rel=nofollow come last of all, so that any other link to the same target wins.
    """
    in_body = _linking_elements(page)
    nofollow = page.select("a[rel*=nofollow i]") + page.select("area[rel*=nofollow i]")
    followed = list(filterfalse(set(nofollow).__contains__, in_body)) if nofollow else in_body
    element_of_followed = _first_with_each_href(followed)
    element_of_nofollow = _first_with_each_href(nofollow)

    href_of = resolver.targets_of([*refreshes, *element_of_followed, *in_head, *element_of_nofollow])
    element_of = element_of_nofollow | element_of_followed
    first_links = list(map(element_of.get, href_of.values()))
    only_nofollow = set(element_of_nofollow).difference(refreshes, element_of_followed, in_head)
    return PageLinks(
        targets=tuple(href_of),
        texts=_texts_of(first_links, page),
        landmarks=tuple(map(_landmark_of, first_links)),
        unfollowed=frozenset([target for target, href in href_of.items() if href in only_nofollow]),
        with_repeats=len(in_body),
    )


def _first_with_each_href(elements: list[Element]) -> dict[str, Element]:
    first: dict[str, Element] = {}
    for element in elements:
        first.setdefault(element.attr("href") or _frame_source(element), element)
    return first


def _linking_elements(page: Node) -> list[Element]:
    """In the page's order. A search for one tag uses an index and is many times quicker, and mostly that will do."""
    others = ["area", "frame", "iframe"]
    has_others = any(map(page.find, others))
    return list(page.iter_elements(["a", *others])) if has_others else page.find_all("a")


def _frame_source(element: Element) -> str:
    return (element.attr("src") or "") if element.tag in ("frame", "iframe") else ""


def _texts_of(links: list[Element | None], page: Node) -> tuple[str, ...]:
    """An anchor that holds another has no text of its own, as copying it for each would take quadratic time."""
    if page.select_one("a a"):
        links = [None if link and link.find("a") else link for link in links]
    return tuple([link.text[:MAX_ANCHOR_TEXT] if link and link.tag == "a" else "" for link in links])


def _landmark_of(element: Element | None) -> str:
    if element is None:
        return IN_HEAD
    landmark = element.closest(_LANDMARKS)
    return landmark.tag if landmark else ""


def _is_feed(media_type: str, href: str) -> bool:
    # JSON Feed 1.0 used the plain JSON type, which also marks APIs.
    return media_type in _FEED_TYPES or (media_type == "application/json" and "feed" in href)


def _is_for_readers(relations: list[str], media_type: str, href: str) -> bool:
    is_resource = "stylesheet" in relations or "icon" in relations
    return media_type in _PAGE_TYPES and not is_resource and not _MACHINE_FORMAT.search(href)
