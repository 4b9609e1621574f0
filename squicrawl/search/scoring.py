"""Put a query to the index: which documents match, and how well their text does."""

import math
import re
from collections.abc import Iterable
from itertools import pairwise

import tantivy
from tantivy import FieldType, Occur, Searcher

from squicrawl.search import stemming
from squicrawl.search.index import EVERY_DOCUMENT, MAX_FOLDER_DEPTH, SCHEMA, TEXT_FIELDS, day_of, indexed_words
from squicrawl.search.query import And, Language, Or, Period, Query, SiteFilter, Term, terms_of
from squicrawl.search.words import UNSPACED

FIELD_WEIGHTS = {"title": 1.4, "main": 1.0, "rest": 0.1}
OTHER_FORM_WEIGHT = 0.9
FURTHER_MATCH_WEIGHT = 0.3  # a second form or field adds about as much as a second mention does in BM25
NEIGHBOURS_WEIGHTS = {"title": 0.1, "main": 0.1}  # of two words that stand side by side, as they do in the query

# Costs are counted in postings, of which the index reads about 100 million in a second.
MAX_COST = 50_000_000
MAX_NEIGHBOURS_COST = 500_000  # they only refine a ranking, so the commonest pairs go without
MAX_PARTIAL_COST = 1_500_000  # beyond this, a partial search leaves out its commonest words
POSITION_COST = 5
LOOKUP_COST = 5000
MAX_FORMS = 30  # of one word, in one language
MAX_COMPLETIONS = 500  # the commonest words with a given start, among which forms are sought
SCORED_COMPLETIONS = 10

_PIECE = re.compile(rf"(?=([{UNSPACED}]{{2}}))|(?:__)?[^\W_{UNSPACED}]+(?:\+\+|#|__)?")
Counts = dict[str, int]  # documents that hold a word, for each field


class TooCostly(Exception):
    pass


