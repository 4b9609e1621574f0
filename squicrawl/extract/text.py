"""The text of a parsed page, a paragraph to a line. Pages and feed entries are both read with it."""

import re
import unicodedata
from collections.abc import Iterable

import turbohtml
from turbohtml import Element, Node, Text
from turbohtml.detect import is_normalized

from squicrawl.model.text import clean, clean_lines

MAX_PARAGRAPHS = 100_000  # what follows is one paragraph

_NOT_TEXT = "script, style, title, iframe, noembed, noframes"
# A hidden body only waits for its scripts. Ruby annotations would split the words that they explain.
_UNSEEN = "[hidden]:not(html, body), rt, rp"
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
    """Call it before any text is read."""
    page.remove(_NOT_TEXT)


def raw_text_of(page: Node) -> str:
    """Each piece of text as it stands in the markup, on a line. Cheap, and good enough to compare pages."""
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
    return lines_of(page)


def without_code(text: str, page: Node) -> str:
    """The lines of a page's text that do not stand in a <pre>, unless all do, as in a plain text file."""
    code = {clean(line) for block in page.find_all("pre") for line in lines_of(block)}
    if not code:
        return text
    return "\n".join(line for line in text.split("\n") if line not in code) or text


def joined(lines: Iterable[str]) -> str:
    """The lines as one clean text."""
    return normalized(clean_lines("\n".join(lines)))


def normalized(text: str) -> str:
    """In Unicode's composed form."""
    if is_normalized("NFC", text):
        return text
    return unicodedata.normalize("NFC", _TOO_MANY_MARKS.sub(r"\1", text))


def lines_of(node: Node) -> list[str]:
    return list(filter(None, map(str.strip, node.to_text(_LAYOUT).split("\n", MAX_PARAGRAPHS))))
