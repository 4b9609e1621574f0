"""XML as the web really serves it: repaired where that is safe, refused where it is not."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from html.entities import html5

from lxml import etree

Element = etree._Element

# Left to the parser's own recovery, one of these would silently cost every later `&amp;` in the document.
_FLAW = re.compile(
    r"(<!\[CDATA\[.*?(?:\]\]>|\Z)|<!--.*?(?:-->|\Z))"
    r"|&(?!(?:amp|lt|gt|quot|apos);)(#\d{1,7};|#[xX][\da-fA-F]{1,6};|\w{1,32};)?"
    r"|<(?![a-zA-Z_/?!])",
    re.DOTALL,
)
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_PROLOGUE = re.compile(r"(?s)(?:[^<]++|<\?.*?\?>|<!--.*?-->|<![^\[>]*+(?:\[.*?\]\s*)?>)*+")


class Unreadable(Exception):
    """A document that we refuse or cannot make sense of. The message is the named reason."""


def root_name(text: str) -> str:
    """The name of the first element, in lower case and without its prefix."""
    head = text[:20_000]
    found = re.compile(r"<(?:[\w.-]+:)?([\w.-]+)").match(head, _prologue_end(head))
    return found[1].lower() if found else ""


def refuse_entities(text: str) -> None:
    if "<!ENTITY" in text[: max(_prologue_end(text), 0)].upper():
        raise Unreadable("XML entities")


def elements(text: str) -> Iterator[Element]:
    """Each element as it closes, so that the caller can empty what it has read. The root comes last."""
    refuse_entities(text)
    text = _FLAW.sub(_repair, _NOT_XML.sub("", text[_prologue_end(text) :]))
    parser = etree.XMLPullParser(recover=True, resolve_entities=False, no_network=True, remove_comments=True)
    try:
        for start in range(0, len(text), 1 << 16):
            parser.feed(text[start : start + (1 << 16)].encode())
            yield from (element for _, element in parser.read_events())  # type: ignore[misc]
        parser.close()
    except etree.XMLSyntaxError as error:
        raise Unreadable("malformed XML") from error
    yield from (element for _, element in parser.read_events())  # type: ignore[misc]


def name_of(element: Element) -> str:
    return element.tag.rpartition("}")[2].rpartition(":")[2].lower() if isinstance(element.tag, str) else ""


def text_of(element: Element | None) -> str:
    return "" if element is None else "".join(map(str, element.itertext())).strip()


def parse_date(text: str) -> str | None:
    """An ISO 8601 or RFC 822 date, as a UTC timestamp that sorts."""
    text = text.strip()
    if re.fullmatch(r"\d{4}(-\d\d)?", text):
        text = f"{text}-01-01"[:10]
    try:
        moment = datetime.fromisoformat(text.upper()) if text[:4].isdigit() else parsedate_to_datetime(text)
        moment = moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
    except (ValueError, OverflowError):
        return None
    return moment.isoformat(timespec="seconds").replace("+00:00", "Z")


def _prologue_end(text: str) -> int:
    prologue = _PROLOGUE.match(text)
    return prologue.end() if prologue else 0


def _repair(flaw: re.Match[str]) -> str:
    verbatim, entity = flaw.groups()
    if verbatim:
        return verbatim
    if flaw[0] == "<":
        return "&lt;"
    if entity and entity.startswith("#"):
        code = int(entity[2:-1], 16) if entity[1] in "xX" else int(entity[1:-1])
        return f"&#{code};" if code < 0x110000 and not _NOT_XML.match(chr(code)) else ""
    if entity in html5:
        return "".join(f"&#{ord(character)};" for character in html5[entity])
    return f"&amp;{entity or ''}"
