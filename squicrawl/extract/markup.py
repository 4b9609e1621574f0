"""XML as the web really serves it. A damaged document is cut into its records, so that a flaw costs one at most.

The readers of feeds, OPML lists and sitemaps share this.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from html.entities import html5
from typing import NamedTuple

from lxml import etree

from squicrawl.model.reasons import Reason

Element = etree._Element

SNIFFED_SIZE = 20_000  # of a document's start, from which its kind is told
_CHUNK = 1 << 16
# Neither runs past the start of the next one, so one that is never closed swallows nothing.
_CDATA = r"<!\[CDATA\[(?:[^\]<]++|\](?!\]>)|<(?!!\[CDATA\[))*+\]\]>"
_COMMENT = r"<!--(?:[^<-]++|-(?!->)|<(?!!--))*+-->"
_STRAY = re.compile(
    rf"(?P<cdata>{_CDATA})|(?P<dropped>{_COMMENT}|<!\[CDATA\[|\]\]>)|<(?![a-zA-Z_/][^<>]*+>)"
    r"|&(?!(?:amp|lt|gt|quot|apos);)(?P<entity>#\d{1,7};|#[xX][\da-fA-F]{1,6};|\w{1,32};)?"
)
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_PROLOGUE = re.compile(r"(?s)(?:[^<]++|<\?.*?\?>|<!--.*?-->|<![^\[>]*+(?:\[.*?\]\s*)?>)*+")


class Unreadable(Exception):
    """A document that we refuse or cannot make sense of."""

    def __init__(self, reason: Reason) -> None:
        super().__init__(reason.value)
        self.reason = reason


class Damaged(Unreadable):
    """XML that is not well-formed."""


class Pieces(NamedTuple):
    """A damaged document, with its stray characters escaped."""

    frame: str  # all but the records
    records: list[str]
    lost: int  # records of which only the end tag was found
    is_cut: bool  # the root is never closed


def root_name(text: str) -> str:
    """The name of the first element, in lower case and without its prefix."""
    head = text[:SNIFFED_SIZE]
    found = re.compile(r"<(?:[\w.-]+:)?([\w.-]+)").match(head, _prologue_end(head))
    return found[1].lower() if found else ""


def is_mostly_utf8(body: bytes) -> bool:
    """Whether more of its characters beyond ASCII are sound than broken. In another encoding nearly all are broken."""
    text = body.decode(errors="replace")
    beyond_ascii = len(text) - len(text.encode("ascii", "ignore"))
    return 2 * text.count("\ufffd") <= beyond_ascii


def refuse_entities(text: str) -> None:
    if "<!ENTITY" in text[: _prologue_end(text)].upper():
        raise Unreadable(Reason.XML_ENTITIES)


def elements(text: str, recover: bool = False) -> Iterator[Element]:
    """Each element as it closes, so that the caller can empty what it has read. The root comes last.

    Raises Damaged at a flaw, unless asked to `recover`, which may lose anything after it.
    An undeclared prefix does not count as a flaw.
    """
    refuse_entities(text)
    if not recover and text.count("<![CDATA[") > text.count("]]>"):  # it would end in a later record, unnoticed
        raise Damaged(Reason.MALFORMED_XML)
    parser = etree.XMLPullParser(recover=recover, resolve_entities=False, no_network=True, remove_comments=True)
    for start in range(_prologue_end(text), len(text) + _CHUNK, _CHUNK):
        with suppress(etree.XMLSyntaxError):  # raised for an undeclared prefix too, so the log decides
            if chunk := text[start : start + _CHUNK]:
                parser.feed(chunk.encode(errors="ignore"))
            else:
                parser.close()
        if not recover and parser.feed_error_log.filter_from_fatals():
            raise Damaged(Reason.MALFORMED_XML)
        yield from (element for _, element in parser.read_events())  # type: ignore[misc]


def cut_up(text: str, names: str) -> Pieces:
    """Split a damaged document into its records and the rest. `names` names their elements, as in `item|entry`."""
    root = root_name(text)
    text = _NOT_XML.sub("", text[_prologue_end(text) :])
    text = _STRAY.sub(_escape, text)
    name = rf"(?:[\w.-]{{1,32}}:)?(?:{names})"
    # A record's real start or end tag is followed by another tag (`bound`). One before text is probably only quoted.
    marks = re.compile(
        rf"(?i){_CDATA}|(?:(?P<start><{name}(?![\w:.-])[^<>]*+(?<!/)>)|(?P<end></{name}\s*>))(?P<bound>(?=\s*+(?:<|\Z)))?"
        rf"|(?P<last></(?:[\w.-]{{1,32}}:)?{re.escape(root)}\s*>)"
    )
    frame: list[str] = []
    records: list[str] = []
    lost = 0
    position = 0  # up to which the text has gone into the frame or the records
    is_open = False  # whether that is inside a record
    is_cut = True
    for mark in marks.finditer(text):
        is_bound = mark["bound"] is not None
        lost += bool(mark["end"]) - bool(mark["start"])
        if mark["start"] and (is_bound or not is_open):
            (records if is_open else frame).append(text[position : mark.start()])
            position = mark.start()
            is_open = True
            is_cut = True
        elif mark["end"] and is_bound and is_open:
            records.append(text[position : mark.end()])
            position = mark.end()
            is_open = False
        elif mark["last"]:
            is_cut = False
    (records if is_open else frame).append(text[position:])
    return Pieces("".join(frame), records, max(lost, 0), is_cut)


def name_of(element: Element) -> str:
    """In lower case, without its namespace or prefix. Empty for a comment or a processing instruction."""
    if not isinstance(element.tag, str):
        return ""
    return local_name(element.tag)


def local_name(tag: str) -> str:
    without_namespace = tag.rpartition("}")[2]
    return without_namespace.rpartition(":")[2].lower()


def text_of(element: Element | None) -> str:
    if element is None:
        return ""
    text = "".join(map(str, element.itertext())) if len(element) else element.text
    return (text or "").strip()


def _prologue_end(text: str) -> int:
    prologue = _PROLOGUE.match(text)
    return prologue.end() if prologue else 0


def _escape(stray: re.Match[str]) -> str:
    """What stands in well-formed XML for a stray `<`, `&`, HTML entity or half of a CDATA section."""
    if stray["cdata"] or stray["dropped"]:
        return stray["cdata"] or ""
    if stray[0] == "<":
        return "&lt;"
    entity = stray["entity"] or ""
    if entity.startswith("#"):
        code = int(entity[2:-1], 16) if entity[1] in "xX" else int(entity[1:-1])
        return f"&#{code};" if code < 0x110000 and not _NOT_XML.match(chr(code)) else ""
    if entity in html5:
        return "".join(f"&#{ord(character)};" for character in html5[entity])
    return f"&amp;{entity}"
