"""Read an HTML page: `read_html` turns its markup into an `Html` record, from a single parse.

It has no side effects. A crawl runs it in a limited child process, through `extract.reader`.
"""

import re
from collections.abc import Callable
from enum import Flag, auto
from functools import cached_property
from typing import NamedTuple

from turbohtml import Element, Node

from squicrawl.extract import fingerprints, published, text
from squicrawl.extract.directives import FORBIDS
from squicrawl.extract.hrefs import HrefResolver
from squicrawl.extract.language import language_code, language_of
from squicrawl.extract.links import PageLinks, feeds_of, head_links_of, is_for_comments, links_of, refreshes_of
from squicrawl.extract.listing import LeadsAway, listing_of
from squicrawl.extract.source import PageSource
from squicrawl.model.pages import PageText
from squicrawl.model.text import clean_title, has_email
from squicrawl.model.urls import Target, host_of, path_of, resolve, site_of

_MAX_BASE = 4096  # characters; each link holds a copy of it

# A shell is a page that is nearly empty until its scripts have run. It has no more than this.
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


class Details(NamedTuple):
    """What a crawl looks at on only some pages, mostly those that have new links."""

    link_texts: tuple[str, ...]  # of the first link to each of the page's targets
    link_landmarks: tuple[str, ...]  # likewise: the landmark around it, such as `nav`
    raw_text: str  # all text as it stands in the markup, for comparing pages
    images: str  # the addresses of all its images, for comparing pages


class DetailsOnDemand:
    """Tells `extract.reader` when a page's details are used. If they were left out, it reads the page again."""

    def __init__(self, held: Details | None, source: PageSource, on_use: Callable[[], None]) -> None:
        self.held = held
        self._source = source
        self._on_use = on_use

    @cached_property
    def details(self) -> Details:
        self._on_use()
        return self.held or read_html(self._source, Extras.NONE).details


class Html(NamedTuple):
    """All that a crawl knows of the content of an HTML page."""

    url: str
    title: str | None
    description: str | None
    directives: tuple[tuple[str, str], ...]  # the lower-case name and content of each <meta> that forbids something
    declared_language: str | None
    feeds: tuple[Target, ...]  # those that it declares, the best first
    links: tuple[Target, ...]  # each target that it leads to, once
    unfollowed: frozenset[Target]  # the targets that only links with rel=nofollow lead to
    is_shell: bool  # there is next to nothing here until scripts have run
    template: int | None  # a fingerprint without the site's name, if it is small enough to be a placeholder
    visible_text: str  # empty without Extras.VISIBLE_TEXT
    text: PageText | None  # None without Extras.MAIN_TEXT
    held_details: Details | DetailsOnDemand | None  # None if they were left out

    @property
    def details(self) -> Details:
        held = self.held_details
        assert held is not None
        return held.details if isinstance(held, DetailsOnDemand) else held

    @property
    def link_texts(self) -> tuple[str, ...]:
        return self.details.link_texts

    @property
    def link_landmarks(self) -> tuple[str, ...]:
        return self.details.link_landmarks

    @property
    def raw_text(self) -> str:
        return self.details.raw_text

    @property
    def images(self) -> str:
        return self.details.images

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


def read_html(source: PageSource, extras: Extras, wants_details: bool = True) -> Html:
    """Deep markup can cost a minute here, so either limit the process or pass `source.bounded()`.

    A small page has its details in any case, as they tell whether it is a shell or a placeholder.
    """
    url = source.url
    page = source.parse()
    resolver = HrefResolver(_base_of(page, url), source.encoding)
    title = _title_of(page)
    directives, metas = _metas_of(page)
    declared_language = _declared_language(page, metas)
    head_links = head_links_of(page)
    links = links_of(page, resolver, refreshes_of(page, url, source.refresh), head_links.pages)
    head_date = published.date_in_head(page, metas) if Extras.MAIN_TEXT in extras else None
    may_be_shell = links.in_body <= _SHELL_LINKS and page.select_one("script:not([type*=json i])") is not None
    is_small = len(source.markup) <= fingerprints.MAX_MARKUP and links.with_repeats <= 2 * fingerprints.MAX_LINKS

    # From here on, each step takes out of the tree what the next must not see.
    details = None
    is_shell = False
    template = None
    if wants_details or may_be_shell or is_small:
        details = _take_details(page, links)
        is_shell = may_be_shell and _is_nearly_empty(page, details.raw_text)
    elif extras:
        text.remove_non_text(page)
    if details and is_small:
        template = fingerprints.template_of(url, title, details.raw_text, details.images, links.targets, is_shell)

    visible_text = ""
    page_text = None
    if extras:
        leads_away = _leads_away(url, resolver)
        needs_date = Extras.MAIN_TEXT in extras and not head_date
        body_dates = published.dates_in_body(page, leads_away) if needs_date else []
        visible_lines = text.take_visible_lines(page)
        if Extras.VISIBLE_TEXT in extras:
            visible_text = text.joined(visible_lines)
        if Extras.MAIN_TEXT in extras:
            text.clear_landmarks(page)
            is_list, date = _kind_and_date(page, title, head_date, body_dates, leads_away)
            main, rest = text.take_main_text(page, visible_lines)
            language = language_of(text.without_code(main, page), declared_language)
            page_text = PageText(main, rest, language, date, _canonical_of(head_links.canonicals, resolver), is_list)

    return Html(
        url=url,
        title=title,
        description=_one_line(metas.get("description", "")),
        directives=directives,
        declared_language=declared_language,
        feeds=feeds_of(head_links.feeds, resolver) if head_links.feeds else (),
        links=links.targets,
        unfollowed=links.unfollowed,
        is_shell=is_shell,
        template=template,
        visible_text=visible_text,
        text=page_text,
        held_details=details,
    )


