"""Telling a trap from an honest site that looks like one.

Shape alone seldom tells: an archive and a calendar both link to a next page for ever. What does is that a trap
stops showing anything new. So a link found on a page that shows nothing new is a suspect, and a site may spend
only so many requests on such pages before its suspects are left. Pages that do show something earn requests back.
"""

import re
from base64 import b64decode, b64encode
from collections import Counter
from typing import Any
from zlib import compress, crc32, decompress

from squicrawl.extract.fingerprints import without_digits
from squicrawl.extract.html import Html
from squicrawl.model.reasons import Reason
from squicrawl.model.urls import path_of
from squicrawl.policy.content import Content, content_of, fingerprint

# The numbers here are judgements, checked on the made-up traps and honest sites of tests/frontier/test_traps.py.

# The requests that a site may spend on pages with nothing new. With what a page earns back, a calendar that shows one
# of 50 quotations on each page is left within 100 requests.
REPEAT_BUDGET = 24
TRIES_PER_SECTION = 2  # repeats that each top-level folder may still have when the budget is spent
MAX_SECTIONS = 8
MAX_FILTER_SETS = 11  # of parameters on one path; a forum uses fewer, and a faceted shop has no end of them
# Numbers cost nothing to make up, so they are news only down to these depths.
NUMBERED_DEPTH = 900  # for a new number in the title
FIGURES_DEPTH = 5000  # for new figures in the text

# What a page earns back, in requests. A few words earn little, since they may be one more quotation of the day.
_FOR_WORDS = 0.25
_FOR_FIGURES = 2.0
_FOR_PROSE = float(REPEAT_BUDGET)
_PROSE = 300  # bytes of new text
# Comparing a page in full is costly, so a streak of pages is compared only by outline. Most sites never get past the
# first streak, and most of the rest keep showing new prose, which makes the next one longer.
_UNREAD_AT_FIRST = 3
_MAX_UNREAD = 15
_RECENT_PAGES = 8
_FILTER_BITS = 8192  # of the Bloom filter of phrases, which is emptied when a quarter of them are set
_MAX_PHRASES = 600  # a page with more counts as one phrase, or it would fill the filter by itself
_MAX_FILTERED_PATHS = 8
# A URL's parts are the segments of its path and its parameters.
_PILED_UP = 4  # parts that are the same, or that each repeat an earlier one
_MAX_PARTS = 40


def growth_in(url: str) -> Reason | None:
    """The trap that a URL shows by its own shape, as when relative links pile up."""
    if url.count("/") + url.count("&") < 6:  # most URLs are too short to be worth splitting
        return None
    parts = [part for part in re.split(r"[/?&]", path_of(url)) if part]
    repeats = Counter(part for part in parts if len(part) > 1 and not part.isdigit())
    has_many_repeats = repeats.total() - len(repeats) >= _PILED_UP
    has_one_part_often = max(repeats.values(), default=0) >= _PILED_UP
    if has_many_repeats or has_one_part_often or len(parts) > _MAX_PARTS:
        return Reason.TRAP_GROWING
    return None


