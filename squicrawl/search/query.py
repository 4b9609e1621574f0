"""The query language of `search` and of a hunt's keywords. Whatever is typed means something: nothing is an error."""

import re
import unicodedata
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from urllib.parse import urlsplit

from squicrawl.lists import read_list
from squicrawl.model.text import clean
from squicrawl.model.urls import host_of, target_of
from squicrawl.search.words import words_of

MAX_LENGTH = 1000  # characters that are read; the rest is ignored
MAX_NESTING = 8
# A dash that stands alone, or follows a parenthesis, is punctuation and gives an empty token.
_TOKEN = re.compile(r'-(?!\S)|(?<=\))-|([()]|-(?=[^\s-])|"[^"]*"?\*?|[^\s()"]+)')
_OPERATORS = ("-", "NOT", "OR", "|", "AND")
_ANY_OPERATOR = re.compile(r'["“()*]|(?:^|\s)(?:-\S|site:|(?:OR|AND|NOT)(?:\s|$))')
_LANGUAGE = re.compile(r"lang(?:uage)?:([^\W\d_]+)(?:[-_]\w+)?")
_LANGUAGE_CODES = {name: line.split()[0] for line in read_list("languages") for name in line.split()}
_FILTER_HINTS = {
    "lang:": "lang: takes a language's name or its two-letter code, as in lang:german or lang:de.",
    "after:": "after: takes a year, a month or a day, as in after:2026 or after:2026-01-31.",
    "before:": "before: takes a year, a month or a day, as in before:2026 or before:2026-01-31.",
}
_DATE = re.compile(r"(after|before):(\d{4})(?:[-/](\d\d?)(?:[-/](\d\d?))?)?")


@dataclass(frozen=True)
class Term:
    """A word, or words in a row."""

    text: str
    is_prefix: bool = False
    is_quoted: bool = False


@dataclass(frozen=True)
class SiteFilter:
    """`site:`, with a host and perhaps a folder."""

    host: str
    folder: str = ""  # as `path_prefix_of` gives it


@dataclass(frozen=True)
class LanguageFilter:
    """`lang:`, with an ISO 639 code."""

    code: str


@dataclass(frozen=True)
class Period:
    """`after:` or `before:`. The day `after` is within the period, and the day `before` is not."""

    after: date = date.min
    before: date = date.max

    def holds(self, timestamp: str) -> bool:
        return self.after.isoformat() <= timestamp[:10] < self.before.isoformat()


@dataclass(frozen=True)
class Or:
    """A query that matches if any of its parts does."""

    parts: tuple["Query", ...]


@dataclass(frozen=True)
class And:
    """A query that matches if all of its parts do, and none of those in `without`."""

    parts: tuple["Query", ...]
    without: tuple["Query", ...] = ()


Query = Term | SiteFilter | LanguageFilter | Period | Or | And


def parse_query(text: str) -> Query | None:
    """None where nothing is asked for."""
    return _all_of(_tokens(text), depth=0)


def is_plain(text: str) -> bool:
    """Whether a query is mere words, perhaps with filters: nothing in it says that each word must be there."""
    return not any(token in _OPERATORS or token[0] == '"' or token[-1] == "*" for token in _tokens(text))


def only_excludes(query: Query | None) -> bool:
    return isinstance(query, And) and not query.parts


def parse_keywords(text: str) -> Query | None:
    """Words or phrases between commas, any of which may match; or, if it has any operator, a query."""
    choices = re.findall(r'(?:"[^"]*"|[^,，、])+', normalised(text))
    queries = [_keyword_query(choice) if _ANY_OPERATOR.search(choice) else _term(choice.strip()) for choice in choices]
    return _any_of([query for query in queries if not only_excludes(query)])


def _keyword_query(text: str) -> Query | None:
    """A hunt judges a page by its words and address alone, so `lang:` and the dates are words to it."""
    tokens = deque(f'"{token}"' if _page_filter(token) else token for token in _tokens(text))
    return _all_of(tokens, depth=0)


def path_prefix_of(url: str) -> str:
    """The path without a final slash, so that /docs and /docs/ are one."""
    return urlsplit(url).path.rstrip("/")


