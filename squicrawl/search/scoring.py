"""Translate a query into the index's clauses, which say what matches and how it scores. `results` uses it."""

import math
import re
from collections.abc import Iterable
from itertools import islice, pairwise

from tantivy import FieldType, Searcher

from squicrawl.search import clauses, stemming
from squicrawl.search.clauses import Clause, boolean
from squicrawl.search.query import And, LanguageFilter, Or, Period, Query, SiteFilter, Term, filters_of, terms_of
from squicrawl.search.schema import (
    EVERY_DOCUMENT,
    MAX_FOLDER_DEPTH,
    SCHEMA,
    TEXT_FIELDS,
    day_of,
    indexed_words,
    name_tag,
)
from squicrawl.search.unspaced import ScriptRun, pieces_of, runs_of

# The weights were tuned on SciFact, on 30 queries to three manuals, and on the posts of eight real blogs.
FIELD_WEIGHTS = {"title": 1.1, "main": 1.0, "rest": 0.1}
OTHER_FORM_WEIGHT = 0.9
FURTHER_MATCH_WEIGHT = 0.3  # a second form or field adds about as much as a second mention does in BM25
PAIR_WEIGHT = 0.05  # of two words that stand side by side, as they do in the query
WHOLE_QUERY_WEIGHT = 0.3  # of all the words in the query's order, for each word after the first
WHOLE_QUERY_FIELDS = {"title": 1.0, "main": 1.0, "rest": 0.5}  # a sentence may have been taken for part of the menu
WHOLE_TITLE_WEIGHT = 1.0  # of a title that is the query

# Costs are counted in postings, of which the index reads about 100 million in a second.
MAX_COST = 50_000_000
MAX_PAIRS_COST = 500_000  # they only refine a ranking, so the commonest pairs go without
# Beyond these, a partial search leaves out its commonest words. Timed on a million pages.
MAX_PARTIAL_COST = 3_000_000
MAX_PARTIAL_POSTINGS = 400_000
POSITION_COST = 5
LOOKUP_COST = 5000
MAX_FORMS = 30  # of one word, in one language
MAX_COMPLETIONS = 500  # the commonest words with a given start, among which forms are sought
SCORED_COMPLETIONS = 10
_MAX_RELATED = 20
_MAX_SPLITS = 3
_MIN_SHARED_START = 4  # letters
_LETTER_BESIDE_DIGIT = re.compile(r"(?<=\d)(?=\D)|(?<=\D)(?=\d)")
_LONG_QUERY = 5  # words; fewer common words stand in a row on so many pages that it tells little

FieldCounts = dict[str, int]  # how many documents hold a word, for each field


class TooCostly(Exception):
    """The query would keep the index busy for too long."""


