"""The query language. Whatever is typed means something: there are no syntax errors."""

import re
import unicodedata
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from urllib.parse import urlsplit

from squicrawl.model.text import clean
from squicrawl.model.urls import host_of, target_of
from squicrawl.search.words import words_of

MAX_LENGTH = 1000  # characters that are read; the rest is ignored
MAX_NESTING = 8
# A dash that stands alone, or follows a parenthesis, is punctuation and gives an empty token.
_TOKEN = re.compile(r'-(?!\S)|(?<=\))-|([()]|-(?=[^\s-])|"[^"]*"?\*?|[^\s()"]+)')
_OPERATORS = ("-", "NOT", "OR", "|", "AND")
_LANGUAGE = re.compile(r"lang:([a-z]{2,3})(?:[-_]\w+)?")
_DATE = re.compile(r"(after|before):(\d{4})(?:[-/](\d\d?)(?:[-/](\d\d?))?)?")


@dataclass(frozen=True)
class Term:
    """A word, or words in a row."""

    text: str
    is_prefix: bool = False
    is_quoted: bool = False


@dataclass(frozen=True)
class SiteFilter:
    host: str
    folder: str = ""  # as `folder_of` gives it


@dataclass(frozen=True)
class Language:
    code: str


@dataclass(frozen=True)
class Period:
    """From the first day on, and before the second."""

    after: date = date.min
    before: date = date.max


@dataclass(frozen=True)
class Or:
    parts: tuple["Query", ...]


@dataclass(frozen=True)
class And:
    parts: tuple["Query", ...]
    without: tuple["Query", ...] = ()


Query = Term | SiteFilter | Language | Period | Or | And


def parse_query(text: str) -> Query | None:
    """None where nothing is asked for."""
    return _all_of(_tokens(text), 0)


def is_plain(text: str) -> bool:
    """Whether a query is mere words, perhaps with filters: nothing in it says that each word must be there."""
    return not any(token in _OPERATORS or token[0] == '"' or token[-1] == "*" for token in _tokens(text))


def only_excludes(query: Query | None) -> bool:
    return isinstance(query, And) and not query.parts


def parse_keywords(text: str) -> Query | None:
    """Words or phrases between commas, any of which may match; or, if it has any operator, a query."""
    choices = re.findall(r'(?:"[^"]*"|[^,，、])+', normalised(text))
    has_operator = re.compile(r'["“()*]|(?:^|\s)(?:-\S|site:|(?:OR|AND|NOT)(?:\s|$))').search
    queries = [_keyword_query(choice) if has_operator(choice) else _term(choice.strip()) for choice in choices]
    return _any_of([query for query in queries if not only_excludes(query)])


def _keyword_query(text: str) -> Query | None:
    """A hunt judges a page by its words and address alone, so `lang:` and the dates are words to it."""
    return _all_of(deque(f'"{token}"' if _page_filter(token) else token for token in _tokens(text)), 0)


def folder_of(url: str) -> str:
    """The path without a final slash, so that /docs and /docs/ are one."""
    return urlsplit(url).path.rstrip("/")


def _tokens(text: str) -> deque[str]:
    return deque(filter(None, _TOKEN.findall(re.sub("[“”„]", '"', normalised(text[:MAX_LENGTH])))))


def normalised(text: str) -> str:
    return unicodedata.normalize("NFC", clean(text))


def terms_of(query: Query) -> Iterator[Term]:
    """The terms that are wanted, leaving out those that are excluded."""
    if isinstance(query, Term):
        yield query
    elif isinstance(query, Or | And):
        for part in query.parts:
            yield from terms_of(part)


def _all_of(tokens: deque[str], depth: int) -> Query | None:
    """Up to the closing parenthesis. As on the web's search engines, OR binds tighter than the implied AND."""
    wanted: list[Query] = []
    unwanted: list[Query] = []
    negated = joined = False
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
                part, negated = _any_of(list(part.without)), not negated
            if part and negated:
                unwanted.append(part)
            elif part:
                wanted.append(_any_of([wanted.pop(), part]) or part if joined else part)
            negated = joined = False
    if len(wanted) == 1 and not unwanted:
        return wanted[0]
    return And(tuple(dict.fromkeys(wanted)), tuple(unwanted)) if wanted or unwanted else None


def _any_of(choices: list[Query | None]) -> Query | None:
    parts = [part for choice in choices if choice for part in (choice.parts if isinstance(choice, Or) else [choice])]
    return Or(tuple(dict.fromkeys(parts))) if len(parts) > 1 else next(iter(parts), None)


def _operand(token: str) -> Query | None:
    if token.lower().startswith("site:"):
        name = token[5:].split("://", 1)[-1].lstrip("*.").rstrip("*")
        target = target_of(f"http://{name}")
        return SiteFilter(host_of(target.url).removeprefix("www."), folder_of(target.url)) if target else None
    return _page_filter(token) or _term(token.rstrip("*").strip('"'), token.endswith("*"), token.startswith('"'))


def _page_filter(token: str) -> Language | Period | None:
    if found := _LANGUAGE.fullmatch(token.lower()):
        return Language(found[1])
    if found := _DATE.fullmatch(token.lower()):
        with suppress(ValueError):  # there is no such day
            return Period(**{found[1]: date(*(int(number) for number in found.groups("1")[1:]))})
    return None


def _term(text: str, is_prefix: bool = False, is_quoted: bool = False) -> Term | None:
    return Term(text, is_prefix, is_quoted) if words_of(text) else None