def _tokens(text: str) -> deque[str]:
    with_plain_quotes = re.sub("[“”„]", '"', normalised(text[:MAX_LENGTH]))
    return deque(filter(None, _TOKEN.findall(with_plain_quotes)))


def normalised(text: str) -> str:
    return unicodedata.normalize("NFC", clean(text))


def terms_of(query: Query) -> Iterator[Term]:
    """The terms that are wanted, leaving out those that are excluded."""
    if isinstance(query, Term):
        yield query
    elif isinstance(query, Or | And):
        for part in query.parts:
            yield from terms_of(part)


def filters_of(query: Query) -> Iterator[Query]:
    """The filters that every match must pass."""
    if isinstance(query, SiteFilter | LanguageFilter | Period):
        yield query
    elif isinstance(query, And):
        for part in query.parts:
            yield from filters_of(part)


def has_alternatives(query: Query) -> bool:
    """Whether a match may lack one of the wanted terms."""
    return isinstance(query, Or) or (isinstance(query, And) and any(map(has_alternatives, query.parts)))


def filter_hint(text: str) -> str | None:
    """How to write a filter that was read as mere words."""
    for token in _tokens(text):
        for start, hint in _FILTER_HINTS.items():
            if token.lower().startswith(start) and not _page_filter(token):
                return hint
    return None


def _all_of(tokens: deque[str], depth: int) -> Query | None:
    """Up to the closing parenthesis. As on the web's search engines, OR binds tighter than the implied AND."""
    wanted: list[Query] = []
    unwanted: list[Query] = []
    negated = False
    joined = False
    while tokens:
        token = tokens.popleft()
        if token == ")" and depth:
            break
        if token in ("-", "NOT"):
            negated = not negated
        elif token in ("OR", "|"):
            joined = bool(wanted)
        elif token != "AND":
            part = _all_of(tokens, depth + 1) if token == "(" and depth < MAX_NESTING else _operand(token)
            if isinstance(part, And) and only_excludes(part):  # as in `otter AND (NOT seal)`
                part = _any_of(list(part.without))
                negated = not negated
            if part and negated:
                unwanted.append(part)
            elif part and joined:
                wanted[-1] = _any_of([wanted[-1], part]) or part
            elif part:
                wanted.append(part)
            negated = False
            joined = False
    if len(wanted) == 1 and not unwanted:
        return wanted[0]
    return And(tuple(wanted), tuple(unwanted)) if wanted or unwanted else None


def _any_of(choices: list[Query | None]) -> Query | None:
    parts: list[Query] = []
    for choice in filter(None, choices):
        parts += choice.parts if isinstance(choice, Or) else [choice]
    return Or(tuple(dict.fromkeys(parts))) if len(parts) > 1 else next(iter(parts), None)


def _operand(token: str) -> Query | None:
    if token.lower().startswith("site:"):
        name = token[5:].split("://", 1)[-1].lstrip("*.").rstrip("*")
        target = target_of(f"http://{name}")
        return SiteFilter(host_of(target.url).removeprefix("www."), path_prefix_of(target.url)) if target else None
    text = token.rstrip("*").strip('"')
    return _page_filter(token) or _term(text, is_prefix=token.endswith("*"), is_quoted=token.startswith('"'))


def _page_filter(token: str) -> LanguageFilter | Period | None:
    if (found := _LANGUAGE.fullmatch(token.lower())) and (code := _language_code(found[1])):
        return LanguageFilter(code)
    if found := _DATE.fullmatch(token.lower()):
        side, year, month, day = found.groups(default="1")
        with suppress(ValueError):  # there is no such day
            bound = date(int(year), int(month), int(day))
            return Period(after=bound) if side == "after" else Period(before=bound)
    return None


def _language_code(typed: str) -> str | None:
    """From a code, a name, or the start of a name, such as `eng`."""
    if typed in _LANGUAGE_CODES or (len(typed) == 2 and typed.isascii()):
        return _LANGUAGE_CODES.get(typed, typed)
    codes = {code for name, code in _LANGUAGE_CODES.items() if name.startswith(typed)}
    return codes.pop() if len(codes) == 1 and len(typed) > 2 else None


def _term(text: str, is_prefix: bool = False, is_quoted: bool = False) -> Term | None:
    return Term(text, is_prefix, is_quoted) if words_of(text) else None
