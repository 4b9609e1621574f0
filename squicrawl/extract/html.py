"""Read an HTML page: `read_html` turns its markup into an `Html` record, from a single parse.

It has no side effects. A crawl runs it in a limited child process, through `extract.reader`.
"""

import re
from enum import Flag, auto

from msgspec import Struct
from turbohtml import Node

from squicrawl.extract import fingerprints, text
from squicrawl.extract.head import Head, base_of, head_of
from squicrawl.extract.hrefs import HrefResolver
from squicrawl.extract.links import (
    PageLinks,
    canonical_of,
    feeds_of,
    head_links_of,
    is_for_comments,
    links_of,
    refreshes_of,
)
from squicrawl.extract.page_text import leads_away_from, take_page_text
from squicrawl.extract.source import PageSource
from squicrawl.model.pages import PageText
from squicrawl.model.text import has_email
from squicrawl.model.urls import Target, host_of, path_of, site_of

# A shell is a page that is nearly empty until its scripts have run. We judge it to have no more than this.
_SHELL_LINKS = 5
_SHELL_WORDS = 20
_SHELL_LETTERS = 120
_SHELL_RAW_TEXT = 5000

_FEED_PATH = re.compile(r"(?i)[/.=](?:feeds?|rss2?|atom)(?:\.(?:xml|json|php)|/)?$|/index\.xml$|/feeds/posts/default$")
_FEED_TEXT = re.compile(r"(?i)\W*(?:rss|atom|feed|(?:rss|atom|json|web)[ -]feed|subscribe (?:by|via) rss)\W*")


class Extras(Flag):
    """The parts of a reading that cost enough to be made only on request."""

    NONE = 0
    VISIBLE_TEXT = auto()
    MAIN_TEXT = auto()


class Html(Struct, frozen=True, array_like=True, gc=False):
    """All that a crawl knows of the content of an HTML page. A worker sends it as MessagePack, by these types."""

    url: str
    title: str | None
    description: str | None
    directives: tuple[tuple[str, str], ...]  # the lower-case name and content of each <meta> that forbids something
    declared_language: str | None
    feeds: tuple[Target, ...]  # those that it declares, the best first
    links: tuple[Target, ...]  # each target that it leads to, once
    link_texts: tuple[str, ...]  # of the first link to each of those
    link_landmarks: tuple[str, ...]  # likewise: the landmark around it, such as `nav`
    unfollowed: frozenset[Target]  # the targets that only links with rel=nofollow lead to
    is_shell: bool  # there is next to nothing here until scripts have run
    template: int | None  # a fingerprint without the site's name, if it is small enough to be a placeholder
    images: str  # the addresses of all its images, for comparing pages
    raw_text: str  # all its text, in any order and perhaps not clean, for comparing pages
    visible_text: str  # empty without Extras.VISIBLE_TEXT
    text: PageText | None  # None without Extras.MAIN_TEXT

    @property
    def outline(self) -> int:
        """A fingerprint that ignores numbers. It is made on demand, as trap detection needs it for only some pages."""
        return fingerprints.outline_of(self.url, self.title, self.raw_text)

    @property
    def feed_links(self) -> list[Target]:
        """Links that look like this site's feed. Those to other sites' feeds, as in a blogroll, are left out."""
        site = site_of(self.url)
        likely = [
            link
            for link, words in zip(self.links, self.link_texts, strict=True)
            if link.site == site or host_of(link.url).startswith("feeds.")
            if _FEED_PATH.search(path_of(link.url)) or _FEED_TEXT.fullmatch(words)
            if not has_email(link.url)
        ]
        return sorted(likely, key=lambda link: (link.site != site, is_for_comments(link)))


def read_markup(markup: str, url: str, extras: Extras = Extras.VISIBLE_TEXT) -> Html:
    """Read in this process, as for a feed's entry or a saved page."""
    return read_html(PageSource(markup, url).bounded(), extras)


def read_html(source: PageSource, extras: Extras) -> Html:
    """Deep markup can cost a minute here, so either limit the process or pass `source.bounded()`."""
    url = source.url
    page = source.parse()
    resolver = HrefResolver(base_of(page, url), source.encoding)
    head = head_of(page)
    head_links = head_links_of(page)
    links = links_of(page, resolver, refreshes_of(page, url, source.refresh), head_links.pages)
    images = " ".join(filter(None, [image.attr("src") for image in page.find_all("img")]))
    has_scripts = page.select_one("script:not([type*=json i])") is not None

    text.remove_non_text(page)
    is_shell = has_scripts and _is_nearly_empty(page, links)
    template = _template_of(source, page, head, links, images, is_shell)

    if Extras.MAIN_TEXT in extras:
        canonical = canonical_of(head_links.canonicals, resolver)
        page_text, visible_lines = take_page_text(page, head, leads_away_from(url, resolver), canonical)
        raw_text = f"{page_text.main}\n{page_text.rest}"  # which spares another walk through the tree
    else:
        page_text = None
        raw_text = text.raw_text_of(page)
        visible_lines = text.take_visible_lines(page) if Extras.VISIBLE_TEXT in extras else []

    return Html(
        url=url,
        title=head.title,
        description=head.description,
        directives=head.directives,
        declared_language=head.language,
        feeds=feeds_of(head_links.feeds, resolver) if head_links.feeds else (),
        links=links.targets,
        link_texts=links.texts,
        link_landmarks=links.landmarks,
        unfollowed=links.unfollowed,
        is_shell=is_shell,
        template=template,
        images=images,
        raw_text=raw_text,
        visible_text=text.joined(visible_lines) if Extras.VISIBLE_TEXT in extras else "",
        text=page_text,
    )


def _template_of(
    source: PageSource, page: Node, head: Head, links: PageLinks, images: str, is_shell: bool
) -> int | None:
    """Most pages are too large to be placeholders, which shows without reading their text."""
    has_few_links = len(links.targets) <= fingerprints.MAX_LINKS and links.with_repeats <= 2 * fingerprints.MAX_LINKS
    if not has_few_links or len(source.markup) > fingerprints.MAX_MARKUP:
        return None
    return fingerprints.template_of(source.url, head.title, text.raw_text_of(page), images, links.targets, is_shell)


def _is_nearly_empty(page: Node, links: PageLinks) -> bool:
    """A notice that scripts are needed does not count."""
    if links.in_body > _SHELL_LINKS:
        return False
    raw_text = text.raw_text_of(page)
    if len(raw_text) > _SHELL_RAW_TEXT:
        return False
    words = raw_text.split()
    notices = [notice for notice in page.find_all("noscript") if not notice.find("noscript")]
    notice_words = [word for notice in notices for piece in notice.strings for word in piece.split()]
    letters = len("".join(words)) - len("".join(notice_words))
    return len(words) - len(notice_words) < _SHELL_WORDS and letters < _SHELL_LETTERS
