"""The text of a parsed page, a paragraph to a line: all that is visible, or the main text apart from the rest.

`extract.html` calls these in the order in which they stand, as each takes more out of the tree.
"""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from itertools import filterfalse, islice

import turbohtml
from turbohtml import Element, Node, Text
from turbohtml.detect import is_normalized

from squicrawl.lists import read_list
from squicrawl.model.text import clean

MAX_PARAGRAPHS = 100_000  # what follows is one paragraph
# These two are checked against the main text of 181 news articles.
MIN_PROSE = 60  # characters; shorter lines are mostly labels and links
MIN_SHARE = 1 / 3  # of a page's prose, for its main text
_MAX_WIDENINGS = 6

_NOT_TEXT = "script, style, title, iframe, noembed, noframes"
# A hidden body only waits for its scripts. Ruby annotations would split the words that they explain.
_UNSEEN = "[hidden]:not(html, body), rt, rp"
# A walk for tags is several times quicker than a selector that lists them.
_LANDMARK_TAGS = ("nav", "aside", "footer", "dialog", "figcaption", "svg", "button", "select")
_LANDMARK_ROLES = "[role]:is([role=navigation], [role=complementary], [role=dialog])"
_BOILERPLATE_WORDS = read_list("boilerplate")
_BOILERPLATE_TAGS = ("header", "form")
_MAY_BE_BOILERPLATE = (*_BOILERPLATE_TAGS, "div", "section", "ul", "p")
_MAX_CLASSES = 500  # characters of a class attribute that are looked at
_CLASS_WORD = re.compile(r"(?<!\S)(?:tag|category)-\S*|([A-Za-z][a-z]*)")  # a post's tags name its subject
# turbohtml would number a list, render a row as one line even if a whole page is laid out in it, and join the others.
_AS_DIVS = frozenset(
    ("ol", "table", "tr", "center", "dir", "fieldset", "hgroup", "legend", "marquee", "search", "option")
)
_SPACED = ("td", "th", "button", "dialog", "form", "label", "textarea")
_TO_SET_APART = (*_AS_DIVS, *_SPACED)
_LAYOUT = turbohtml.PlainText(layout="strict", bullet="")
# Combining marks are neither letters nor spaces. Sorting a run of them takes quadratic time, and 30 is Unicode's limit.
_TOO_MANY_MARKS = re.compile(r"([^\w\s\x00-\u02ff]{30})[^\w\s\x00-\u02ff]+")


def remove_non_text(page: Node) -> None:
    page.remove(_NOT_TEXT)


def take_raw_text(page: Node) -> str:
    """Each piece of text as it stands in the markup, on a line. Cheap, and good enough to compare pages."""
    remove_non_text(page)
    return "\n".join(page.stripped_strings)


def take_visible_lines(page: Node) -> list[str]:
    page.remove(_UNSEEN)
    for link in page.select("a + a"):
        if isinstance(link.previous_sibling, Element):  # links that touch are a menu
            link.insert_before(Text(" "))
    for element in list(page.iter_elements(_TO_SET_APART)):
        if element.tag in _AS_DIVS:
            element.tag = "div"
        else:
            element.insert_before(Text(" "))
            element.insert_after(Text(" "))
    return _lines(page)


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


def without_code(text: str, page: Node) -> str:
    """The lines of a page's text that do not stand in a <pre>, unless all do, as in a plain text file."""
    code = {clean(line) for block in page.find_all("pre") for line in _lines(block)}
    if not code:
        return text
    return "\n".join(line for line in text.split("\n") if line not in code) or text


def joined(lines: Iterable[str]) -> str:
    """Lines that are stripped, as one clean text."""
    # Most lines are clean already, and this test costs a fraction of a call.
    cleaned = [line if line.isprintable() and "  " not in line and "@" not in line else clean(line) for line in lines]
    return normalized("\n".join(filter(None, cleaned)))


def normalized(text: str) -> str:
    """In Unicode's composed form."""
    if is_normalized("NFC", text):
        return text
    return unicodedata.normalize("NFC", _TOO_MANY_MARKS.sub(r"\1", text))


def _main_lines(page: Node, visible_lines: list[str]) -> list[str]:
    """The content without its boilerplate. If that would take half of the prose, the class names are not believed."""
    content, lines = _content_of(page, visible_lines)
    blocks = list(filter(_is_boilerplate, content.iter_elements(_MAY_BE_BOILERPLATE)))
    for block in blocks:
        block.clear()
    trimmed = _lines(content) if blocks else lines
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
        return page, _lines(page)
    lines = _lines(densest)
    if _prose_size(lines) > MIN_SHARE * prose:  # the usual case, in which the whole page need not be rendered again
        return densest, lines
    outside_landmarks = _lines(page)
    enough = MIN_SHARE * _prose_size(outside_landmarks)
    for block in (densest, *islice(densest.ancestors, _MAX_WIDENINGS)):
        lines = _lines(block)
        if _prose_size(lines) > enough:
            return block, lines
    return page, outside_landmarks


def _lines(node: Node) -> list[str]:
    return list(filter(None, map(str.strip, node.to_text(_LAYOUT).split("\n", MAX_PARAGRAPHS))))


def _prose_size(lines: list[str]) -> int:
    return sum([length for length in map(len, lines) if length > MIN_PROSE])
