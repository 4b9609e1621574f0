"""Numbers that are equal for pages which say the same. They are part of a page's record.

`policy.traps` compares outlines within a site, and `policy.placeholders` compares templates across sites.
"""

import re
import string
from collections.abc import Collection
from zlib import crc32

from squicrawl.model.urls import Target, host_of, root_at, site_id

MAX_COMPARED = 200_000  # characters of a page's text
# A page with more than this is a real one, which may be syndicated, and no placeholder. They are judgements.
MAX_LINKS = 30
MAX_WORDS = 700
MAX_MARKUP = 100_000
_MAX_RAW_TEXT = 30_000

_FORM_LETTER_WORDS = 20  # a shorter text says too little to be told from others without its numbers and links
_SHORTEST_NAME = 4  # a shorter one is too often a word of the text
_NAME = "\0"  # stands for the site's name in a template
_HEX_DIGITS = string.hexdigits.encode()
_NUMBERS_AND_HOSTS = re.compile(r"\d+|(?<![\w-])[\w-]+(?:\.[\w-]+)+")
DIGIT = re.compile("[0-9]")
# What changes by itself from one request to the next.
STAMP = re.compile(
    r"""(?ax)
    \d\d?:\d\d:\d\d (?:[.,]\d+)?                                         # a time, to the second
    | (?<![\w.]) (?: \d+(?:\.\d+)?\ ?ms\b | \d+\.\d{3,}\ ?s )            # how long the page took
    | \b [\da-f]{8} (?:-[\da-f]{4}){3} - [\da-f]{12}                     # a UUID
    | \b (?=[A-Za-z_]*+\d) (?: \w{8,} (?:\.\d+)? | (?=\d*+[a-f])[\da-f]{6,}\b )  # an id, or seconds since 1970
    """
)


def outline_of(url: str, title: str | None, raw_text: str) -> int:
    """A quick fingerprint of a page's text, which ignores the host's name and numbers, hexadecimal ones too."""
    text = f"{title}{raw_text[:MAX_COMPARED]}".replace(host_of(url), "")
    return crc32(without_digits(text))


def template_of(
    url: str, title: str | None, raw_text: str, images: str, links: Collection[Target], is_shell: bool
) -> int | None:
    """A fingerprint of a page without its site's name. None if it has too much or too little to be a placeholder."""
    if len(raw_text) > _MAX_RAW_TEXT:
        return None
    words = raw_text.split(maxsplit=MAX_WORDS)
    if not 0 < len(words) <= MAX_WORDS:
        return None
    text = _without_names(" ".join(words), url)
    if _NAME not in text and is_shell:
        return None
    if _NAME in text and len(words) >= _FORM_LETTER_WORDS + len(links):
        # A form letter about the domain itself. Its price and its advertisers may differ from copy to copy.
        return site_id(_NUMBERS_AND_HOSTS.sub("", without_stamps(text)))
    addresses = " ".join(link.url.partition("//")[2].partition("?")[0] for link in links)
    return site_id(without_stamps(text) + _without_names(f"{title} {addresses} {images}", url))


def name_of_site(root: str) -> str:
    """Without its suffix. An IP address stays whole."""
    return root if root[-1].isdigit() else root.partition(".")[0]


def without_digits(text: str) -> bytes:
    return text.encode(errors="replace").translate(None, _HEX_DIGITS)


def without_stamps(text: str) -> str:
    return STAMP.sub("", text) if DIGIT.search(text) else text


def _without_names(text: str, url: str) -> str:
    root = root_at(url)
    text = text.lower().replace(host_of(url), root)
    text = text.replace(f"www.{root}", root)
    text = text.replace(root, _NAME)
    name = name_of_site(root)
    return text.replace(name, "") if len(name) >= _SHORTEST_NAME else text
