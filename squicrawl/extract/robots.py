"""Read robots.txt by RFC 9309. `lines_for` keeps the lines that bind us, and `Rules` answers questions from them.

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

MAX_SIZE = 512 * 1024  # the RFC asks for at least 500 KiB
OUR_NAME = "squicrawl"

_RECORD = re.compile(r"(?im)^[^\S\n]*+((?:user |crawl |site |dis )?[a-z_-]{4,16})(?:[^\S\n]*+:|[^\S\n])([^#\n]*)")
# `allow` is not among these: a guess must never permit what the owner may have meant to forbid.
_CORRECTED_FIELDS = ("disallow", "crawl-delay", "user-agent", "sitemap")
_LEAST_LIKENESS = 0.8  # set to take the misspellings in the tests, and not `Sitename`
_DELAY = re.compile(r"\ncrawl-delay: (\d*\.?\d+)")
_SITEMAP = re.compile(r"\nsitemap: (.+)")

_ESCAPE_OR_RAW = re.compile(r"%[\da-fA-F]{2}|[^!-~]+")
_NEVER_DECODED = ":/?#[]@!$&'()*+,;=%"  # RFC 3986's reserved characters, and the escape character itself
# In a query these separate nothing, so each means the same as its escape: `?to=a://b` is `?to=a%3A%2F%2Fb`.
_QUERY_ESCAPES = str.maketrans({character: quote(character, safe="") for character in ":/[]@!'(),"})

_CONTACT = re.compile(r"\S*(?:://|@|www\.)[^\s;)]*")
_PRODUCT = re.compile(r"(?<=compatible;)\s*([a-z][\w-]*)|\b([a-z][\w-]*+)(?:(?=/)|(?<=bot)|(?<=crawler)|(?<=spider))")
_BROWSER_PRODUCT = re.compile(
    r"mozilla|applewebkit|khtml|gecko|trident|presto|msie|(?:headless)?chrom(?:e|ium)|crios|firefox|fxios|safari"
    r"|edg\w{0,3}|opera|opr|version|mobile|build|ubuntu"
)


class Rules:
    """What one robots.txt asks of us, given the lines that `lines_for` kept. The frontier asks it of each URL."""

    __slots__ = ("_lines",)

    def __init__(self, lines: str) -> None:
        self._lines = f"\n{lines}"

    @property
    def delay(self) -> float:
        delays = map(float, _DELAY.findall(self._lines))
        return max(filter(math.isfinite, delays), default=0.0)

    @property
    def sitemaps(self) -> tuple[str, ...]:
        return tuple(_SITEMAP.findall(self._lines))

    def allow(self, url: str) -> bool:
        """The longest pattern that matches decides, and `allow` wins a tie."""
        if "\ndisallow: " not in self._lines:
            return True
        path = _normalized(path_of(url).partition("#")[0])
        if path == "/robots.txt":
            return True
        path = path.replace("*", "%2A").replace("$", "%24")  # as a pattern must spell them
        # A pattern with no `?` may reach into the query by a wildcard, so the query is also tried as it came.
        spellings = {path, _with_escaped_query(path)}
        find_candidates = _candidate_finder(path[1:2])
        matching = [
            (len(pattern), field == "allow")
            for field, pattern, start in find_candidates(self._lines)
            for spelling in spellings
            if spelling.startswith(start) and _matches(pattern, spelling)
        ]
        _, is_allowed = max(matching, default=(0, True))
        return is_allowed


def lines_for(body: bytes, agents: Sequence[str], is_cut: bool = False) -> str:
    """The lines that bind the first of `agents` to have a group, or else `*`, and the sitemaps.

    Only a rule ends a group's list of agents (section 2.2.4). `Crawl-delay` is no part of the RFC, and owners mean it
    for the agents just above it, so it binds only those.
    """
    lines_by_agent: dict[str, list[str]] = {}
    sitemaps = []
    group: set[str] = set()  # those of our names that the present group is for
    just_named: set[str] = set()
    group_has_rules = False
    previous_field = ""
    for field, value in _records(body, is_cut):
        if field == "sitemap":
            sitemaps.append(f"sitemap: {printable(value)}")
            continue
        if field == "user-agent":
            if group_has_rules:
                group = set()
                group_has_rules = False
            if previous_field != field:
                just_named = set()
            name = "*" if value.split()[:1] == ["*"] else product_token(value)
            if name == "*" or name in agents:
                group.add(name)
                just_named.add(name)
                lines_by_agent.setdefault(name, [])
        elif field == "crawl-delay":
            for name in just_named:
                lines_by_agent[name].append(f"crawl-delay: {printable(value)}")
        else:
            group_has_rules = True
            for name in group:
                lines_by_agent[name].extend(_rule_lines(field, value))
        previous_field = field
    binding = next((lines_by_agent[name] for name in (*agents, "*") if name in lines_by_agent), [])
    return "\n".join(dict.fromkeys(binding + sitemaps))


def agent_names(user_agent: str) -> tuple[str, ...]:
    """The names that we answer to, the user's first. In a browser-like User-Agent it stands after the browser's."""
    names = [product_token(user_agent.strip())]
    if _BROWSER_PRODUCT.fullmatch(names[0]):
        without_contact = _CONTACT.sub("", user_agent.lower())
        products = map("".join, _PRODUCT.findall(without_contact))
        names = [name for name in products if not _BROWSER_PRODUCT.fullmatch(name)]
    return tuple(dict.fromkeys(filter(None, (*names, OUR_NAME))))


def product_token(user_agent: str) -> str:
    return re.split(r"[^a-z\d_-]", user_agent.lower(), maxsplit=1)[0]


def _records(body: bytes, is_cut: bool) -> Iterator[tuple[str, str]]:
    """The field and value of each line whose field we know."""
    text = body[:MAX_SIZE].lstrip(b"\xef\xbb\xbf").decode(errors="surrogateescape")
    text = text.replace("\0", "").replace("\r", "\n")
    if is_cut or len(body) > MAX_SIZE:
        text = text.rpartition("\n")[0]  # half a pattern would match more than the whole one does
    for written, value in _RECORD.findall(text):
        if field := _field(written):
            yield field, value.strip()


@lru_cache(maxsize=256)
def _field(written: str) -> str | None:
    """The field that was meant, however it is spelled."""
    name = written.lower()
    if name == "allow":
        return name
    with_same_initial = [field for field in _CORRECTED_FIELDS if field[0] == name[0]]
    return next(iter(get_close_matches(name, with_same_initial, 1, _LEAST_LIKENESS)), None)


def _rule_lines(field: str, value: str) -> Iterator[str]:
    """An `allow` or `disallow` in the form in which it is stored and matched."""
    if not value.startswith(("/", "*")):
        return
    pattern = value[:-1].replace("$", "%24") + value[-1]  # only a last `$` marks the end
    pattern = _with_escaped_query(_normalized(pattern))
    yield f"{field}: {pattern}"
    if field == "allow" and pattern.endswith("/index.html"):  # which is also served as its folder
        yield f"allow: {pattern.removesuffix('index.html')}$"


def _normalized(path: str) -> str:
    """One spelling for all the ways to percent-encode a path (section 2.2.2)."""
    is_plain = path.isascii() and path.isprintable() and "%" not in path and " " not in path
    return path if is_plain else _ESCAPE_OR_RAW.sub(_respelled, path)


def _respelled(found: re.Match[str]) -> str:
    text = found[0]
    if not text.startswith("%"):
        return quote(text, errors="surrogateescape")
    character = chr(int(text[1:], 16))
    return character if "!" <= character <= "~" and character not in _NEVER_DECODED else text.upper()


def _with_escaped_query(path: str) -> str:
    before, mark, query = path.partition("?")
    return before + mark + query.translate(_QUERY_ESCAPES)


@lru_cache(maxsize=128)
def _candidate_finder(initial: str) -> Callable[[str], list[tuple[str, str, str]]]:
    """Finds the rules that could match a path that begins so: each field, pattern and start before any wildcard."""
    start = rf"/{re.escape(initial)}[^*$\n]*+|/?(?![^*$\n])"
    return re.compile(rf"\n(allow|disallow): (({start}).*)").findall


def _matches(pattern: str, path: str) -> bool:
    """`path` is known to have the pattern's start. A regular expression could take exponential time here."""
    first, *parts = pattern.removesuffix("$").split("*")
    end = len(first)
    for part in parts:
        found = path.find(part, end)
        if found < 0:
            return False
        end = found + len(part)
    if not pattern.endswith("$"):
        return True
    return path.endswith(parts[-1]) if parts else end == len(path)
