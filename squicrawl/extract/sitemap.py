"""Sitemaps and sitemap indexes, as XML or as a text file of URLs."""

import re
from dataclasses import dataclass, field
from itertools import islice

from squicrawl.extract.markup import elements, name_of, parse_date, text_of

MAX_ENTRIES = 50_000


@dataclass(slots=True)
class Sitemap:
    is_index: bool = False
    entries: list[tuple[str, str | None]] = field(default_factory=list)  # (URL, last modified)
    is_cut: bool = False


def read_xml_sitemap(text: str, is_index: bool) -> Sitemap:
    sitemap = Sitemap(is_index)
    for element in elements(text):
        parent = element.getparent()
        if parent is None or parent.getparent() is not None or name_of(element) not in ("url", "sitemap"):
            continue
        if len(sitemap.entries) == MAX_ENTRIES:
            sitemap.is_cut = True
            break
        fields = {name_of(child): child for child in reversed(element)}
        if location := text_of(fields.get("loc")) or (element.text or "").strip():
            modified = fields.get("lastmod")
            sitemap.entries.append((location, None if modified is None else parse_date(text_of(modified))))
        element.clear()
    return sitemap


def read_text_sitemap(text: str) -> Sitemap:
    urls = [line[1] for line in islice(re.finditer(r"(?im)^[ \t]*(https?://\S+)", text), MAX_ENTRIES + 1)]
    return Sitemap(entries=[(url, None) for url in urls[:MAX_ENTRIES]], is_cut=len(urls) > MAX_ENTRIES)
