"""Sitemaps and sitemap indexes, as XML or as a text file of URLs, for `extract/document.py`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice

from squicrawl.extract.dates import parse_date
from squicrawl.extract.markup import Damaged, Element, cut_up, elements, name_of, text_of

MAX_ENTRIES = 50_000  # the limit of the sitemaps protocol
_URL_LINE = re.compile(r"(?im)^[ \t]*(https?://\S+)")

SitemapEntry = tuple[str, str | None]  # a URL, and when it was last modified


@dataclass(slots=True)
class Sitemap:
    """A list of pages, or for an index, of further sitemaps."""

    is_index: bool = False
    entries: list[SitemapEntry] = field(default_factory=list)
    is_cut: bool = False  # at MAX_ENTRIES


def read_xml_sitemap(text: str, is_index: bool) -> Sitemap:
    try:
        return _sitemap(_entries(text), is_index)
    except Damaged:
        return _sitemap(_salvaged_entries(text), is_index)


def read_text_sitemap(text: str) -> Sitemap:
    entries = ((line[1], None) for line in _URL_LINE.finditer(text))
    return _sitemap(entries, is_index=False)


def _sitemap(entries: Iterator[SitemapEntry], is_index: bool) -> Sitemap:
    kept = list(islice(entries, MAX_ENTRIES))
    return Sitemap(is_index, kept, is_cut=next(entries, None) is not None)


def _entries(text: str) -> Iterator[SitemapEntry]:
    for element in elements(text):
        parent = element.getparent()
        if parent is not None and parent.getparent() is None and name_of(element) in ("url", "sitemap"):
            yield from _entry(element)
            element.clear()


def _salvaged_entries(text: str) -> Iterator[SitemapEntry]:
    for record in cut_up(text, "url|sitemap").records:
        is_cut_within_address = "</" not in record
        if not is_cut_within_address and (in_closing_order := list(elements(record, recover=True))):
            yield from _entry(in_closing_order[-1])


def _entry(element: Element) -> Iterator[SitemapEntry]:
    """The element's one entry, or none."""
    fields = {name_of(child): child for child in reversed(element)}
    if location := (fields.get("loc", element).text or "").strip():
        yield location, parse_date(text_of(fields.get("lastmod")))
