"""Tell a list of posts, such as a blog's home page, a tag page or an archive, by its structure.

`extract.page_text` asks: a list has no date of its own, and search must not find it by the posts that it quotes.
A teaser is what a list shows of one post: a title that links to it, perhaps with an excerpt or its whole text.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

from turbohtml import Element, Node

LeadsAway = Callable[[Element], bool]  # whether an <a> leads to another page of the same site

_HEADING_TAGS = ("h1", "h2", "h3", "h4")
_HEADINGS = ", ".join(_HEADING_TAGS)
_POST = "article, .post, .hentry, .h-entry"
_LINK_TO_POST = "a:empty, a[class*=more], a[rel~=bookmark]"  # for a title that is no link itself
_SIDEBAR = "#sidebar, .sidebar, #secondary, .widget"

# Tuned on the posts and lists of eight real blogs. Sizes are in characters, without white space.
_MIN_SHARE_OF_TITLE = 0.6  # of a heading's text, for the link in it
_MAX_BEFORE_TITLE = 100  # in a teaser, such as its date and category
_MAX_EXCERPT = 600
_MIN_POST = 100
_MIN_BARE_TITLE = 10  # a shorter link is taken for an item of a menu
_MIN_BARE_TITLES = 3
_MIN_SHARE_OF_BARE_TITLES = 0.4  # of the page's text

_MAX_HEADINGS = 300
_MAX_LEVELS = 12  # levels between a post's title and the list that it is in


class Listing(NamedTuple):
    """The other posts that a page shows. `extract.page_text` and `extract.published` use it."""

    teasers: set[Node]  # the elements that make them up
    is_whole_page: bool  # the page has little else


def listing_of(page: Node, page_title: str | None, leads_away: LeadsAway) -> Listing:
    """`page` has had its navigation, side bars and footers emptied."""
    title_key = _without_spaces(page_title or "").casefold()
    own_titles: list[Element] = []
    other_titles: list[Element] = []
    for heading in page.select(_HEADINGS)[:_MAX_HEADINGS]:
        text = _without_spaces(heading.text).casefold()
        if not text:
            continue
        if text in title_key and heading.tag in ("h1", "h2"):
            own_titles.append(heading)
        elif text not in title_key and _leads_to_post(heading, leads_away):
            other_titles.append(heading)
    if not other_titles:
        other_titles = [link for link in _links_that_head_posts(page) if leads_away(link)]
    teasers = _teasers(other_titles, own_titles)
    if any(_heads_a_post(title, teasers) for title in own_titles):
        return Listing(teasers, is_whole_page=False)
    content = page.select_one("main, [role=main]") or page.find("body") or page
    return Listing(teasers, _is_mostly_teasers(content, teasers) or _is_mostly_titles(content, leads_away))


def _leads_to_post(heading: Element, leads_away: LeadsAway) -> bool:
    if link := heading.find("a") or heading.closest("a"):
        return leads_away(link) and _size(link) > _MIN_SHARE_OF_TITLE * _size(heading)
    # An empty link may be stretched over the whole teaser, or a link may say "read more".
    for block in islice(heading.ancestors, 2):
        if block.select_one(_HEADINGS) != heading:
            break
        if any(leads_away(link) for link in block.select(_LINK_TO_POST) if link.parent == block or link.text):
            return True
    return False


def _links_that_head_posts(page: Node) -> list[Element]:
    """Some themes give a teaser no heading, and begin it with the link."""
    posts = [post for post in page.find_all("article", limit=_MAX_HEADINGS) if not post.select_one(_HEADINGS)]
    links = [next((link for link in post.find_all("a") if link.text.strip()), None) for post in posts]
    pairs = zip(posts, links, strict=True)
    return [link for post, link in pairs if link and _may_be_title(link) and _begins_with(post, link)]


def _teasers(titles: list[Element], own_titles: list[Element]) -> set[Node]:
    around_own = {node for title in own_titles for node in title.ancestors}
    titles_within = Counter(node for title in titles for node in islice(title.ancestors, _MAX_LEVELS))
    teasers: set[Node] = set()
    for title in titles:
        # The teaser is the largest element that begins with this title and holds no other.
        parts: list[Node] = [title]
        for node in islice(title.ancestors, _MAX_LEVELS):
            if titles_within[node] > 1 or node in around_own or not _begins_with(node, title):
                break
            parts = [node]
        if parts == [title]:
            parts += _section_after(title)
        # One link in a heading may as well be a post's author or category.
        if len(titles) > 1 or _is_post(title, parts[0]) or sum(map(_size, parts)) <= _MAX_EXCERPT:
            teasers.update(parts)
    return teasers


def _begins_with(node: Node, title: Element) -> bool:
    return _without_spaces(node.text).find(_without_spaces(title.text)) <= _MAX_BEFORE_TITLE


def _section_after(title: Element) -> Iterator[Node]:
    """What stands beside a title that has no element around it and its text, up to the next heading of its rank."""
    for node in title.next_siblings:
        if isinstance(node, Element) and node.tag in _HEADING_TAGS and node.tag <= title.tag:
            return
        yield node


def _is_post(title: Element, teaser: Node) -> bool:
    post = title.closest(_POST)
    return post is not None and post.select_one(_HEADINGS) in (title, None) and _is_within(post, teaser)


def _heads_a_post(own_title: Element, teasers: set[Node]) -> bool:
    """Then the page is that post, however many others it recommends."""
    post = own_title.closest(_POST)
    if post is None or post.select_one(_HEADINGS) != own_title:
        return False
    in_teasers = sum(_size(teaser) for teaser in teasers if _is_within(teaser, post))
    return _size(post) - in_teasers >= max(_MIN_POST, in_teasers / 2)


def _is_mostly_teasers(content: Node, teasers: set[Node]) -> bool:
    """Menus and side bars count for neither side."""
    in_teasers = sum(_size(teaser) for teaser in teasers if _is_within(teaser, content))
    if not in_teasers:
        return not teasers.isdisjoint(content.ancestors)
    around_teasers = {node for teaser in teasers for node in teaser.ancestors}
    counted = set(teasers)
    own = _size(content) - in_teasers
    for element in content.select(f"a, {_SIDEBAR}"):
        if element not in around_teasers and element not in counted and counted.isdisjoint(element.ancestors):
            counted.add(element)
            own -= _size(element)
    return in_teasers > own


def _is_mostly_titles(content: Node, leads_away: LeadsAway) -> bool:
    sizes = {link: size for link in content.find_all("a") if (size := _size(link)) >= _MIN_BARE_TITLE}
    if len(sizes) < _MIN_BARE_TITLES:
        return False
    enough = _MIN_SHARE_OF_BARE_TITLES * _size(content)
    if sum(sizes.values()) <= enough:  # which spares resolving the links of most pages
        return False
    titles = list(filter(leads_away, sizes))
    return len(titles) >= _MIN_BARE_TITLES and sum(sizes[title] for title in titles) > enough


def _is_within(node: Node, outer: Node) -> bool:
    return node == outer or outer in set(node.ancestors)


def _may_be_title(link: Element) -> bool:
    return _size(link) >= _MIN_BARE_TITLE or link.closest("[class*=title]") is not None


def _size(node: Node) -> int:
    text = node.text
    return len(text) - text.count(" ") - text.count("\n") - text.count("\t")


def _without_spaces(text: str) -> str:
    return "".join(text.split())
