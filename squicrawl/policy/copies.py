"""Which documents are one page: its spellings, its feed entry, and its copies. Search and `export text` ask.

A key is a short string that a document shares with those that may be its copies, so that they can be looked up.
"""

import re
from collections.abc import Sequence
from itertools import pairwise
from urllib.parse import unquote

from xxhash import xxh3_64_hexdigest

from squicrawl.model.documents import Document, address_of
from squicrawl.model.urls import host_of, path_of

# Lengths are in characters. They and the shares were chosen by reading the pages of real blogs.
_LONG_TEXT = 300  # a shorter text may be a site's notice under many titles, so the titles must agree too
_SENTENCE = 40  # a shorter paragraph does not identify a story
_NOTICE = 80  # in a shorter text, the page's own address is much of what it says
_MAX_COMPARED = 20_000
_SHARE_FOR_ONE_ADDRESS = 0.6  # of their text, which pages that give one address as theirs must have in common
_SHARE_FOR_TWO_SITES = 0.8

_WORD = re.compile(r"\w+")


def text_keys(document: Document) -> list[str]:
    """Documents that share one of these say the same thing, and are copies with no further test."""
    keys = [_key("titled", document.title or "", _without_own_address(document))]
    if len(document.main) >= _LONG_TEXT:
        keys += main_text_keys(document)
    return keys


def main_text_keys(document: Document) -> list[str]:
    """For an export of texts, where a text is repeated however short it is and whatever its title."""
    return [_key("text", document.main)] if document.main else []


def address_keys(document: Document) -> list[str]:
    """For the document's own address, and for the one that it names as canonical."""
    return [address_key(address) for address in _addresses(document)]


def address_key(address: str) -> str:
    return _key("address", unquote(address))


def story_keys(document: Document) -> list[str]:
    """A copy on another site has another byline or footer, but the same longest paragraph and the same own title."""
    longest = max(document.main.split("\n"), key=len)
    titles = document.title_parts or [""]
    return [_key("story", title, longest) for title in titles] if len(longest) >= _SENTENCE else []


def are_copies(one: Document, other: Document) -> bool:
    """A canonical link counts only if the texts bear it out, since whole sites name one page by mistake."""
    if address_of(one.url) == address_of(other.url):
        has_entry = one.feed_title is not None or other.feed_title is not None
        return has_entry or one.url == other.url or _shared_text(one, other) >= _SHARE_FOR_ONE_ADDRESS
    if not set(text_keys(one)).isdisjoint(text_keys(other)):
        return True
    if not set(_addresses(one)).isdisjoint(_addresses(other)):
        if one.main == other.main != "":
            return True
        return _titles_agree(one, other) and _shared_text(one, other) >= _SHARE_FOR_ONE_ADDRESS
    return one.site != other.site and _titles_agree(one, other) and _shared_text(one, other) >= _SHARE_FOR_TWO_SITES


def original_among(copies: Sequence[Document]) -> Document:
    """The one to show, of copies in the order in which they were first seen.

    It is the first, or the page that the first names as canonical. If the first names none, another copy's canonical
    link counts, unless that would favour its own site over the first's: a copy must not be able to hide its original.
    """
    first_seen = copies[0]
    of_first_site = [copy for copy in copies if copy.site == first_seen.site]
    # A page goes before its feed entry, which has less text, and before a list or a home page that shows it in full.
    first = min(of_first_site, key=lambda copy: (copy.feed_title is not None, _shows_another(copy, of_first_site)))
    if first.canonical:
        return _canonical_of(first, copies) or first
    for copy in copies:
        named = _canonical_of(copy, copies)
        if named and (named.site != copy.site or named.site == first.site):
            return named
    return first


def _shows_another(document: Document, copies: Sequence[Document]) -> bool:
    """Whether it is a list or a home page, which only displays a post that has a page of its own."""
    if document.is_list:
        return True
    return document.is_home and any(copy.title != document.title and not copy.is_home for copy in copies)


def _canonical_of(document: Document, copies: Sequence[Document]) -> Document | None:
    """The page among the copies that the document's canonical link names. Its exact spelling is preferred."""
    if document.canonical is None:
        return None
    named = [copy for copy in copies if address_of(copy.url) == address_of(document.canonical)]
    pages = [copy for copy in named if copy.feed_title is None and not _shows_another(copy, [document])]
    return max(pages, key=lambda copy: path_of(copy.url) == path_of(document.canonical or ""), default=None)


def _addresses(document: Document) -> list[str]:
    own = address_of(document.url)
    canonical = address_of(document.canonical or document.url)
    # Many sites name their home page as canonical by mistake, which would make all their pages possible copies.
    return [own, canonical] if canonical != own and "/" in canonical else [own]


def _without_own_address(document: Document) -> str:
    """A site that answers any address with one notice often repeats the address in it."""
    if len(document.main) < _NOTICE:
        return document.main
    text = document.main.replace(host_of(document.url), "")
    path = path_of(document.url)
    return text if document.is_home else text.replace(path, "").replace(unquote(path), "")


def _titles_agree(one: Document, other: Document) -> bool:
    """One has all the other's words, or two sites give the same title, each with its own name."""
    words = _title_words(one)
    other_words = _title_words(other)
    if words <= other_words or other_words <= words:
        return True
    return one.site != other.site and not set(one.title_parts).isdisjoint(other.title_parts)


def _title_words(document: Document) -> set[str]:
    return set(_WORD.findall((document.title or "").casefold()))


def _word_pairs(document: Document) -> set[tuple[str, str]]:
    return set(pairwise(_WORD.findall(document.main[:_MAX_COMPARED])))


def _shared_text(one: Document, other: Document) -> float:
    """The share of the longer text that the other has too, by pairs of words."""
    if one.main == other.main:
        return 1.0
    pairs = _word_pairs(one)
    other_pairs = _word_pairs(other)
    return len(pairs & other_pairs) / max(len(pairs), len(other_pairs), 1)


def _key(kind: str, *parts: str) -> str:
    return xxh3_64_hexdigest("\n".join((kind, *parts)).encode(errors="replace"))