class Traps:
    """What a crawl has learnt of one site's traps. It is part of the `SiteHistory`.

    The spider shows it each page by `observe`, and the frontier asks for its `refusal` before each request.
    """

    __slots__ = ("_filters", "_outline", "_phrases", "_recent", "_streak", "_title", "_unread", "_wasted")

    def __init__(self, saved: dict[str, Any] | None = None) -> None:
        saved = saved or {}
        self._unread: int = saved.get("unread", 0)  # pages taken on trust since the last one that was compared
        self._streak: int = saved.get("streak", _UNREAD_AT_FIRST)  # how many in a row may be taken on trust
        self._outline: int = saved.get("outline", 0)  # of the last of them
        self._title = b""  # of that one, without its numbers
        self._phrases = _unpacked(saved["phrases"]) if "phrases" in saved else 0  # the bits of a Bloom filter
        self._recent: list[list[int]] = saved.get("recent", [])  # fingerprints of [wording, figures], oldest first
        self._wasted: dict[str, float] = saved.get("wasted", {})  # requests, by section
        self._filters: dict[str, list[str]] = saved.get("filters", {})  # by path: the sets of parameters asked for

    def dump(self) -> dict[str, Any]:
        """What differs from a new site's, for JSON."""
        known = {
            "unread": self._unread,
            "outline": self._outline,
            "phrases": _packed(self._phrases) if self._phrases else None,
            "recent": self._recent,
            "wasted": self._wasted,
            "filters": self._filters,
        }
        saved = {name: value for name, value in known.items() if value}
        return saved if self._streak == _UNREAD_AT_FIRST else saved | {"streak": self._streak}

    def refusal(self, url: str, depth: int, repeats: int) -> Reason | None:
        """`repeats` is what `observe` returned for the page that links to this URL."""
        is_suspect = repeats and sum(self._wasted.values()) >= REPEAT_BUDGET
        if is_suspect and self._wasted.get(self._section(url), 0) >= TRIES_PER_SECTION:
            return Reason.TRAP_REPEATS
        if depth and "?" in url and self._is_one_filter_too_many(url):
            return Reason.TRAP_FILTERS
        return None

    def note_request(self, url: str) -> None:
        """Remember which set of parameters was asked for, on the few paths that were used last."""
        if "?" not in url:
            return
        path, names = _filter_of(url)
        known = self._filters.pop(path, [])
        self._filters[path] = known  # now at the end, as the latest
        if names not in known and len(known) < 3 * MAX_FILTER_SETS:
            known.append(names)
        if len(self._filters) > _MAX_FILTERED_PATHS:
            del self._filters[next(iter(self._filters))]

    def observe(self, url: str, depth: int, repeats: int, page: Html) -> int:
        """Note a fetched page. Returns how many pages in a row, up to this one, have shown nothing new."""
        if self._unread < self._streak and not repeats:
            self._unread += 1
            return self._note_outline(page)
        is_first = not self._recent
        earned = self._note_content(content_of(url, page), depth)
        section = self._section(url)
        self._unread = 0
        self._streak = min(2 * self._streak + 1, _MAX_UNREAD) if earned == _FOR_PROSE else 0
        if not earned:
            cost = 2 if path_of(url) == "/" else 1  # another host of the site costs a robots.txt too
            self._wasted[section] = self._wasted.get(section, 0) + cost
            return repeats + 1
        if section in self._wasted:
            if (left := self._wasted.pop(section) - earned) > 0:
                self._wasted[section] = left
        elif repeats:  # the repeats were the way to something else, as an archive of bare links is
            self._wasted.clear()
        return self._note_outline(page) if is_first else 0

    def _note_outline(self, page: Html) -> int:
        """Returns 1 if a page looks much like the one before, so that the pages it leads to are compared in full."""
        last_title = self._title
        self._title = without_digits(page.title or "")
        if self._streak > _UNREAD_AT_FIRST and self._title != last_title:  # a site of prose is spared reading the text
            self._outline = 0
            return 0
        previous = self._outline
        self._outline = page.outline
        return int(self._outline == previous)

    def _note_content(self, content: Content, depth: int) -> float:
        """Remember a page's content. Returns how many requests it earns back by what is new in it."""
        wording = fingerprint(content.phrases)
        figures = crc32(repr(content.figures).encode())
        recent = self._recent
        self._recent = [*recent, [wording, figures]][-_RECENT_PAGES:]
        phrases = content.phrases if len(content.phrases) <= _MAX_PHRASES else {b"%d" % wording}
        if self._phrases.bit_count() > _FILTER_BITS // 4:
            self._phrases = 0
        new_text = sum(len(phrase) for phrase in phrases if self._learn(crc32(phrase)))
        has_unseen_figures = self._learn(figures)
        if new_text:
            return _FOR_PROSE if new_text >= _PROSE else _FOR_WORDS
        # Measurements repeat by chance, so figures that were seen long ago are news too, if a recent page had the same
        # words with other figures. That does not let in a quotation of the day, whose figures come with its words.
        earlier_figures = [theirs for their_wording, theirs in recent if their_wording == wording]
        has_other_figures = bool(earlier_figures) and figures not in earlier_figures
        if depth <= FIGURES_DEPTH and (has_unseen_figures or has_other_figures):
            return _FOR_FIGURES
        if depth <= NUMBERED_DEPTH and content.is_numbered and any(wording == theirs for theirs, _ in recent[-2:]):
            return _FOR_WORDS
        return 0

    def _learn(self, key: int) -> bool:
        """Add to the Bloom filter. Returns whether the key was new to it."""
        before = self._phrases
        first_bit = key % _FILTER_BITS
        second_bit = (key >> 16) % _FILTER_BITS
        self._phrases |= (1 << first_bit) | (1 << second_bit)
        return self._phrases != before

    def _section(self, url: str) -> str:
        """The top-level folder, whatever its numbers. Past the first few, all count as one."""
        first_segment = re.split(r"[/?]", path_of(url)[1:40], maxsplit=1)[0]
        section = re.sub(r"\d+", "0", first_segment)
        return section if section in self._wasted or len(self._wasted) < MAX_SECTIONS else "/"

    def _is_one_filter_too_many(self, url: str) -> bool:
        """A forum uses a few sets of parameters over and over; a faceted shop keeps adding one more to the set."""
        path, names = _filter_of(url)
        known = self._filters.get(path, ())
        if len(known) < MAX_FILTER_SETS or names in known:
            return False
        chosen = Counter(names.split("&"))
        return any(Counter(other.split("&")) < chosen for other in known)


def _packed(bits: int) -> str:
    compressed = compress(bits.to_bytes(_FILTER_BITS // 8), level=1)
    return b64encode(compressed).decode()


def _unpacked(text: str) -> int:
    return int.from_bytes(decompress(b64decode(text)))


def _filter_of(url: str) -> tuple[str, str]:
    """A URL's path, and the names of its parameters. Both are cut short, since they are stored."""
    path, _, query = path_of(url).partition("?")
    names = sorted(parameter.partition("=")[0][:30] for parameter in query.split("&"))
    return path[-80:], "&".join(names)[:200]
