"""Find a query's terms in one text: for `hunt`, and for the snippets of `search`."""

import re
from collections.abc import Collection, Mapping
from functools import lru_cache
from itertools import islice, pairwise

from squicrawl.model.urls import host_of
from squicrawl.search.query import And, Or, Query, SiteFilter, Term, path_prefix_of, terms_of
from squicrawl.search.words import LIGATURES, UNSPACED, fold, words_of

Span = tuple[int, int]  # a start and an end in a text
Marked = list[tuple[str, bool]]  # pieces of a text, each with whether it is a match
Forms = Mapping[Term, Collection[str]]  # the other words that stand for a term
MAX_MATCHES = 500  # of one word in one text, among which an excerpt is chosen
_MAX_TRIMMED = 20  # characters, at each end of an excerpt
_find_unspaced = re.compile(f"[{UNSPACED}]").search
_is_unspaced = re.compile(f"[{UNSPACED}]").match


def _letter_in(folded: str) -> str:
    """A pattern for the characters that make up a word of this text."""
    # Naming the unspaced scripts makes a pattern take milliseconds to compile, so only texts that use them pay that.
    return rf"[^\W_{UNSPACED}]" if not folded.isascii() and _find_unspaced(folded) else r"[^\W_]"


def _ligatures_in(folded: str) -> str:
    return "" if folded.isascii() else "".join(ligature for ligature in LIGATURES if ligature in folded)


@lru_cache(maxsize=1024)
def _pattern(term: Term, letter: str, ligatures: str) -> re.Pattern[str]:
    """`letter` is a pattern for the characters that make up a word."""
    words = words_of(term.text)
    pattern = _at_word_start(words[0], letter, ligatures)
    for before, word in pairwise(words):
        gap = r"[\W_]*" if _is_unspaced(word) or _is_unspaced(before) else r"[\W_]+"
        pattern += gap + _spelt(word, ligatures)
    if signs := re.search(r"(?:[+#]+|(?<=\w)__)$", term.text):  # c++ is not c, nor __init__ init
        opening = "__" if term.text.startswith("__") and signs[0] == "__" else ""
        return re.compile(opening + pattern + re.escape(signs[0]))
    if _is_unspaced(words[-1]):
        return re.compile(pattern)
    return re.compile(pattern + (f"{letter}*" if term.is_prefix else f"(?!{letter})"))


def _at_word_start(word: str, letter: str, ligatures: str) -> str:
    spelt = _spelt(word, ligatures)
    if _is_unspaced(word):
        return spelt
    if spelt.startswith("("):
        return f"(?<!{letter}){spelt}"
    # The test for a word's start comes after its first letter, so that the search can skip ahead to that letter.
    return f"{spelt[0]}(?<!{letter}.){spelt[1:]}"


def _spelt(word: str, ligatures: str) -> str:
    """A pattern for the word, with or without each of these ligatures."""
    if not ligatures:
        return word
    ligature_of = {LIGATURES[ligature]: ligature for ligature in ligatures}
    return re.sub("|".join(ligature_of), lambda run: f"(?:{run[0]}|{ligature_of[run[0]]})", word)


def count(term: Term, folded: str) -> int:
    """How often a text, as `fold` gives it, has the term."""
    return sum(1 for _ in _pattern(term, _letter_in(folded), _ligatures_in(folded)).finditer(folded))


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
    """Where the text has each term, in order, the longest first at one place. `most` is for each form of each term."""
    folded = fold(text)
    letter = _letter_in(folded)
    ligatures = _ligatures_in(folded)
    found = [
        (match.span(), term)
        for term in dict.fromkeys(terms_of(query))
        for form in (term, *(Term(word) for word in forms.get(term, ()) if _may_occur_in(folded, word, ligatures)))
        for match in islice(_pattern(form, letter, ligatures).finditer(folded), most)
    ]
    return sorted(found, key=lambda hit: (hit[0][0], -hit[0][1]))


def _may_occur_in(folded: str, form: str, ligatures: str) -> bool:
    """A word has many forms that a text lacks, and this is far quicker than to compile a pattern for each."""
    return (bool(ligatures) or fold(form) in folded) and bool(words_of(form))


def _closest(hits: list[tuple[Span, Term]], width: int) -> Span:
    """The first of the shortest stretches that hold as many different terms as any stretch of this width."""
    best = (0, 0)
    best_merit = (0, 0)
    latest: dict[str, Span] = {}
    for (start, end), term in hits:
        latest[term.text] = (start, end)
        inside = [span for span in latest.values() if end - span[0] <= width] or [(start, end)]
        first = min(inside)
        closeness = first[1] - start if len(inside) > 1 else 0
        if (len(inside), closeness) > best_merit:
            best = (first[0], end)
            best_merit = (len(inside), closeness)
    return best


def excerpt(query: Query, text: str, width: int, forms: Forms | None = None) -> str:
    """About `width` characters, from where the most different terms stand together."""
    first, last = _closest(spans_of(query, text, forms or {}), width)
    spare = max(width - (last - first), 0)
    lead_in = spare // 3  # what follows a match says more than what precedes it
    start = max(0, min(first - lead_in, len(text) - width))
    end = max(start + width, last)
    # Cut between words, if a space is near.
    if start and (space := text.find(" ", start, min(first, start + _MAX_TRIMMED))) >= 0:
        start = space + 1
    if end < len(text) and (space := text.rfind(" ", max(last, end - _MAX_TRIMMED), end + 1)) >= 0:
        end = space
    return ("…" if start else "") + text[start:end] + ("…" if end < len(text) else "")


def marked(query: Query, text: str, forms: Forms | None = None) -> Marked:
    """The whole text, cut into the query's matches and the pieces between them."""
    pieces: Marked = []
    done = 0
    for (start, end), _ in spans_of(query, text, forms or {}):
        if start >= done:
            pieces += [(text[done:start], False), (text[start:end], True)]
        elif end > done:  # the pieces of a term in a script without spaces overlap
            pieces[-1] = (pieces[-1][0] + text[done:end], True)
        done = max(done, end)
    pieces.append((text[done:], False))
    return [(piece, is_match) for piece, is_match in pieces if piece]


def shows_match(pieces: Marked) -> bool:
    return any(is_match for _, is_match in pieces)
