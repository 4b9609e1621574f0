"""A planet's pages as HTML, and the files of its whole site, for `export entries`."""

import io
from itertools import groupby
from typing import NamedTuple

from squicrawl import exports
from squicrawl.web.planet.atom import atom_feed
from squicrawl.web.planet.model import Planet
from squicrawl.web.theme import Theme

FRONT_PAGE = "index.html"
ATOM_FEED = "index.atom"
BLOG_LIST = "blogs.opml"


class RelatedFiles(NamedTuple):
    """The other files that a page links to."""

    atom: str | None = None
    opml: str | None = None
    front: str | None = None
    newer: str | None = None
    older: str | None = None


def page_name(number: int) -> str:
    return FRONT_PAGE if number == 1 else f"page-{number}.html"


def html_page(planet: Planet, theme: Theme, links: RelatedFiles, number: int = 1) -> str:
    by_day = groupby(planet.pages[number - 1], lambda post: post.day)
    days = [(day, list(posts)) for day, posts in by_day]
    return theme.render("planet.html", title=planet.title, blogs=planet.blogs, days=days, links=links, number=number)


def site_files(planet: Planet, theme: Theme, url: str, has_blog_list: bool) -> dict[str, str]:
    """Each file's name and text. A page comes after the older one that it links to, and the front page last.

    `url` is that of the folder, or empty if it is not known.
    """
    files = {ATOM_FEED: atom_feed(planet, url + ATOM_FEED, url or FRONT_PAGE)}
    if has_blog_list:
        files[BLOG_LIST] = _opml(planet)
    last = len(planet.pages)
    for number in range(last, 0, -1):
        links = RelatedFiles(
            atom=ATOM_FEED,
            opml=BLOG_LIST if has_blog_list else None,
            front=FRONT_PAGE,
            newer=page_name(number - 1) if number > 1 else None,
            older=page_name(number + 1) if number < last else None,
        )
        files[page_name(number)] = html_page(planet, theme, links, number)
    return files


def _opml(planet: Planet) -> str:
    file = io.StringIO()
    with_feeds = (blog for blog in planet.blogs if blog.feed)
    records = ({"title": blog.name, "feed": blog.feed, "home": blog.home} for blog in with_feeds)
    exports.write_opml(records, file, planet.title)
    return file.getvalue()
