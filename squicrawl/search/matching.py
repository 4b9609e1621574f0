"""Find a query's terms in one text: for `hunt`, and for the snippets of `search`."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import islice

from squicrawl.search.query import And, Or, Query, Site, Term, terms_of
from squicrawl.search.words import UNSPACED, fold, words_of

Span = tuple[int, int]
_find_unspaced = re.compile(f"[{UNSPACED}]").search
_is_unspaced = re.compile(f"[{UNSPACED}]").match


def _matches(term: Term, folded: str) -> Iterator[re.Match[str]]:
    # Naming the unspaced scripts makes a pattern take milliseconds to compile, so only texts that use them pay that.
    has_unspaced = not folded.isascii() and _find_unspaced(folded)
    return _pattern(term, rf"[^\W_{UNSPACED}]" if has_unspaced else r"[^\W_]").finditer(folded)


@lru_cache(maxsize=1024)
def _pattern(term: Term, letter: str) -> re.Pattern[str]:
    words = words_of(term.text)
    # The test for a word's start comes after its first letter, so that the search can skip ahead to that letter.
    pattern = ""
    for before, word in zip(["", *words], words, strict=False):
        spelt = word.replace("ss", "(?:ss|ß)")
        if not before:
            start = f"(?<!{letter}.)" if not _is_unspaced(word) else ""
            pattern = spelt[0] + start + spelt[1:] if spelt[0] != "(" else f"(?<!{letter}){spelt}"
        else:
            pattern += (r"[\W_]*" if _is_unspaced(word) or _is_unspaced(before) else r"[\W_]+") + spelt
    if signs := re.search(r"[+#]+$", term.text):  # c++ is not c
        return re.compile(pattern + re.escape(signs[0]))
    ending = "" if _is_unspaced(words[-1]) else f"{letter}*" if term.is_prefix else f"(?!{letter})"
    return re.compile(pattern + ending)


def count(term: Term, folded: str) -> int:
    return sum(1 for _ in _matches(term, folded))


def holds(query: Query, counts: Mapping[Term, int], folded: str, host: str) -> bool:
    """Whether a text matches. `counts` saves looking again for the terms that were counted."""
    match query:
        case Term():
            return bool(counts[query] if query in counts else any(_matches(query, folded)))
        case Site():
            return f".{host}".endswith(f".{query.host}")
        case Or(parts):
            return any(holds(part, counts, folded, host) for part in parts)
        case And(parts, without):
            has_all = all(holds(part, counts, folded, host) for part in parts)
            return has_all and not any(holds(part, counts, folded, host) for part in without)


def spans_of(query: Query, text: str, most: int = 30) -> list[tuple[Span, Term]]:
    folded = fold(text)
    found = ((match.span(), term) for term in terms_of(query) for match in islice(_matches(term, folded), most))
    return sorted(found, key=lambda hit: (hit[0][0], -hit[0][1]))


def excerpt(query: Query, text: str, width: int) -> str:
    """About `width` characters, from where the most different terms stand together."""
    hits = spans_of(query, text)
    best = max(
        (span for span, _ in hits),
        key=lambda first: len({term for span, term in hits if first[0] <= span[0] < first[0] + width // 2}),
        default=(0, 0),
    )
    start = max(0, min(best[0] - width // 3, len(text) - width))
    end = max(start + width, best[1])
    if start and (space := text.find(" ", start, min(best[0], start + 20))) >= 0:
        start = space + 1
    if end < len(text) and (space := text.rfind(" ", max(best[1], end - 20), end + 1)) >= 0:
        end = space
    return ("…" if start else "") + text[start:end] + ("…" if end < len(text) else "")


def marked(query: Query, text: str) -> list[tuple[str, bool]]:
    """The text in pieces, each with whether it is a match."""
    pieces, done = [], 0
    for (start, end), _ in spans_of(query, text):
        if start >= done:
            pieces += [(text[done:start], False), (text[start:end], True)]
            done = end
    return [piece for piece in (*pieces, (text[done:], False)) if piece[0]]
