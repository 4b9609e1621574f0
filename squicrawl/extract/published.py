"""The date on which a page says that it was published. `extract.page_text` asks. No date is ever guessed."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from turbohtml import Element, Node

from squicrawl.extract.dates import parse_stated_date
from squicrawl.extract.head import Head
from squicrawl.extract.listing import LeadsAway, Listing

# The names of <meta> elements, the most trusted first.
_POST_METAS = ("article:published_time", "og:article:published_time", "og:published_time", "article:published")
_PAGE_METAS = (
    *("datepublished", "citation_publication_date", "citation_date", "dcterms.issued", "dc.date.issued"),
    *("dcterms.created", "dc.date.created", "pubdate", "publishdate", "publish_date", "publish-date"),
    *("publication_date", "parsely-pub-date", "sailthru.date", "dcterms.date", "dc.date", "date"),
)
_POST_TYPE = re.compile(r"Article|Posting|Report|Review|Recipe|Episode")
_PAGE_TYPE = re.compile(r"\bWebPage\b")

_MARKED_AS_PUBLISHED = "[itemprop~=datePublished], [property$=datePublished], .dt-published, .published, time[pubdate]"
_MARKED_AS_CHANGED = "[itemprop~=dateModified], [class*=updated], [class*=modified], [class*=lastmod]"
_BY_OTHERS = """nav, aside, blockquote, ins, del, .h-cite, .comment, .comments, #comments, .sidebar, #sidebar,
    [itemtype$=Comment], [class*=related-post], [class*=recent-post]"""
_POST = "article, main, .h-entry, .hentry, .post"
# These are judgements.
_MAX_CANDIDATES = 50
_MAX_BYLINE = 160  # characters; a <time> in a longer paragraph is a date that the text speaks of
_MAX_PLAIN_TIMES = 2  # those of publishing and of the last change; with more, the page is about dates


class HeadDate(NamedTuple):
    """A date that is stated for the page as a whole."""

    date: str
    is_of_post: bool  # the markup also says that the page is an article


class BodyDate(NamedTuple):
    """A date in the body, which may yet turn out to be that of another post."""

    date: str
    is_marked: bool  # as a date of publishing, by microdata or a microformat
    ancestors: frozenset[Node]


def date_in_head(head: Head) -> HeadDate | None:
    """From <meta> elements and JSON-LD."""
    for text, is_of_post in _statements(head):
        if date := parse_stated_date(text):
            return HeadDate(date, is_of_post)
    return None


def dates_in_body(page: Node, leads_away: LeadsAway) -> list[BodyDate]:
    """From microdata, microformats and <time>, without those of comments, side bars and the site's own frame."""
    marked = page.select(_MARKED_AS_PUBLISHED)[:_MAX_CANDIDATES]
    times = [time for time in page.find_all("time", limit=_MAX_CANDIDATES) if _may_be_byline(time, leads_away)]
    return [
        BodyDate(date, element in marked, frozenset(element.ancestors))
        for element in (*marked, *times)
        if _is_of_this_page(element, leads_away) and (date := parse_stated_date(_value_of(element)))
    ]


def own_date(dates: list[BodyDate], listing: Listing) -> str | None:
    """The one that belongs to the page itself, if that is clear."""
    own = [date for date in dates if date.ancestors.isdisjoint(listing.teasers)]
    marked = [date for date in own if date.is_marked]
    chosen = marked or own
    days = {date.date.partition("T")[0] for date in chosen}
    return chosen[0].date if 0 < len(days) <= _MAX_PLAIN_TIMES else None


def _statements(head: Head) -> Iterator[tuple[str, bool]]:
    metas = head.metas
    yield from ((metas[name], True) for name in _POST_METAS if name in metas)
    things = list(_dated_things(head.json_ld))
    of_posts = {date for kind, date in things if _POST_TYPE.search(kind)}
    if len(of_posts) == 1:  # several are those of a list
        yield of_posts.pop(), True
    yield from ((date, False) for kind, date in things if _PAGE_TYPE.search(kind))
    yield from ((metas[name], False) for name in _PAGE_METAS if name in metas)


def _dated_things(scripts: list[Element]) -> Iterator[tuple[str, str]]:
    """The type and `datePublished` of each thing that the JSON-LD describes at its top, and so not of their parts."""
    for script in scripts:
        if "datePublished" not in (text := script.text):
            continue
        try:
            data = json.loads(text, strict=False)
        except (ValueError, RecursionError):
            continue
        for top in _objects(data):
            for thing in (top, *_objects(top.get("@graph")), *_objects(top.get("mainEntity"))):
                if isinstance(date := thing.get("datePublished"), str):
                    yield str(thing.get("@type")), date


def _objects(value: object) -> list[dict[str, Any]]:
    values = value if isinstance(value, list) else [value]
    return [each for each in values if isinstance(each, dict)]


def _is_of_this_page(element: Element, leads_away: LeadsAway) -> bool:
    if element.closest(_BY_OTHERS):
        return False
    footer = element.closest("footer")
    if footer and not footer.closest(_POST):
        return False
    if _is_in_teaser(element, leads_away):
        return False
    # A date in a list item beside a link, or in a link with a title, is that of the page which the link leads to.
    link = element.closest("a")
    if link and leads_away(link) and link.text.strip() != element.text.strip():
        return False
    item = element.closest("li")
    return not (item and any(leads_away(link) and element not in link.descendants for link in item.find_all("a")))


def _is_in_teaser(element: Element, leads_away: LeadsAway) -> bool:
    """Whether it stands in an <article> whose title, or else all of whose other text, is a link to another page."""
    article = element.closest("article")
    if article is None:
        return False
    title = article.select_one("h1, h2, h3")
    link = (title or article).find("a")
    words = title.text if title else article.text.replace(element.text, "", 1)
    return link is not None and leads_away(link) and link.text.split() == words.split()


def _may_be_byline(time: Element, leads_away: LeadsAway) -> bool:
    if time.matches(_MARKED_AS_CHANGED):
        return False
    header = time.closest("header")
    if header and not header.closest(_POST) and not _has_own_title(header, leads_away):
        return False  # the site's masthead, which may show today's date
    paragraph = time.closest("p")
    return not paragraph or len(" ".join(paragraph.text.split())) <= _MAX_BYLINE


def _has_own_title(header: Element, leads_away: LeadsAway) -> bool:
    title = header.find("h1")
    return title is not None and not any(map(leads_away, title.find_all("a")))


def _value_of(element: Element) -> str:
    holder = element.find("time") or element
    in_title = holder.attr("title") if holder.tag == "abbr" else None
    return holder.attr("datetime") or holder.attr("content") or in_title or holder.text
