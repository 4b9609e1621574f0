"""Tell a list of posts, such as a blog's home page, a tag page or an archive, by its structure.

`extract.html` asks, because a list has no date of its own and search ranks it below the posts that it shows.
"""

from collections import Counter, defaultdict
from collections.abc import Callable
from itertools import islice
from typing import NamedTuple

from turbohtml import Element, Node

LeadsAway = Callable[[Element], bool]  # whether an <a> leads to another page of the same site

# Tuned on the posts and lists of twenty real blogs, and on 181 news articles.
_MIN_SHARE_OF_TEASERS = 0.6  # of the page's text
_MIN_SHARE_OF_TITLE = 0.6  # of a heading's text, for the link in it
_MIN_SHARE_OF_LINKS = 0.5  # of the page's text, for a list of bare titles
_MIN_BARE_TITLES = 5

_MAX_HEADINGS = 300
_MAX_CLIMB = 12  # levels between a post's title and the list that it is in


class Listing(NamedTuple):
    """The other posts that a page shows."""

    teasers: set[Node]  # the element around each
    is_whole_page: bool  # the page has little else


def listing_of(page: Node, leads_away: LeadsAway) -> Listing:
    """`page` has had its navigation, side bars and footers emptied."""
    headings = page.find_all(["h1", "h2", "h3", "h4"], limit=_MAX_HEADINGS)
    titles = [heading for heading in headings if _is_title_of_other_page(heading, leads_away)]
    groups = _teasers_by_parent(titles)
    size = _size(page)
    in_teasers = max((_size_of_group(parent, group) for parent, group in groups.items()), default=0)
    is_list = in_teasers > _MIN_SHARE_OF_TEASERS * size or _is_mostly_links(page, size, leads_away)
    return Listing({teaser for group in groups.values() for teaser in group}, is_list)


def _is_title_of_other_page(heading: Element, leads_away: LeadsAway) -> bool:
    link = heading.find("a") or heading.closest("a")
    return link is not None and leads_away(link) and _size(link) > _MIN_SHARE_OF_TITLE * _size(heading)


def _teasers_by_parent(titles: list[Element]) -> dict[Node, list[Node]]:
    """A teaser is the largest element that holds one title and no other. Teasers of one list are alike siblings."""
    lineages: list[list[Node]] = [[title, *islice(title.ancestors, _MAX_CLIMB)] for title in titles]
    titles_within = Counter(node for lineage in lineages for node in lineage)
    alike: dict[tuple[Node, str, str], list[Node]] = defaultdict(list)
    for title, lineage in zip(titles, lineages, strict=True):
        teaser = [node for node in lineage if titles_within[node] == 1][-1]
        if isinstance(teaser, Element) and teaser.parent is not None:
            alike[teaser.parent, teaser.tag, title.tag].append(teaser)
    by_size = sorted(alike.items(), key=lambda item: len(item[1]))
    return {parent: group for (parent, _, _), group in by_size if len(group) > 1}


def _size_of_group(parent: Node, teasers: list[Node]) -> int:
    """Where titles and their texts stand side by side, with no element around each pair, their parent is the list."""
    are_bare_titles = all(teaser.matches("h1, h2, h3, h4") for teaser in teasers)
    return _size(parent) if are_bare_titles else sum(map(_size, teasers))


def _is_mostly_links(page: Node, size: int, leads_away: LeadsAway) -> bool:
    links = page.find_all("a")
    enough = _MIN_SHARE_OF_LINKS * size
    if len(links) < _MIN_BARE_TITLES or _size_of_all(links) <= enough:
        return False
    return _size_of_all(list(filter(leads_away, links))) > enough


def _size(node: Node) -> int:
    return _visible_length(node.text)


def _size_of_all(elements: list[Element]) -> int:
    return _visible_length("".join([element.text for element in elements]))


def _visible_length(text: str) -> int:
    return len(text) - text.count(" ") - text.count("\n") - text.count("\t")
