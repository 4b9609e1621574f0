"""Tell the main text of a parsed page from the rest. `extract.page_text` asks."""

import re
from functools import lru_cache
from itertools import filterfalse, islice

from turbohtml import Element, Node

from squicrawl.extract.text import joined, lines_of
from squicrawl.lists import read_list

# These two are checked against the main text of 181 news articles.
MIN_PROSE = 60  # characters; shorter lines are mostly labels and links
MIN_SHARE = 1 / 3  # of a page's prose, for its main text
_MAX_WIDENINGS = 6

# A walk for tags is several times quicker than a selector that lists them.
_LANDMARK_TAGS = ("nav", "aside", "footer", "dialog", "figcaption", "svg", "button", "select")
_LANDMARK_ROLES = "[role]:is([role=navigation], [role=complementary], [role=dialog])"
_BOILERPLATE_WORDS = read_list("boilerplate")
_BOILERPLATE_TAGS = ("header", "form")
_MAY_BE_BOILERPLATE = (*_BOILERPLATE_TAGS, "div", "section", "ul", "p")
_MAX_CLASSES = 500  # characters of a class attribute that are looked at
_CLASS_WORD = re.compile(r"(?<!\S)(?:tag|category)-\S*|([A-Za-z][a-z]*)")  # a post's tags name its subject


def clear_landmarks(page: Node) -> None:
    """Empty the navigation, side bars and footers. If they were removed, the text around them would run together."""
    for landmark in [*page.iter_elements(_LANDMARK_TAGS), *page.select(_LANDMARK_ROLES)]:
        landmark.clear()


def take_main_text(page: Node, visible_lines: list[str]) -> tuple[str, str]:
    """The main text and the rest. A page with no main text has all of its text as that."""
    lines = _main_lines(page, visible_lines)
    main = joined(lines)
    if not main:
        return joined(visible_lines), ""
    taken = set(lines)
    return main, joined(filterfalse(taken.__contains__, visible_lines))


def _main_lines(page: Node, visible_lines: list[str]) -> list[str]:
    """The content without its boilerplate. If that would take half of the prose, the class names are not believed."""
    content, lines = _content_of(page, visible_lines)
    blocks = list(filter(_is_boilerplate, content.iter_elements(_MAY_BE_BOILERPLATE)))
    for block in blocks:
        block.clear()
    trimmed = lines_of(content) if blocks else lines
    return trimmed if 2 * _prose_size(trimmed) > _prose_size(lines) else lines


def _is_boilerplate(block: Element) -> bool:
    if block.tag in _BOILERPLATE_TAGS:
        return True
    name = block.attr("id")
    if name and _is_boilerplate_word(name):
        return True
    classes = block.attr("class")
    return classes is not None and _has_boilerplate_word(classes[:_MAX_CLASSES])


@lru_cache(maxsize=5_000)
def _has_boilerplate_word(classes: str) -> bool:
    return any(_is_boilerplate_word(word.lower()) for word in _CLASS_WORD.findall(classes))


def _is_boilerplate_word(word: str) -> bool:
    return word in _BOILERPLATE_WORDS or word.removesuffix("s") in _BOILERPLATE_WORDS


def _content_of(page: Node, visible_lines: list[str]) -> tuple[Node, list[str]]:
    """turbohtml finds the densest block. In a manual or a list of posts that is one of many, so it is widened."""
    prose = _prose_size(visible_lines)
    densest = page.main_content() if prose else None
    if densest is None:
        return page, lines_of(page)
    lines = lines_of(densest)
    if _prose_size(lines) > MIN_SHARE * prose:  # the usual case, in which the whole page need not be rendered again
        return densest, lines
    outside_landmarks = lines_of(page)
    enough = MIN_SHARE * _prose_size(outside_landmarks)
    for block in (densest, *islice(densest.ancestors, _MAX_WIDENINGS)):
        lines = lines_of(block)
        if _prose_size(lines) > enough:
            return block, lines
    return page, outside_landmarks


def _prose_size(lines: list[str]) -> int:
    return sum([length for length in map(len, lines) if length > MIN_PROSE])
