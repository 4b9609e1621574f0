"""Help with a query that finds too little: name the words that are missing, and respell them from the index."""

import re
from collections.abc import Sequence

from squicrawl.search import clauses
from squicrawl.search.clauses import Clause
from squicrawl.search.corpus import Corpus
from squicrawl.search.query import Term
from squicrawl.search.schema import SCHEMA, TEXT_FIELDS, indexed_words

# These are judgements.
_MIN_LETTERS = 3
_LETTERS_FOR_TWO_EDITS = 7  # two edits turn a shorter word into too many others
_MAX_RESPELT = 3  # words of one query
_SAMPLE = 100  # matches, among which one that may be shown is sought
_LARGE_SAMPLE = 5000
_PAGES_READ = 10  # the commonest respelling is nearly always on one of so many pages that have any
_CHARACTERS_READ = 50_000  # of each


def has_match(corpus: Corpus, *required: Clause) -> bool:
    """The first matches may all lie outside a crawl's members, so many more are tried before it says no."""
    clause = clauses.boolean(must=required)
    if corpus.find(clause, _SAMPLE):
        return True
    return corpus.count(clause) > _SAMPLE and bool(corpus.find(clause, _LARGE_SAMPLE))


def respelt(corpus: Corpus, text: str, missing: Sequence[Term], filters: Sequence[Clause]) -> str | None:
    """The query with each missing word replaced by a similar one, which a page that passes the filters has."""
    typed_words = [word for term in missing if not term.is_prefix for word in re.findall(r"[^\W_]+", term.text)]
    suggestion = text
    for place, typed in enumerate(typed_words[:_MAX_RESPELT]):
        # Two edits take ten times as long to look for as one, so only the first word gets them.
        most_edits = 2 if place == 0 and len(typed) >= _LETTERS_FOR_TWO_EDITS else 1
        if better := _respelling(corpus, typed, most_edits, filters):
            suggestion = re.sub(rf"(?<![^\W_])(?<![:/.]){re.escape(typed)}(?![^\W_])", better, suggestion)
    return suggestion if suggestion != text else None


def _respelling(corpus: Corpus, typed: str, most_edits: int, filters: Sequence[Clause]) -> str | None:
    words = indexed_words(typed)
    if len(words) != 1 or len(typed) < _MIN_LETTERS or not typed.isalpha():
        return None
    word = words[0]
    if has_match(corpus, clauses.boolean(should=[clauses.phrase(field, words) for field in TEXT_FIELDS]), *filters):
        return None  # the word is spelt right, and only its phrase is missing
    for edits in range(1, most_edits + 1):
        if similar := _similar_words(corpus, word, edits, filters):
            return max(sorted(similar), key=lambda other: corpus.searcher.doc_freq("main", other))
    return None


def _similar_words(corpus: Corpus, word: str, edits: int, filters: Sequence[Clause]) -> list[str]:
    """The index finds pages with a similar word, but does not say which word, so that is read from the pages."""
    # It is imported here because few searches need it, and it would slow the start of every one.
    from rapidfuzz import distance, process

    fuzzy = [Clause.fuzzy_term_query(SCHEMA, field, word, edits) for field in ("title", "main")]
    matches = corpus.find(clauses.boolean(must=[clauses.boolean(should=fuzzy), *filters]), _SAMPLE)
    pages = corpus.documents(match.id for match in matches[:_PAGES_READ])
    vocabulary = {other for page in pages for other in indexed_words(f"{page.title} {page.main[:_CHARACTERS_READ]}")}
    found = process.extract(word, list(vocabulary), scorer=distance.OSA.distance, score_cutoff=edits, limit=None)
    return [other for other, _, _ in found if other != word]
