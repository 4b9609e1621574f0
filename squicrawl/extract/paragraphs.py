"""The text of a page, paragraph by paragraph: all that is visible, and the main text apart from the rest."""

import re
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

from squicrawl.extract.scanning import Scanner, flattened, may_be_deep, without
from squicrawl.model.text import clean

MAX_PARAGRAPHS = 100_000  # what follows is one paragraph
TEXT_NODES = ":not(script, style, title, iframe, noembed, noframes)::text"

_BREAK = "\f"  # white space to a parser, so it may stand anywhere
_BLOCKS = (
    "div|li|p|ul|address|article|aside|blockquote|br|button|caption|center|dd|details|dialog|dl|dt|fieldset|figcaption|"
    "figure|footer|form|h[1-6]|header|hr|label|legend|main|menu|nav|ol|option|pre|section|select|summary|table|td|"
    "textarea|th|tr"
)
# Spelled in both cases, since ignoring case would double the cost. Links with nothing between them are a menu.
_BLOCK_TAG = re.compile(rf"<(?=/?+(?:{_BLOCKS}|{_BLOCKS.upper()})[\s/>]|(?<=</[aA]><)[aA]\s)".encode())
# Tags within a line say nothing of where a paragraph begins or what it is for.
_INLINE = "span|img|b|i|em|strong|font|u|ruby|rb|RUBY|RB|meta|link|path|source|input"
_QUOTED = r""" "[^"<]*+" | '[^'<]*+' """
_NEEDLESS = re.compile(
    rf"""<(?:
        /?+(?:{_INLINE})(?=[\s/>]) (?:
            (?:[ ](?!hidden)[a-z-]++="[^"]*+"){{0,20}}+ [ ]?/?>  # the usual spelling, which is quicker to match
            | (?:[^<>"'h]++ | {_QUOTED} | h(?!(?<=\sh)idden))*+ >
            | (?:[^<>"']++ | {_QUOTED})*+ > (?:[^<]*+</span>)?  # a hidden one, with its text
        )
        | (?:r[tp]|R[TP]) (?:\s[^<>]*+)? > [^<]*+  # the reading of a ruby, which would split its word
        | script(?=[\s>]) [^<>]*+ (?:(?<=/)> | (?:[^<]++|<(?!/(?i:script)))*+ (?:<[^<>]*+>)?)
        | style(?=[\s>]) [^<>]*+ (?:(?<=/)> | (?:[^<]++|<(?!/(?i:style)))*+ (?:<[^<>]*+>)?)
        | !(?=--) (?:[^-]++|-(?!-!?>))*+ (?:--!?>)?
    )""".encode(),
    re.VERBOSE,
)
# Combining marks are neither letters nor spaces. Sorting a run of them takes quadratic time, and 30 is Unicode's limit.
_PILE_OF_MARKS = re.compile(r"([^\w\s\x00-\u02ff]{30})[^\w\s\x00-\u02ff]+")

_scan_text = Scanner(nodes=TEXT_NODES, hidden="[hidden] ::text, template ::text")


class PageText(NamedTuple):
    """Each is clean, with line feeds between its paragraphs."""

    main: str
    rest: str


def for_text(markup: bytes) -> bytes:
    """Markup whose text has a break between two blocks. It lacks what text does not need, which halves the work."""
    return _BLOCK_TAG.sub(f"{_BREAK}<".encode(), _NEEDLESS.sub(b"", markup))


def blocks_of(markup: bytes) -> list[str]:
    """The visible text of the result of `for_text`, not yet cleaned."""
    found = _scan_text(flattened(markup) if may_be_deep(markup) else markup)
    hidden = [node for node in found["hidden"] if not node.isspace()]
    return _split("".join(without(found["nodes"], hidden, " ")), _BREAK)


def divided(blocks: list[str], main_text: str) -> PageText:
    """The rest is each block that the main text lacks. A page with no main text has all of its text as that."""
    paragraphs = _split(main_text, "\n")
    if not (main := joined(paragraphs)):
        return PageText(joined(blocks), "")
    known = {*paragraphs, *main.split("\n")}
    if "\t" in main_text:
        known.update(_split(main_text.replace("\n", "\t"), "\t"))
    rest = (
        block
        for block in blocks
        if block not in known
        and " ".join(block.split()) not in known
        and not ("\n" in block and known.issuperset(_split(block, "\n")))
    )
    return PageText(main, joined(rest))


def joined(paragraphs: Iterable[str]) -> str:
    return normalized("\n".join(filter(None, map(clean, paragraphs))))


def normalized(text: str) -> str:
    """In Unicode's composed form."""
    if unicodedata.is_normalized("NFC", text):
        return text
    return unicodedata.normalize("NFC", _PILE_OF_MARKS.sub(r"\1", text))


def _split(text: str, separator: str) -> list[str]:
    return list(filter(None, map(str.strip, text.split(separator, MAX_PARAGRAPHS))))
