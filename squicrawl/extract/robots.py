"""robots.txt, by RFC 9309.

Rules are matched on their text. Protego's parsed form takes fifteen times the memory, and a crawl holds thousands.
"""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from difflib import get_close_matches
from functools import lru_cache
from urllib.parse import quote

from squicrawl.model.text import printable
from squicrawl.model.urls import path_of

MAX_SIZE = 512 * 1024
OUR_NAME = "squicrawl"

_LINE = re.compile(r"(?im)^[^\S\n]*+((?:user |crawl |site |dis )?[a-z_-]{4,16})(?:[^\S\n]*+:|[^\S\n])([^#\n]*)")
# `allow` is not among these: a guess must never permit what the owner may have meant to forbid.
_CORRECTED_FIELDS = ("disallow", "crawl-delay", "user-agent", "sitemap")
_LEAST_LIKENESS = 0.8
_DELAY = re.compile(r"\ncrawl-delay: (\d*\.?\d+)")
_SITEMAP = re.compile(r"\nsitemap: (.+)")
_ESCAPE_OR_RAW = re.compile(r"%[\da-fA-F]{2}|[^!-~]+")
_NEVER_DECODED = "/%*$"

_CONTACT = re.compile(r"\S*(?:://|@|www\.)[^\s;)]*")
_PRODUCT = re.compile(r"(?<=compatible;)\s*([a-z][\w-]*)|\b([a-z][\w-]*+)(?:(?=/)|(?<=bot)|(?<=crawler)|(?<=spider))")
_BROWSER_PRODUCT = re.compile(
    r"mozilla|applewebkit|khtml|gecko|trident|presto|msie|(?:headless)?chrom(?:e|ium)|crios|firefox|fxios|safari"
    r"|edg\w{0,3}|opera|opr|version|mobile|build|ubuntu"
)


class Rules:
    """What one robots.txt asks of us."""

    __slots__ = ("_lines",)

    def __init__(self, lines: str) -> None:
        self._lines = f"\n{lines}"

    @property
    def delay(self) -> float:
        return max(filter(math.isfinite, map(float, _DELAY.findall(self._lines))), default=0.0)

    @property
    def sitemaps(self) -> tuple[str, ...]:
        return tuple(_SITEMAP.findall(self._lines))

    def allow(self, url: str) -> bool:
        """The longest pattern that matches decides, and `allow` wins a tie."""
        if "\ndisallow: " not in self._lines:
            return True
        path = _normalized(path_of(url).partition("#")[0]).replace("*", "%2A").replace("$", "%24")
        matching = [
            (len(pattern), field == "allow")
            for field, pattern, start in _candidate_finder(path[1:2])(self._lines)
            if path.startswith(start) and _matches(pattern, path)
        ]
        return max(matching, default=(0, True))[1] or path == "/robots.txt"


def lines_for(body: bytes, agents: Sequence[str]) -> str:
    """The lines that bind the first of `agents` to have a group, or else `*`, and the sitemaps."""
    group_lines: list[str] = []  # of the group being read
    groups: dict[str, list[list[str]]] = {}
    sitemaps = []
    names: set[str] = set()
    in_rules = False
    text = body[:MAX_SIZE].lstrip(b"\xef\xbb\xbf").decode(errors="surrogateescape")
    for written, value in _LINE.findall(text.replace("\0", "").replace("\r", "\n")):
        field, value = _field(written), value.strip()
        if field == "user-agent":
            if in_rules:
                names, group_lines, in_rules = set(), [], False
            name = "*" if value.split()[:1] == ["*"] else product_token(value)
            if (name == "*" or name in agents) and name not in names:
                names.add(name)
                groups.setdefault(name, []).append(group_lines)
        elif field == "sitemap":
            sitemaps.append(f"sitemap: {printable(value)}")
        elif field:
            in_rules = True
            if names and value:
                group_lines += _stored_lines(field, value)
    binding = next((groups[name] for name in (*agents, "*") if name in groups), [])
    return "\n".join(dict.fromkeys(line for lines in (*binding, sitemaps) for line in lines))


def agent_names(user_agent: str) -> tuple[str, ...]:
    """The names that we answer to, the user's first. In a browser-like User-Agent it stands after the browser's."""
    names = [product_token(user_agent.strip())]
    if _BROWSER_PRODUCT.fullmatch(names[0]):
        products = map("".join, _PRODUCT.findall(_CONTACT.sub("", user_agent.lower())))
        names = [name for name in products if not _BROWSER_PRODUCT.fullmatch(name)]
    return tuple(dict.fromkeys(filter(None, (*names, OUR_NAME))))


def product_token(user_agent: str) -> str:
    return re.split(r"[^a-z\d_-]", user_agent.lower(), maxsplit=1)[0]


@lru_cache(maxsize=256)
def _field(written: str) -> str | None:
    """The field that was meant, however it is spelled."""
    name = written.lower()
    if name == "allow":
        return name
    with_same_initial = [field for field in _CORRECTED_FIELDS if field[0] == name[0]]
    return next(iter(get_close_matches(name, with_same_initial, 1, _LEAST_LIKENESS)), None)


def _stored_lines(field: str, value: str) -> Iterator[str]:
    if field == "crawl-delay":
        yield f"{field}: {printable(value)}"
    elif value[0] in "/*":
        pattern = _normalized(value[:-1].replace("$", "%24") + value[-1])
        yield f"{field}: {pattern}"
        if field == "allow" and pattern.endswith("/index.html"):  # which is also served as its folder
            yield f"allow: {pattern.removesuffix('index.html')}$"


def _normalized(path: str) -> str:
    """One spelling for all the ways to percent-encode a path."""
    is_plain = path.isascii() and path.isprintable() and "%" not in path and " " not in path
    return path if is_plain else _ESCAPE_OR_RAW.sub(_respelled, path)


def _respelled(found: re.Match[str]) -> str:
    if found[0][0] != "%":
        return quote(found[0], errors="surrogateescape")
    character = chr(int(found[0][1:], 16))
    return character if "!" <= character <= "~" and character not in _NEVER_DECODED else found[0].upper()


@lru_cache(maxsize=128)
def _candidate_finder(initial: str) -> Callable[[str], list[tuple[str, str, str]]]:
    """Finds the rules that could match a path that begins so: each field, pattern and start before any wildcard."""
    start = rf"/{re.escape(initial)}[^*$\n]*+|/?(?![^*$\n])"
    return re.compile(rf"\n(allow|disallow): (({start}).*)").findall


def _matches(pattern: str, path: str) -> bool:
    """`path` is known to have the pattern's start. A regular expression could take exponential time here."""
    is_anchored = pattern.endswith("$")
    first, *parts = pattern.removesuffix("$").split("*")
    end = len(first)
    for part in parts:
        if (found := path.find(part, end)) < 0:
            return False
        end = found + len(part)
    return not is_anchored or (path.endswith(parts[-1]) if parts else end == len(path))
