"""The `seed_file` argument: a list, a table, Markdown, OPML, a feed, a sitemap or a saved page."""

import csv
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote

from w3lib.encoding import html_to_unicode

from squicrawl.extract.document import read_document
from squicrawl.extract.feed import Feed
from squicrawl.extract.html import Html
from squicrawl.extract.markup import SNIFFED_SIZE, Unreadable
from squicrawl.extract.opml import Opml, Outline
from squicrawl.extract.sitemap import Sitemap
from squicrawl.extract.sniffing import BodyKind, kind_of
from squicrawl.model.errors import BadArgument
from squicrawl.model.plan import Seed
from squicrawl.seeds.markdown import is_markdown, markdown_links
from squicrawl.seeds.table import is_headed_csv, read_table
from squicrawl.seeds.typed import seed_of

MAX_FILE_SIZE = 50 * 1024 * 1024
# Relative links in a saved page resolve to this, and so can be told apart and left out.
_LOCAL_BASE = "http://seed-file.invalid/"
# A URL in angle brackets, as in mail, must not be taken for a tag.
_BRACKETED_URL = re.compile(r"(?i)<((?:https?|feed):[^\s<>]*)>")
_MARKUP = re.compile(r"(?i)\A<[?!a-z]|<(?:!doctype|html)\b|^[ \t]*<.*\bhref=", re.MULTILINE)
# Search engines send their results through a redirect of their own, which their robots.txt forbids.
_WRAPPED_RESULT = re.compile(r"/(?:url|l/)\?(?:.*&)?(?:q|url|uddg)=(https?(?::|%3[Aa])[^&]+)")


@dataclass(slots=True)
class SeedFile:
    """What a seed file holds. A spider reads the file once, when the spider is created."""

    seeds: list[Seed]
    page: Html | None = None  # the file itself, where it is a saved page
    outlines: Mapping[int, Outline] = field(default_factory=dict)  # what an OPML file says of each seed, by its id


def read_seed_file(path: Path, feeds_wanted: bool) -> SeedFile:
    """A file that cannot be read, or that gives no seed, is refused with its name and the cause."""
    try:
        with path.open("rb") as file:
            body = file.read(MAX_FILE_SIZE + 1)
    except OSError as error:
        raise BadArgument(f"cannot read seed_file {path}: {error.strerror}") from error
    if len(body) > MAX_FILE_SIZE:
        raise BadArgument(f"seed_file {path} is larger than {MAX_FILE_SIZE >> 20} MB")
    try:
        found = parse_seed_file(body, feeds_wanted)
    except BadArgument as error:
        raise BadArgument(f"seed_file {path}: {error}") from error
    if not found.seeds:
        raise BadArgument(f"seed_file {path} holds no http(s) URL")
    return found


def parse_seed_file(body: bytes, feeds_wanted: bool) -> SeedFile:
    """A list of feeds gives their URLs where `feeds_wanted`, and otherwise their sites."""
    encoding, text = html_to_unicode(None, body)
    if "\0" in text:
        raise BadArgument("this is not a text file; save a spreadsheet as CSV")
    try:
        return _from_text(text, encoding, feeds_wanted)
    except (Unreadable, csv.Error) as error:
        raise BadArgument(str(error)) from error


def _from_text(text: str, encoding: str, feeds_wanted: bool) -> SeedFile:
    """The format is told from the content, since such files are saved under any name."""
    start = _BRACKETED_URL.sub(r"\1", text[:SNIFFED_SIZE]).lstrip()
    kind = kind_of(start.encode(errors="replace"), "text/plain")
    if kind not in (BodyKind.PLAIN_TEXT, BodyKind.TEXT_SITEMAP):
        return _from_document(text, encoding, feeds_wanted)
    if is_markdown(text) and not is_headed_csv(text):
        return SeedFile(_seeds(markdown_links(text, _LOCAL_BASE)))
    if _MARKUP.search(start):  # a page under a title line, or a part of one
        return _from_document(text, encoding, feeds_wanted)
    return SeedFile(read_table(text))


def _from_document(text: str, encoding: str, feeds_wanted: bool) -> SeedFile:
    match read_document(text, _LOCAL_BASE, "text/html", encoding):
        case Html() as page:
            return SeedFile(_seeds(_unwrapped(link.url) for link in page.links), page)
        case Opml(outlines) if feeds_wanted:
            by_id = {seed.target.id: outline for outline in outlines for seed in _seeds([outline.url])}
            return SeedFile(_seeds(outline.url for outline in outlines), outlines=by_id)
        case Opml(outlines):
            return SeedFile(_seeds(outline.page or outline.feed or outline.include for outline in outlines))
        case Feed() as feed if feeds_wanted and (feed.own_url or feed.home):
            return SeedFile(_seeds([feed.own_url or feed.home]))
        case Feed() as feed:
            return SeedFile(_seeds([feed.home, *(entry.url for entry in feed.entries)]))
        case Sitemap() as sitemap:
            return SeedFile(_seeds(url for url, _ in sitemap.entries))
    return SeedFile([])


def _seeds(urls: Iterable[str | None]) -> list[Seed]:
    seeds = (seed_of(url) for url in urls if url)
    return [seed for seed in seeds if seed and not seed.target.url.startswith(_LOCAL_BASE)]


def _unwrapped(url: str) -> str:
    wrapped = _WRAPPED_RESULT.search(url)
    return unquote(wrapped[1]) if wrapped else url
