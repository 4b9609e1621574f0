"""The links, titles, names and summaries of feeds, cleaned alike for every format."""

import html
import re
from collections.abc import Iterable
from itertools import islice
from urllib.parse import quote

from squicrawl.model.text import clean, clean_title
from squicrawl.model.urls import resolve

MAX_SUMMARY = 300  # characters
MAX_AUTHORS = 50
_REFERENCE = re.compile(r"&(?:#\d{1,7}|#[xX][\da-fA-F]{1,6}|[a-zA-Z]\w{1,31});")
_TAG = re.compile(r"<[^<>]*>")
_STYLED = re.compile(r"(?i)<(a|b|i|em|strong|code|span|cite|su[bp])\b[^<>]*>([^<>]*)</\1>")
_MAILBOX = re.compile(r"(?:mailto:)?[^\s@]+@\S+(?:\s+\((?P<after>.*)\))?|(?P<before>[^<(]*)[<(][^\s@]+@\S+[>)]")


def permalink(href: str, base: str = "about:blank") -> str | None:
    """An entry's link keeps its fragment and its query: they may be all that tells two entries apart."""
    href = href.strip()
    url = resolve(href, base) if href else None
    fragment = href.partition("#")[2]
    return f"{url}#{quote(fragment, '/%:?=&;,+!$()*~', errors='replace')}" if url and fragment else url


def plain_title(text: str, kind: str | None = None) -> str | None:
    """`kind` is the type that the feed declares. Without one, a title is text that may have been escaped as HTML."""
    if kind in ("html", "text/html"):
        text = html.unescape(_TAG.sub("", text))
    elif kind is None:
        text = _REFERENCE.sub(lambda reference: html.unescape(reference[0]), _STYLED.sub(r"\2", text))
    return clean_title(text)


def author_names(people: Iterable[str]) -> tuple[str, ...]:
    """Each name once, in the feed's order."""
    names = filter(None, map(_author_name, islice(people, MAX_AUTHORS)))
    return tuple(dict.fromkeys(names))


def _author_name(text: str) -> str | None:
    """RSS gives a mailbox, of which only the name is kept."""
    if mailbox := _MAILBOX.fullmatch(text.strip()):
        text = mailbox["after"] or mailbox["before"] or ""
    return plain_title(text)


def summary_of(text: str, length: int = MAX_SUMMARY) -> str | None:
    """The start of a text, on one line and cut between words."""
    text = clean(text[: 4 * length])
    if len(text) <= length:
        return text or None
    last_space = text.rfind(" ", length // 2, length)
    end = last_space if last_space > 0 else length - 1  # some scripts have no spaces
    return text[:end].rstrip(",;:.") + "…"
