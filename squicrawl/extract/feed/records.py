"""A feed and its entries, whatever format they came in. The readers of the formats fill them, and spiders use them."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

from squicrawl.extract.dates import means_no_date, parse_date
from squicrawl.extract.feed.fields import author_names, summary_of
from squicrawl.extract.feed.safe_html import safe_html
from squicrawl.extract.html import read_markup
from squicrawl.extract.source import PageSource
from squicrawl.extract.text import joined, remove_non_text, take_visible_lines
from squicrawl.model.urls import Target


class FeedFlaw(StrEnum):
    """Something in a feed that could not be read."""

    NO_LINK = "entries with no link"
    DAMAGED = "entries too damaged to read"
    HOLDS_EMAIL = "links that hold an e-mail address"
    BAD_DATE = "unreadable dates"
    CUT = "cut short"


class Enclosure(NamedTuple):
    """A media file that comes with an entry, such as a podcast's episode."""

    url: str
    type: str = ""  # its media type, if the feed gives one


@dataclass(frozen=True)
class Entry:
    """One post in a feed. Its HTML is parsed only on demand, since most polls bring nothing new."""

    guid: str  # its id, or else its link. Stored entries are known by this, so it must never change.
    url: str
    title: str | None = None
    published: str | None = None
    updated: str | None = None
    authors: tuple[str, ...] = ()
    content: str = ""  # HTML as the feed gave it, and so not safe
    teaser: str = ""  # the feed's own summary, likewise as unsafe HTML
    base: str = ""  # the URL that links in those two are relative to
    enclosure: Enclosure | None = None
    has_id: bool = True
    is_episode: bool = False  # it has no page, and `url` is that of its media file

    @property
    def author(self) -> str | None:
        return ", ".join(self.authors) or None

    @cached_property
    def safe_content(self) -> str | None:
        """The post as HTML that is safe to publish, with absolute links."""
        return safe_html(self.content or self.teaser, self.base or self.url, self.url)

    @cached_property
    def text(self) -> str:
        return _visible_text(self.content or self.teaser)

    @property
    def links(self) -> list[Target]:
        return list(read_markup(self.content or self.teaser, self.base or self.url).links)

    @cached_property
    def summary(self) -> str | None:
        """Plain text, on one line."""
        teaser = _visible_text(self.teaser) if self.content and self.teaser else ""
        return summary_of(teaser or self.text)


def _visible_text(markup: str) -> str:
    """The steps of `read_markup` that give the text. The others would cost twice as much again, for each entry."""
    post = PageSource(markup, url="").bounded().parse()
    remove_non_text(post)
    return joined(take_visible_lines(post))


@dataclass(slots=True)
class Feed:
    """One document of a feed: its first page, an older one, or an archive."""

    title: str | None = None
    authors: tuple[str, ...] = ()  # of the entries that name none
    own_url: str | None = None
    home: str | None = None
    next: str | None = None
    prev_archive: str | None = None
    complete: bool = False  # RFC 5005: what is not here is no longer part of the feed
    entries: list[Entry] = field(default_factory=list)
    flaws: Counter[FeedFlaw] = field(default_factory=Counter)

    @property
    def error(self) -> str | None:
        """What could not be read, in words."""
        parts = [flaw if flaw is FeedFlaw.CUT else f"{flaw}: {count:,}" for flaw, count in self.flaws.items() if count]
        return "; ".join(parts) or None

    @property
    def is_whole(self) -> bool:
        """Whether an entry that was not read here is surely not in the document."""
        return not (self.flaws[FeedFlaw.CUT] or self.flaws[FeedFlaw.DAMAGED] or self.flaws[FeedFlaw.NO_LINK])

    def add(
        self,
        *,
        guid: str,
        link: str | None,
        enclosure: Enclosure | None,
        title: str | None,
        published: str,
        updated: str,
        authors: Iterable[str],
        content: str,
        teaser: str,
        base: str,
    ) -> None:
        """Add an entry. An episode with no link takes its media file's URL, unless it has text but no title or id."""
        is_note = bool(content or teaser) and not (title or guid)
        url = link or (enclosure.url if enclosure and not is_note else None)
        if not url:
            if guid or title or content or teaser:
                self.flaws[FeedFlaw.NO_LINK] += 1
            return
        last_changed = self._read_date(updated)
        entry = Entry(
            guid=guid or url,
            url=url,
            title=title,
            published=self._read_date(published) or last_changed,
            updated=last_changed,
            authors=author_names(authors) or self.authors,
            content=content,
            teaser=teaser,
            base=base,
            enclosure=enclosure,
            has_id=bool(guid),
            is_episode=not link,
        )
        self.entries.append(entry)

    def _read_date(self, text: str) -> str | None:
        date = parse_date(text)
        if date is None and not means_no_date(text):
            self.flaws[FeedFlaw.BAD_DATE] += 1
        return date