class Scoring:
    """Builds the index's clauses for one search, and counts what they will cost.

    A word scores by BM25 in each field. The index would weigh each form and field by its own rarity, so that an odd
    form outweighed the usual one. Boosts undo that, and give them all the rarity of the word as a whole.
    """

    def __init__(self, searcher: Searcher) -> None:
        self._searcher = searcher
        self._size = searcher.doc_freq("tags", EVERY_DOCUMENT)  # with the deleted ones, as BM25 counts them
        self._stemmers = [tag.removeprefix("stemmer:") for tag, _ in searcher.terms_with_prefix("tags", "stemmer:")]
        self._completions: dict[str, dict[str, FieldCounts]] = {}
        self._word_counts: dict[str, FieldCounts] = {}
        self._clauses: dict[Query, Clause] = {}
        self._cost = 0
        self.forms: dict[Term, list[str]] = {}  # the other words that a term matches

    def matching(self, query: Query) -> Clause:
        """The documents that match, scored by their words in any order."""
        if query not in self._clauses:
            self._clauses[query] = self._build(query)
        return self._clauses[query]

    def with_some_words(self, query: Query) -> tuple[Clause, Query]:
        """The documents that pass a plain query's filters and have some of its words; and those words as a query."""
        self._cost = 0
        self._clauses.clear()
        filters = [self.matching(part) for part in filters_of(query)]
        pieces = dict.fromkeys(piece for term in terms_of(query) for piece in pieces_of(term))
        content_words = [piece for piece in pieces if not stemming.is_stop_word(piece.text.lower())]
        wanted: dict[Term, Clause] = {}  # each word, scored with its near spellings
        postings = 0
        for term in sorted(content_words, key=self._document_count):
            its_postings = self._document_count(term)
            if postings and (postings + its_postings > MAX_PARTIAL_POSTINGS or self._cost > MAX_PARTIAL_COST):
                break
            postings += its_postings
            wanted[term] = _best_of([self.matching(term), *self._near_spellings(term)])
        words_of_terms = (indexed_words(term.text) for term in terms_of(query))
        joined = ["".join(words) for words in words_of_terms if len(words) > 1]
        as_one_word = [self.matching(Term(word)) for word in joined if self._counts(word)]  # e-mail as email
        has_a_word = clauses.unscored(boolean(should=map(self.matching, wanted)))
        scored = boolean(should=[*wanted.values(), *as_one_word])
        return boolean(must=[has_a_word, scored, *filters]), Or(tuple(wanted))

    def _near_spellings(self, term: Term) -> list[Clause]:
        """They make no page match, but among pages that have only some of the words they are worth a guess."""
        words = indexed_words(term.text)
        if len(words) != 1:
            return []
        word = words[0]
        forms = [word, *self.forms.get(term, ())]
        rarity = self._rarity_of(forms)
        spellings = []
        for boundary in islice(_LETTER_BESIDE_DIGIT.finditer(word), _MAX_SPLITS):  # utf8 as utf-8
            halves = [word[: boundary.start()], word[boundary.start() :]]
            share = min(rarity / sum(self._rarity_of([half]) for half in halves), 1)
            self._spend(self._phrase_cost(halves, TEXT_FIELDS))
            spellings.append(Clause.boost_query(_phrase(halves), OTHER_FORM_WEIGHT * share))
        start = stemming.shared_start(word, "english")
        if len(start) >= _MIN_SHARED_START:  # inhibitor for inhibit
            related = [other for other in list(self._words_starting_with(start))[:_MAX_RELATED] if other not in forms]
            weight = self._rarity_of(forms + related)
            spellings.append(_best_of([self._in_fields(other, self._counts(other), weight) for other in related]))
        return spellings

    def bonuses(self, query: Query, is_partial: bool) -> list[Clause]:
        """What a match earns by having the words in the query's order. A partial match can only have pairs of them."""
        if not isinstance(query, And | Term):
            return []
        terms = list(terms_of(query))
        words = [word for term in terms for word in indexed_words(term.text)]
        if is_partial:
            return self._pairs(words)
        bonuses = []
        as_title = name_tag(" ".join(term.text for term in terms))
        if self._searcher.doc_freq("tags", as_title):
            rarity = sum(self._rarity_of([word]) for word in words)
            bonuses.append(Clause.const_score_query(clauses.tagged(as_title), WHOLE_TITLE_WEIGHT * rarity))
        if len(terms) > 1 or any(map(runs_of, terms)):
            bonuses += self._in_a_row(words)
            bonuses += self._pairs(words)
        return bonuses

    def _in_a_row(self, words: list[str]) -> list[Clause]:
        if len(words) <= 2:
            return []  # two words are a pair
        weight = WHOLE_QUERY_WEIGHT * (len(words) - 1)
        phrases = []
        for field, share in WHOLE_QUERY_FIELDS.items():
            is_worth_any_cost = field == "main" and len(words) >= _LONG_QUERY
            if is_worth_any_cost or self._phrase_cost(words, [field]) <= MAX_PAIRS_COST:
                phrases.append(Clause.boost_query(clauses.phrase(field, words), weight * share))
        return phrases

    def _pairs(self, words: list[str]) -> list[Clause]:
        """The rarest first, for as long as the cost allows."""
        is_whole_query = len(words) == 2
        weight = WHOLE_QUERY_WEIGHT if is_whole_query else PAIR_WEIGHT
        pairs = {pair for pair in pairwise(words) if is_whole_query or not any(map(stemming.is_stop_word, pair))}
        costs = [(self._phrase_cost([*pair], [field]), pair, field) for pair in pairs for field in ("title", "main")]
        phrases = []
        spent = 0
        for cost, pair, field in sorted(costs):
            spent += cost
            if spent <= MAX_PAIRS_COST:
                phrases.append(Clause.boost_query(clauses.phrase(field, [*pair]), weight))
        return phrases

    def _build(self, query: Query) -> Clause:
        match query:
            case Term():
                return self._term(query)
            case SiteFilter(host, folder):
                folder = "/".join(folder.split("/")[: MAX_FOLDER_DEPTH + 1])
                return boolean(must=[self._tag(tag) for tag in (f"host:{host}", folder) if tag])
            case LanguageFilter(code):
                return self._tag(f"lang:{code}")
            case Period(after, before):
                self._spend(self._size)
                first = day_of(after.isoformat())
                end = day_of(before.isoformat())
                days = Clause.range_query(SCHEMA, "day", FieldType.Integer, first, end, include_upper=False)
                return clauses.unscored(days)
            case Or(parts):
                return boolean(should=map(self.matching, parts))
            case And(parts, without):
                return boolean(must=map(self.matching, dict.fromkeys(parts)), without=map(self.matching, without))

    def _term(self, term: Term) -> Clause:
        words = indexed_words(term.text)
        if not words:
            return Clause.empty_query()
        if term.is_prefix:
            return self._prefix(words[0]) if len(words) == 1 else self._phrase_with_prefix(words)
        if runs := runs_of(term):
            return boolean(must=[self._script_run(run) for run in runs if run.is_required])
        if len(words) > 1:
            self._spend(self._phrase_cost(words, TEXT_FIELDS))
            return _phrase(words)
        return self._word(term, words[0])

    def _script_run(self, run: ScriptRun) -> Clause:
        """All of its characters, and nearly all of them within a piece that may be a word."""
        characters = indexed_words(run.text)
        if len(run.pieces) == 1 or len(characters) != len(run.text):
            return self._term(Term(run.text, is_quoted=True))
        self._spend(run.word_length**2 * self._phrase_cost(characters, TEXT_FIELDS))
        pieces = [_phrase(indexed_words(piece)) for piece in run.pieces]
        within_a_piece = [
            _best_of(pieces[max(place - run.word_length + 1, 0) : place + 1]) for place in range(len(characters))
        ]
        words_of_one_character = max(len(characters) // 4, 1) if run.word_length == 2 else 0
        each_character = [clauses.unscored(_phrase([character])) for character in characters]
        nearly_all = clauses.at_least(len(characters) - words_of_one_character, within_a_piece)
        # Each piece is scored once for each of its characters.
        return boolean(must=[*each_character, Clause.boost_query(nearly_all, 1 / run.word_length**2)])

    def _word(self, term: Term, word: str) -> Clause:
        """The word itself on any page, and its other forms on pages in the language that has them."""
        stemmers = [] if term.is_quoted else [name for name in self._stemmers if name in stemming.STEMMERS.values()]
        forms = {stemmer: found for stemmer in stemmers if (found := self._forms(word, stemmer))}
        own_counts = self._counts(word)
        other_counts = {form: counts for found in forms.values() for form, counts in found.items()}
        rarity = self._rarity_of([word, *other_counts])
        choices = [self._in_fields(word, own_counts, rarity)]
        for stemmer, found in forms.items():
            weight = rarity * OTHER_FORM_WEIGHT
            others = _best_of([self._in_fields(form, counts, weight) for form, counts in found.items()])
            is_only_language = len(self._stemmers) == 1
            choices.append(others if is_only_language else boolean(must=[others, clauses.tagged(f"stemmer:{stemmer}")]))
        self.forms[term] = list(other_counts)
        return _best_of(choices)

    def _forms(self, word: str, stemmer: str) -> dict[str, FieldCounts]:
        candidates = self._words_starting_with(stemming.shared_start(word, stemmer))
        return {form: candidates[form] for form in stemming.forms_among(list(candidates), word, stemmer)[:MAX_FORMS]}

    def _prefix(self, start: str) -> Clause:
        """Any word that begins so. The commonest are scored, and the others merely match."""
        words = self._words_starting_with(start)
        postings = sum(sum(counts.values()) for counts in words.values())
        rarity = self._rarity(postings)
        choices = [self._in_fields(word, counts, rarity) for word, counts in islice(words.items(), SCORED_COMPLETIONS)]
        if len(words) > SCORED_COMPLETIONS:
            self._spend(postings)
            for field, weight in FIELD_WEIGHTS.items():
                anywhere = Clause.regex_query(SCHEMA, field, f"{re.escape(start)}.*")
                choices.append(Clause.const_score_query(anywhere, rarity * weight / 2))
        return _best_of(choices)

    def _phrase_with_prefix(self, words: list[str]) -> Clause:
        *leading, start = words
        phrases = [[*leading, ending] for ending in list(self._words_starting_with(start))[:MAX_FORMS]]
        self._spend(sum(self._phrase_cost(phrase, TEXT_FIELDS) for phrase in phrases))
        return _best_of([_phrase(phrase) for phrase in phrases])

    def _phrase_cost(self, words: list[str], fields: Iterable[str]) -> int:
        rarest = (min(self._counts(word).get(field, 0) for word in words) for field in fields)
        return len(words) * (LOOKUP_COST + POSITION_COST * sum(rarest))

    def _in_fields(self, word: str, counts: FieldCounts, weight: float) -> Clause:
        self._spend(sum(LOOKUP_COST + count for count in counts.values()))
        boosts = {field: weight * FIELD_WEIGHTS[field] / self._rarity(count) for field, count in counts.items()}
        return _best_of([Clause.boost_query(clauses.phrase(field, [word]), boost) for field, boost in boosts.items()])

    def _tag(self, tag: str) -> Clause:
        self._spend(LOOKUP_COST + self._searcher.doc_freq("tags", tag))
        return clauses.tagged(tag)

    def _counts(self, word: str) -> FieldCounts:
        if word not in self._word_counts:
            counts = {field: self._searcher.doc_freq(field, word) for field in TEXT_FIELDS}
            self._word_counts[word] = {field: count for field, count in counts.items() if count}
        return self._word_counts[word]

    def _rarity_of(self, forms: list[str]) -> float:
        """The rarity of a word in all these forms. Menus would make it seem common, so `rest` is not counted."""
        counts = [self._counts(form) for form in forms]
        return self._rarity(max(sum(each.get(field, 0) for each in counts) for field in ("title", "main")))

    def _document_count(self, term: Term) -> int:
        return min((sum(self._counts(word).values()) for word in indexed_words(term.text)), default=0)

    def _words_starting_with(self, start: str) -> dict[str, FieldCounts]:
        """The words that begin so, the commonest first."""
        if start not in self._completions:
            found: dict[str, FieldCounts] = {}
            for field in TEXT_FIELDS:
                for word, count in self._searcher.terms_with_prefix(field, start, limit=MAX_COMPLETIONS):
                    found.setdefault(word, {})[field] = count
            commonest_first = sorted(found, key=lambda word: -sum(found[word].values()))
            self._completions[start] = {word: found[word] for word in commonest_first}
            # Past the limit, it is not known how many words were read. A shorter start has more.
            scanning_cost = self._size // len(start) if len(found) >= MAX_COMPLETIONS else 0
            self._spend(LOOKUP_COST + scanning_cost)
        return self._completions[start]

    def _rarity(self, count: int) -> float:
        """BM25's inverse document frequency, for a word that so many documents hold."""
        count = min(count, self._size)
        return math.log(1 + (self._size - count + 0.5) / (count + 0.5))

    def _spend(self, cost: int) -> None:
        self._cost += cost
        if self._cost > MAX_COST:
            raise TooCostly


def _phrase(words: list[str]) -> Clause:
    """The words in a row, in any field."""
    return _best_of([Clause.boost_query(clauses.phrase(field, words), boost) for field, boost in FIELD_WEIGHTS.items()])


def _best_of(choices: list[Clause]) -> Clause:
    return choices[0] if len(choices) == 1 else Clause.disjunction_max_query(choices, FURTHER_MATCH_WEIGHT)