class Scoring:
    """Builds the index's queries for one search, and counts what they will cost.

    A word scores by BM25 in each field. The index would weigh each form and field by its own rarity, so that an odd
    form outweighed the usual one. Boosts undo that, and give them all the rarity of the word as a whole.
    """

    def __init__(self, searcher: Searcher) -> None:
        self._searcher = searcher
        self._size = searcher.doc_freq("tags", EVERY_DOCUMENT)  # with the deleted ones, as BM25 counts them
        self._stemmers = [tag.removeprefix("stemmer:") for tag, _ in searcher.terms_with_prefix("tags", "stemmer:")]
        self._completions: dict[str, dict[str, Counts]] = {}
        self._cost = 0
        self.forms: dict[Term, list[str]] = {}

    def whole(self, query: Query) -> tantivy.Query:
        """The documents that match."""
        return _boolean(must=[self._matching(query)], should=self._neighbours(query))

    def partial(self, query: And) -> tuple[tantivy.Query, Query]:
        """The documents that pass a plain query's filters and have some of its words; and those words as a query."""
        self._cost = 0
        parts = list(_flattened(query))
        filters = [self._matching(part) for part in parts if not isinstance(part, Term)]
        terms = dict.fromkeys(piece for term in terms_of(query) for piece in _pieces(term))
        wanted: dict[Term, tantivy.Query] = {}
        for term in sorted((term for term in terms if not stemming.is_stop_word(term.text.lower())), key=self._holders):
            if self._cost > MAX_PARTIAL_COST and wanted:
                break
            wanted[term] = self._matching(term)
        some = _boolean(should=wanted.values())
        return _boolean(must=[some, *filters], should=self._neighbours(query)), Or(tuple(wanted))

    def _matching(self, query: Query) -> tantivy.Query:
        match query:
            case Term():
                return self._term(query)
            case SiteFilter(host, folder):
                folder = "/".join(folder.split("/")[: MAX_FOLDER_DEPTH + 1])
                return _boolean(must=[self._tag(tag) for tag in (f"host:{host}", folder) if tag])
            case Language(code):
                return self._tag(f"lang:{code}")
            case Period(after, before):
                self._spend(self._size)
                days = day_of(after.isoformat()), day_of(before.isoformat())
                return _filter(tantivy.Query.range_query(SCHEMA, "day", FieldType.Integer, *days, include_upper=False))
            case Or(parts):
                return _boolean(should=map(self._matching, parts))
            case And(parts, without):
                return _boolean(must=map(self._matching, parts), without=map(self._matching, without))

    def _term(self, term: Term) -> tantivy.Query:
        words = indexed_words(term.text)
        if not words:
            return tantivy.Query.empty_query()
        if term.is_prefix:
            return self._prefix(words[0]) if len(words) == 1 else self._phrase_with_prefix(words)
        if len(words) > 1:
            return self._phrase(words, FIELD_WEIGHTS)
        return self._word(term, words[0])

    def _word(self, term: Term, word: str) -> tantivy.Query:
        """The word itself on any page, and its other forms on pages in the language that has them."""
        stemmers = [] if term.is_quoted else [name for name in self._stemmers if name in stemming.STEMMERS.values()]
        forms = {stemmer: found for stemmer in stemmers if (found := self._forms(word, stemmer))}
        own = self._counts(word)
        every = {word: own} | {form: counts for found in forms.values() for form, counts in found.items()}
        # A word is not made common by standing in menus.
        holders = max(sum(counts.get(field, 0) for counts in every.values()) for field in ("title", "main"))
        rarity = self._rarity(holders)
        choices = [self._in_fields(word, own, rarity)]
        for stemmer, found in forms.items():
            others = _best_of([self._in_fields(*form, rarity * OTHER_FORM_WEIGHT) for form in found.items()])
            is_only_language = len(self._stemmers) == 1
            choices.append(others if is_only_language else _boolean(must=[others, _tagged(f"stemmer:{stemmer}")]))
        self.forms[term] = list(every)[1:]
        return _best_of(choices)

    def _forms(self, word: str, stemmer: str) -> dict[str, Counts]:
        candidates = self._starting(stemming.shared_start(word, stemmer))
        return {form: candidates[form] for form in stemming.forms_among(list(candidates), word, stemmer)[:MAX_FORMS]}

    def _prefix(self, start: str) -> tantivy.Query:
        """Any word that begins so. The commonest are scored, and the others merely match."""
        words = self._starting(start)
        holders = sum(sum(counts.values()) for counts in words.values())
        rarity = self._rarity(holders)
        choices = [self._in_fields(*word, rarity) for word in list(words.items())[:SCORED_COMPLETIONS]]
        if len(words) > SCORED_COMPLETIONS:
            self._spend(holders)
            for field, weight in FIELD_WEIGHTS.items():
                anywhere = tantivy.Query.regex_query(SCHEMA, field, f"{re.escape(start)}.*")
                choices.append(tantivy.Query.const_score_query(anywhere, rarity * weight / 2))
        return _best_of(choices)

    def _phrase(self, words: list[str], weights: dict[str, float]) -> tantivy.Query:
        self._spend(self._phrase_cost(words, weights))
        phrases = ((tantivy.Query.phrase_query(SCHEMA, field, [*words]), weight) for field, weight in weights.items())
        return _best_of([tantivy.Query.boost_query(*phrase) for phrase in phrases])

    def _phrase_with_prefix(self, words: list[str]) -> tantivy.Query:
        *leading, start = words
        endings = list(self._starting(start))[:MAX_FORMS]
        return _best_of([self._phrase([*leading, ending], FIELD_WEIGHTS) for ending in endings])

    def _phrase_cost(self, words: list[str], fields: Iterable[str]) -> int:
        rarest = (min(self._searcher.doc_freq(field, word) for word in words) for field in fields)
        return len(words) * (LOOKUP_COST + POSITION_COST * sum(rarest))

    def _neighbours(self, query: Query) -> list[tantivy.Query]:
        if not isinstance(query, And):
            return []
        words = [word for term in terms_of(query) for word in indexed_words(term.text)]
        pairs = [[*pair] for pair in dict.fromkeys(pairwise(words)) if not any(map(stemming.is_stop_word, pair))]
        costs = [(self._phrase_cost(pair, [field]), pair, field) for pair in pairs for field in NEIGHBOURS_WEIGHTS]
        phrases, spent = [], 0
        for cost, pair, field in sorted(costs):
            if (spent := spent + cost) <= MAX_NEIGHBOURS_COST:
                phrases.append(self._phrase(pair, {field: NEIGHBOURS_WEIGHTS[field]}))
        return phrases

    def _in_fields(self, word: str, counts: Counts, weight: float) -> tantivy.Query:
        self._spend(sum(LOOKUP_COST + holders for holders in counts.values()))
        return _best_of(
            [
                tantivy.Query.boost_query(
                    tantivy.Query.term_query(SCHEMA, field, word, "freq"),
                    weight * FIELD_WEIGHTS[field] / self._rarity(holders),
                )
                for field, holders in counts.items()
            ]
        )

    def _tag(self, tag: str) -> tantivy.Query:
        self._spend(LOOKUP_COST + self._searcher.doc_freq("tags", tag))
        return _tagged(tag)

    def _counts(self, word: str) -> Counts:
        return {field: holders for field in TEXT_FIELDS if (holders := self._searcher.doc_freq(field, word))}

    def _holders(self, term: Term) -> int:
        return min((sum(self._counts(word).values()) for word in indexed_words(term.text)), default=0)

    def _starting(self, start: str) -> dict[str, Counts]:
        """The words that begin so, the commonest first."""
        if start not in self._completions:
            found: dict[str, Counts] = {}
            for field in TEXT_FIELDS:
                for word, holders in self._searcher.terms_with_prefix(field, start, limit=MAX_COMPLETIONS):
                    found.setdefault(word, {})[field] = holders
            self._completions[start] = dict(sorted(found.items(), key=lambda word: -sum(word[1].values())))
            self._spend(LOOKUP_COST + (self._size if len(found) >= MAX_COMPLETIONS else 0) // len(start))
        return self._completions[start]

    def _rarity(self, holders: int) -> float:
        """BM25's inverse document frequency."""
        holders = min(holders, self._size)
        return math.log(1 + (self._size - holders + 0.5) / (holders + 0.5))

    def _spend(self, cost: int) -> None:
        self._cost += cost
        if self._cost > MAX_COST:
            raise TooCostly


def _flattened(query: Query) -> Iterable[Query]:
    """Parentheses in a plain query are only punctuation."""
    return [leaf for part in query.parts for leaf in _flattened(part)] if isinstance(query, And) else [query]


def _pieces(term: Term) -> list[Term]:
    """The words of a term such as `sea-otter`. Of a script without spaces, each two characters in a row."""
    return [Term(found[1] or found[0]) for found in _PIECE.finditer(term.text)] or [term]


def _boolean(
    must: Iterable[tantivy.Query] = (), should: Iterable[tantivy.Query] = (), without: Iterable[tantivy.Query] = ()
) -> tantivy.Query:
    groups = (Occur.Must, must), (Occur.Should, should), (Occur.MustNot, without)
    return tantivy.Query.boolean_query([(occur, query) for occur, queries in groups for query in queries])


def _best_of(choices: list[tantivy.Query]) -> tantivy.Query:
    return choices[0] if len(choices) == 1 else tantivy.Query.disjunction_max_query(choices, FURTHER_MATCH_WEIGHT)


def _tagged(tag: str) -> tantivy.Query:
    return _filter(tantivy.Query.term_query(SCHEMA, "tags", tag, "basic"))


def _filter(query: tantivy.Query) -> tantivy.Query:
    return tantivy.Query.const_score_query(query, 0.0)
