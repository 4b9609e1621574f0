"""The text of a page, a paragraph to a line: all that is visible, or the main text apart from the rest."""

import re
import unicodedata
from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

import turbohtml
from turbohtml import Element, Node, Text

from squicrawl.extract.scanning import flattened, may_be_deep
from squicrawl.lists import read_list
from squicrawl.model.text import clean

MAX_PARAGRAPHS = 100_000  # what follows is one paragraph
MIN_PROSE = 60  # characters; shorter lines are mostly labels and links
MIN_SHARE = 1 / 3  # of a page's prose, for its main text
_MAX_WIDENINGS = 6

# A hidden body only waits for its scripts. The reading of a ruby would split its word.
_UNSEEN = "[hidden]:not(html, body), template, iframe, noembed, noframes, rt, rp"
_LANDMARKS = """nav, aside, footer, dialog, figcaption, svg, button, select,
    [role=navigation], [role=complementary], [role=dialog]"""
_BOILERPLATE_WORDS = read_list("boilerplate")
_MENTIONS = ", ".join(f"[class*={word}], [id^={word}]" for word in sorted(_BOILERPLATE_WORDS))
_LIKELY_BOILERPLATE = f"header, form, :is(div, section, ul, p):is({_MENTIONS})"
_CLASS_WORD = re.compile(r"(?<!\S)(?:tag|category)-\S*|([A-Za-z][a-z]*)")  # a post's tags name its subject
# turbohtml would number a list, render a row as one line even if a whole page is laid out in it, and join the others.
_AS_DIVS = frozenset(("ol", "table", "tr", "center", "dir", "fieldset", "hgroup", "legend", "marquee", "search"))
_SPACED = "td, th, button, dialog, form, label, option, textarea"
_TO_SET_APART = ", ".join((*sorted(_AS_DIVS), _SPACED, "a + a"))
_INLINE = "abbr|b|big|cite|code|del|em|font|i|ins|kbd|mark|q|s|samp|small|span|strong|sub|sup|tt|u|var"
_INLINE_TAG = re.compile(rf"(?i)</?(?:{_INLINE})(?=[\s/>])".encode())
_SELF_CLOSED = re.compile(rb"<(?:script|iframe)\s[^<>]*+(?<=/)>")
_LAYOUT = turbohtml.PlainText(layout="strict", bullet="")
# Combining marks are neither letters nor spaces. Sorting a run of them takes quadratic time, and 30 is Unicode's limit.
_PILE_OF_MARKS = re.compile(r"([^\w\s\x00-\u02ff]{30})[^\w\s\x00-\u02ff]+")


class PageText(NamedTuple):
    """Each is clean, with line feeds between its paragraphs."""

    main: str
    rest: str


def visible_text(markup: bytes) -> str:
    """Safe for any markup, since one that may be deep is flattened first."""
    if may_be_deep(markup):
        markup = flattened(_INLINE_TAG.sub(b"<img ", markup))  # which breaks no word
    return _joined(_lines(_parse(markup)))


def divided_text(markup: bytes) -> PageText:
    """A page with no main text has all of its text as that. Deep markup takes quadratic time."""
    page = _parse(markup)
    everything = _lines(page)
    for landmark in page.select(_LANDMARKS):
        landmark.clear()  # if it were removed, the text around it would run together
    lines = _main_lines(page)
    if not (main := _joined(lines)):
        return PageText(_joined(everything), "")
    taken = set(lines)
    return PageText(main, _joined(line for line in everything if line not in taken))


def normalized(text: str) -> str:
    """In Unicode's composed form."""
    if unicodedata.is_normalized("NFC", text):
        return text
    return unicodedata.normalize("NFC", _PILE_OF_MARKS.sub(r"\1", text))


def _parse(markup: bytes) -> Node:
    page = turbohtml.parse(markup, encoding="utf-8", positions=False)
    # In XHTML these may close themselves, and a parser of HTML then takes the rest of the page for their content.
    if page.select_one("script[src]:not(:empty), iframe:not(:empty)") and _SELF_CLOSED.search(markup):
        page = turbohtml.parse(_SELF_CLOSED.sub(b"", markup), encoding="utf-8", positions=False)
    page.remove(_UNSEEN)
    for element in page.select(_TO_SET_APART):
        if element.tag in _AS_DIVS:
            element.tag = "div"
        elif element.tag != "a":
            element.insert_before(Text(" "))
            element.insert_after(Text(" "))
        elif isinstance(element.previous_sibling, Element):  # links that touch are a menu
            element.insert_before(Text(" "))
    return page


def _main_lines(page: Node) -> list[str]:
    content, lines = _content_of(page)
    blocks = list(filter(_is_boilerplate, content.select(_LIKELY_BOILERPLATE)))
    for block in blocks:
        block.clear()
    trimmed = _lines(content) if blocks else lines
    return trimmed if 2 * _prose(trimmed) > _prose(lines) else lines


def _is_boilerplate(block: Element) -> bool:
    names = [block.attr("id") or "", *map(str.lower, _CLASS_WORD.findall(block.attr("class") or ""))]
    is_named = any(name in _BOILERPLATE_WORDS or name.removesuffix("s") in _BOILERPLATE_WORDS for name in names)
    return is_named or block.tag in ("header", "form")


def _content_of(page: Node) -> tuple[Node, list[str]]:
    """turbohtml finds the densest block. In a manual or a list of posts that is one of many, so it is widened."""
    whole = _lines(page)
    if (enough := MIN_SHARE * _prose(whole)) and (densest := page.main_content()):
        for block in (densest, *islice(densest.ancestors, _MAX_WIDENINGS)):
            if _prose(lines := _lines(block)) > enough:
                return block, lines
    return page, whole


def _lines(node: Node) -> list[str]:
    return list(filter(None, map(str.strip, node.to_text(_LAYOUT).split("\n", MAX_PARAGRAPHS))))


def _prose(lines: list[str]) -> int:
    return sum(length for length in map(len, lines) if length > MIN_PROSE)


def _joined(lines: Iterable[str]) -> str:
    return normalized("\n".join(filter(None, map(clean, lines))))
