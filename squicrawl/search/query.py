"""The query language. Whatever is typed means something: there are no syntax errors."""

import re
import unicodedata
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

from squicrawl.model.text import clean
from squicrawl.model.urls import host_of, target_of
from squicrawl.search.words import words_of

MAX_LENGTH = 1000  # characters that are read; the rest is ignored
MAX_NESTING = 8
_TOKEN = re.compile(r'[()]|-(?=[^\s-])|"[^"]*"?\*?|[^\s()"]+')


@dataclass(frozen=True)
class Term:
    """A word, or words in a row."""

    text: str
    is_prefix: bool = False


@dataclass(frozen=True)
class Site:
    host: str


@dataclass(frozen=True)
class Or:
    parts: tuple["Query", ...]


@dataclass(frozen=True)
class And:
    parts: tuple["Query", ...]
    without: tuple["Query", ...] = ()


Query = Term | Site | Or | And


def parse_query(text: str) -> Query | None:
    """None where nothing is asked for, as in an empty query or one that only excludes."""
    text = re.sub("[“”„]", '"', normalised(text[:MAX_LENGTH]))
    query = _all_of(deque(_TOKEN.findall(text)), 0)
    return None if _only_excludes(query) else query


def parse_keywords(text: str) -> Query | None:
    """Words or phrases between commas, any of which may match; or, if it has any operator, a query."""
    choices = re.findall(r'(?:"[^"]*"|[^,，、])+', normalised(text))
    has_operator = re.compile(r'["“()*]|(?:^|\s)(?:-\S|site:|(?:OR|AND|NOT)(?:\s|$))').search
    return _any_of([parse_query(choice) if has_operator(choice) else _term(choice.strip()) for choice in choices])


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
            if isinstance(part, And) and _only_excludes(part):  # as in `otter AND (NOT seal)`
                part, negated = _any_of(list(part.without)), not negated
            if part and negated:
                unwanted.append(part)
            elif part:
                wanted.append(_any_of([wanted.pop(), part]) or part if joined else part)
            negated = joined = False
    if len(wanted) == 1 and not unwanted:
        return wanted[0]
    return And(tuple(dict.fromkeys(wanted)), tuple(unwanted)) if wanted or unwanted else None


def _only_excludes(query: Query | None) -> bool:
    return isinstance(query, And) and not query.parts


def _any_of(choices: list[Query | None]) -> Query | None:
    parts = [part for choice in choices if choice for part in (choice.parts if isinstance(choice, Or) else [choice])]
    return Or(tuple(dict.fromkeys(parts))) if len(parts) > 1 else next(iter(parts), None)


def _operand(token: str) -> Query | None:
    if token.lower().startswith("site:"):
        name = token[5:].split("://")[-1].lstrip("*.")
        target = target_of(f"http://{name}")
        return Site(host_of(target.url).removeprefix("www.")) if target else None
    return _term(token.rstrip("*").strip('"'), is_prefix=token.endswith("*"))


def _term(text: str, is_prefix: bool = False) -> Term | None:
    return Term(text, is_prefix) if words_of(text) else None