def _take_details(page: Node, links: PageLinks) -> Details:
    """Links and images are read first, since taking the text changes the tree."""
    link_texts = links.texts
    link_landmarks = links.landmarks
    images = " ".join(filter(None, [image.attr("src") for image in page.find_all("img")]))
    return Details(link_texts, link_landmarks, text.take_raw_text(page), images)


def _kind_and_date(
    page: Node,
    title: str | None,
    head_date: published.HeadDate | None,
    body_dates: list[published.BodyDate],
    leads_away: LeadsAway,
) -> tuple[bool, str | None]:
    """Whether the page is a list of posts, and if it is none, its own date."""
    if head_date and head_date.is_of_post:
        return False, head_date.date
    listing = listing_of(page, title, leads_away)
    if listing.is_whole_page:
        return True, None
    return False, head_date.date if head_date else published.own_date(body_dates, listing)


def _base_of(page: Node, url: str) -> str:
    declared = next(filter(None, (base.attr("href") for base in page.find_all("base"))), "")
    base = resolve(declared, url) if 0 < len(declared) <= _MAX_BASE else None
    has_path = url.count("/") > 2  # that of a response which the user built may have none
    return base or (url if has_path else resolve(url) or url)


def _title_of(page: Node) -> str | None:
    titles = (title.text for title in page.find_all("title") if not title.closest("svg"))
    return _one_line(next(filter(None, titles), ""))


def _one_line(words: str) -> str | None:
    line = clean_title(words)
    return line and text.normalized(line)


def _metas_of(page: Node) -> tuple[tuple[tuple[str, str], ...], dict[str, str]]:
    """The directives, and the first content under each name, property or http-equiv."""
    directives = []
    contents: dict[str, str] = {}
    for meta in page.select("meta[content]"):
        name = (meta.attr("name") or meta.attr("http-equiv") or "").lower()
        content = meta.attr("content") or ""
        contents.setdefault(name, content)
        if rdfa_name := meta.attr("property"):
            contents.setdefault(rdfa_name.lower(), content)
        if name and "no" in content.lower() and FORBIDS.search(content):
            directives.append((name, content))
    return tuple(directives), contents


def _declared_language(page: Node, metas: dict[str, str]) -> str | None:
    root = page.find("html")
    tags = [root.attr("lang"), root.attr("xml:lang")] if root else []
    tags += [metas.get(name) for name in ("content-language", "dc.language", "og:locale")]
    codes = (language_code(tag) for tag in tags if tag)
    return next(filter(None, codes), None)


def _canonical_of(hrefs: list[str], resolver: HrefResolver) -> str | None:
    """A page that names two different ones names none."""
    urls = [target.url for target in resolver.targets_of(hrefs)]
    return urls[0] if len(urls) == 1 and not has_email(urls[0]) else None


def _is_nearly_empty(page: Node, raw_text: str) -> bool:
    """A notice that scripts are needed does not count."""
    if len(raw_text) > _SHELL_RAW_TEXT:
        return False
    words = raw_text.split()
    notices = [notice for notice in page.find_all("noscript") if not notice.find("noscript")]
    notice_words = [word for notice in notices for piece in notice.strings for word in piece.split()]
    letters = len("".join(words)) - len("".join(notice_words))
    return len(words) - len(notice_words) < _SHELL_WORDS and letters < _SHELL_LETTERS


def _leads_away(url: str, resolver: HrefResolver) -> LeadsAway:
    here = resolver.target_of(url)

    def leads_away(anchor: Element) -> bool:
        target = resolver.target_of(anchor.attr("href") or "#")
        return bool(here and target and target.site == here.site and _page_of(target) != _page_of(here))

    return leads_away


def _page_of(target: Target) -> str:
    """The same for `/a`, `/a/` and `/a/index.html`, by which a post's title may link to the post itself."""
    return path_of(target.url).removesuffix(".html").removesuffix("/index").rstrip("/")
