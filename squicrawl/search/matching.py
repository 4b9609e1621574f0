"""Find a query's terms in one text: for `hunt`, and for the snippets of `search`."""

import re
from collections.abc import Collection, Iterator, Mapping
from functools import lru_cache
from itertools import islice

from squicrawl.model.urls import host_of
from squicrawl.search.query import And, Or, Query, SiteFilter, Term, path_prefix_of, terms_of
from squicrawl.search.words import LIGATURES, UNSPACED, fold, words_of

Span = tuple[int, int]  # a start and an end in a text
Marked = list[tuple[str, bool]]  # pieces of a text, each with whether it is a match
Forms = Mapping[Term, Collection[str]]  # the other words that stand for a term
MAX_MATCHES = 500  # of one word in one text, among which an excerpt is chosen
_find_unspaced = re.compile(f"[{UNSPACED}]").search
_is_unspaced = re.compile(f"[{UNSPACED}]").match


def _letter_in(folded: str) -> str:
    # Naming the unspaced scripts makes a pattern take milliseconds to compile, so only texts that use them pay that.
    return rf"[^\W_{UNSPACED}]" if not folded.isascii() and _find_unspaced(folded) else r"[^\W_]"


def _matches(term: Term, folded: str, letter: str) -> Iterator[re.Match[str]]:
    ligatures = "".join(ligature for ligature in LIGATURES if ligature in folded)
    return _pattern(term, letter, ligatures).finditer(folded)


@lru_cache(maxsize=1024)
def _pattern(term: Term, letter: str, ligatures: str) -> re.Pattern[str]:
    words = words_of(term.text)
    # The test for a word's start comes after its first letter, so that the search can skip ahead to that letter.
    pattern = ""
    for before, word in zip(["", *words], words, strict=False):
        spelt = _spelt(word, ligatures)
        if not before:
            start = f"(?<!{letter}.)" if not _is_unspaced(word) else ""
            pattern = spelt[0] + start + spelt[1:] if spelt[0] != "(" else f"(?<!{letter}){spelt}"
        else:
            pattern += (r"[\W_]*" if _is_unspaced(word) or _is_unspaced(before) else r"[\W_]+") + spelt
    if signs := re.search(r"(?:[+#]+|(?<=\w)__)$", term.text):  # c++ is not c, nor __init__ init
        return re.compile("__" * (term.text[:2] == signs[0] == "__") + pattern + re.escape(signs[0]))
    ending = "" if _is_unspaced(words[-1]) else f"{letter}*" if term.is_prefix else f"(?!{letter})"
    return re.compile(pattern + ending)


def _spelt(word: str, ligatures: str) -> str:
    """A pattern for the word, with or without each of these ligatures."""
    ligature_of = {LIGATURES[ligature]: ligature for ligature in ligatures}
    return re.sub("|".join(ligature_of), lambda run: f"(?:{run[0]}|{ligature_of[run[0]]})", word) if ligatures else word


def count(term: Term, folded: str) -> int:
    return sum(1 for _ in _matches(term, folded, _letter_in(folded)))


def holds(query: Query, counts: Mapping[Term, int], folded: str, url: str) -> bool:
    """Whether a page matches a hunt's keywords. `counts` saves looking again for the terms that were counted."""
    match query:
        case Term():
            return bool(counts[query] if query in counts else count(query, folded))
        case SiteFilter(host, folder):
            return f".{host_of(url)}".endswith(f".{host}") and f"{path_prefix_of(url)}/".startswith(f"{folder}/")
        case Or(parts):
            return any(holds(part, counts, folded, url) for part in parts)
        case And(parts, without):
            has_all = all(holds(part, counts, folded, url) for part in parts)
            return has_all and not any(holds(part, counts, folded, url) for part in without)
    raise TypeError(f"keywords hold no {query}")


def spans_of(query: Query, text: str, forms: Forms, most: int = MAX_MATCHES) -> list[tuple[Span, Term]]:
    """Where the text has each term, in the order of the text. `most` is for each form of each term."""
    folded = fold(text)
    letter = _letter_in(folded)
    found = [
        (match.span(), term)
        for term in dict.fromkeys(terms_of(query))
        for form in (term, *(Term(word) for word in forms.get(term, ()) if words_of(word)))
        for match in islice(_matches(form, folded, letter), most)
    ]
    return sorted(found, key=lambda hit: (hit[0][0], -hit[0][1]))


def _closest(hits: list[tuple[Span, Term]], width: int) -> Span:
    """The first of the shortest stretches that hold as many different terms as any stretch of this width."""
    best, best_merit = (0, 0), (0, 0)
    latest: dict[str, Span] = {}
    for (start, end), term in hits:
        latest[term.text] = start, end
        inside = [span for span in latest.values() if end - span[0] <= width] or [(start, end)]
        first = min(inside)
        if (merit := (len(inside), first[1] - start if len(inside) > 1 else 0)) > best_merit:
            best, best_merit = (first[0], end), merit
    return best


def excerpt(query: Query, text: str, width: int, forms: Forms | None = None) -> str:
    """About `width` characters, from where the most different terms stand together."""
    first, last = _closest(spans_of(query, text, forms or {}), width)
    start = max(0, min(first - max(width - (last - first), 0) // 3, len(text) - width))
    end = max(start + width, last)
    if start and (space := text.find(" ", start, min(first, start + 20))) >= 0:
        start = space + 1
    if end < len(text) and (space := text.rfind(" ", max(last, end - 20), end + 1)) >= 0:
        end = space
    return ("…" if start else "") + text[start:end] + ("…" if end < len(text) else "")


def marked(query: Query, text: str, forms: Forms | None = None) -> Marked:
    pieces: Marked = []
    done = 0
    for (start, end), _ in spans_of(query, text, forms or {}):
        if start >= done:
            pieces += [(text[done:start], False), (text[start:end], True)]
        elif end > done:  # the pieces of a term in a script without spaces overlap
            pieces[-1] = (pieces[-1][0] + text[done:end], True)
        done = max(done, end)
    return [piece for piece in (*pieces, (text[done:], False)) if piece[0]]
