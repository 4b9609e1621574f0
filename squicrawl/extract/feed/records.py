"""A feed and its entries, whatever format they came in."""

import html
import re
from collections import Counter
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from urllib.parse import quote

from squicrawl.extract.dates import means_no_date, parse_date
from squicrawl.extract.html import Html
from squicrawl.model.text import clean, clean_title
from squicrawl.model.urls import Target, resolve

MAX_SUMMARY = 300
_REFERENCE = re.compile(r"&(?:#\d{1,7}|#[xX][\da-fA-F]{1,6}|[a-zA-Z]\w{1,31});")
_TAG = re.compile(r"<[^<>]*>")
_STYLED = re.compile(r"(?i)<(a|b|i|em|strong|code|span|cite|su[bp])\b[^<>]*>([^<>]*)</\1>")
_MAILBOX = re.compile(r"(?:mailto:)?[^\s@]+@\S+(?:\s+\((?P<after>.*)\))?|(?P<before>[^<(]*)[<(][^\s@]+@\S+[>)]")


class Flaw(StrEnum):
    """Something in a feed that could not be read."""

    NO_LINK = "entries with no link"
    DAMAGED = "entries too damaged to read"
    HOLDS_EMAIL = "links that hold an e-mail address"
    BAD_DATE = "unreadable dates"
    CUT = "cut short"


@dataclass(frozen=True)
class Entry:
    """Its HTML is parsed only on demand, since most entries of most polls are known already."""

    guid: str  # its id, or else its link. Stored entries are known by this, so it must never change.
    url: str
    title: str | None = None
    published: str | None = None
    updated: str | None = None
    author: str | None = None
    content: str = ""  # HTML
    teaser: str = ""  # HTML
    base: str = ""  # for the links in them
    has_id: bool = True
    is_episode: bool = False  # it has no page, and `url` is that of its media file

    @cached_property
    def _page(self) -> Html:
        return Html(self.content or self.teaser, self.base or self.url)

    @cached_property
    def text(self) -> str:
        return self._page.visible_text

    @property
    def links(self) -> list[Target]:
        return list(self._page.links)

    @cached_property
    def summary(self) -> str | None:
        """Plain text, on one line."""
        teaser = Html(self.teaser, self.url).visible_text if self.content and self.teaser else ""
        return summary_of(teaser or self.text)


@dataclass(slots=True)
class Feed:
    title: str | None = None
    author: str | None = None
    own_url: str | None = None
    home: str | None = None
    next: str | None = None
    prev_archive: str | None = None
    complete: bool = False  # RFC 5005: what is not here is no longer part of the feed
    entries: list[Entry] = field(default_factory=list)
    flaws: Counter[Flaw] = field(default_factory=Counter)

    @property
    def error(self) -> str | None:
        """What could not be read, in words."""
        parts = [flaw if flaw is Flaw.CUT else f"{flaw}: {count:,}" for flaw, count in self.flaws.items() if count]
        return "; ".join(parts) or None

    def add(
        self,
        *,
        guid: str,
        link: str | None,
        enclosure: str | None,
        title: str | None,
        published: str,
        updated: str,
        author: str,
        content: str,
        teaser: str,
        base: str,
    ) -> None:
        """With no link, an episode takes its media file's URL, unless it has text but no title or id."""
        is_note = bool(content or teaser) and not (title or guid)
        url = link or (None if is_note else enclosure)
        if url:
            last_changed = self._date(updated)
            first_shown = self._date(published) or last_changed
            name = author_name(author) or self.author
            facts = title, first_shown, last_changed, name, content, teaser, base
            self.entries.append(Entry(guid or url, url, *facts, has_id=bool(guid), is_episode=not link))
        elif guid or title or content or teaser:
            self.flaws[Flaw.NO_LINK] += 1

    def _date(self, text: str) -> str | None:
        date = parse_date(text)
        if date is None and not means_no_date(text):
            self.flaws[Flaw.BAD_DATE] += 1
        return date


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


def author_name(text: str) -> str | None:
    """RSS gives a mailbox, of which only the name is kept."""
    if mailbox := _MAILBOX.fullmatch(text.strip()):
        text = mailbox["after"] or mailbox["before"] or ""
    return plain_title(text)


def summary_of(text: str) -> str | None:
    text = clean(text[: 4 * MAX_SUMMARY])
    if len(text) <= MAX_SUMMARY:
        return text or None
    last_space = text.rfind(" ", MAX_SUMMARY // 2, MAX_SUMMARY)  # some scripts have none
    return text[: last_space if last_space > 0 else MAX_SUMMARY - 1].rstrip(",;:.") + "…"
