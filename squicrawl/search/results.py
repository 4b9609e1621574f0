"""From a typed query to a page of results. The `search` command, the API and the served pages all call `search`."""

from contextlib import suppress
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from tantivy import Searcher

from squicrawl.model.batching import batches
from squicrawl.model.urls import root_at
from squicrawl.search import clauses, paging
from squicrawl.search.clauses import Clause
from squicrawl.search.corpus import Corpus
from squicrawl.search.matching import Marked
from squicrawl.search.naming import pages_named
from squicrawl.search.paging import KeptRanking
from squicrawl.search.query import (
    MAX_LENGTH,
    Period,
    Query,
    Term,
    filter_hint,
    filters_of,
    has_alternatives,
    is_plain,
    normalised,
    only_excludes,
    parse_query,
    terms_of,
)
from squicrawl.search.ranking import Criteria, Ranked, ResultRanking
from squicrawl.search.schema import EVERY_DOCUMENT, HOME, LIST
from squicrawl.search.scoring import Scoring, TooCostly
from squicrawl.search.snippets import absent_from, snippet_of
from squicrawl.search.stemming import is_stop_word
from squicrawl.search.suggestions import has_match, respelt
from squicrawl.search.unspaced import pieces_of
from squicrawl.search.upkeep import with_searcher
from squicrawl.store.database import SqlDatabase
from squicrawl.store.reports.members import Members
from squicrawl.store.shared import documents

MAX_RESULTS = 5000
PARTIAL_NOTE = "No page has all of these words. These are the best that have some."
_NAMED_SCORE = 1000.0  # more than any text earns
_MAX_MISSING = 8  # words of one query that are looked up to see whether any result has them
_READ_AT_ONCE = 50  # documents


class WhyNone(StrEnum):
    """Why a page of results is empty, in words for the person who asked."""

    NO_QUERY = "Type some words to search for."
    ONLY_EXCLUDES = "This query only excludes. Add a word that the pages should have."
    NO_TEXT = "No text is stored yet. A crawl stores it, unless it is run with text=0."
    NO_MATCH = "No pages match. Try other words, or the start of one with a star."
    INDEXING = "No pages match so far, but the search index is still being built. Try again soon."
    PAST_THE_END = "There are no more results."
    TOO_COSTLY = "This query is too broad to answer. Use fewer common words, or longer starts before a star."


@dataclass(frozen=True, slots=True)
class Result:
    """One page, as a list of results shows it."""

    url: str
    root: str
    title: str | None
    snippet: Marked
    score: float
    partial: bool
    published: str | None  # only if the page or its feed states it
    feed_title: str | None
    first_seen: str
    copies: int  # on how many other sites it also matched
    lacks: list[str]  # the words of the query that a partial match does not have


@dataclass(frozen=True, slots=True)
class Results:
    """One page of a search's results, with what there is to say about the search as a whole."""

    hits: list[Result] = field(default_factory=list)
    total: int = 0
    is_total_exact: bool = True
    partial: bool = False  # no page has all of the words
    why_none: WhyNone | None = None
    missing: list[str] = field(default_factory=list)  # the words that no result has
    suggestion: str | None = None  # the query, respelt
    hint: str | None = None  # how to write a filter that was not understood
    token: str | None = None  # to pass for another page of the same ranking, if it has several


def search(
    database: SqlDatabase,
    text: str,
    limit: int = 10,
    offset: int = 0,
    members: Members | None = None,
    newest: bool = False,
    token: str | None = None,
) -> Results:
    """Without a token, a first page begins a new ranking, and a later page is cut from the query's latest."""
    text = normalised(text[:MAX_LENGTH])
    query = parse_query(text)
    if not documents.count(database):
        return Results(why_none=WhyNone.NO_TEXT)
    if query is None or only_excludes(query):
        return Results(why_none=WhyNone.ONLY_EXCLUDES if query else WhyNone.NO_QUERY)
    key = (database.name, text, newest, members and (members.crawl, members.roles))
    kept = paging.look_up(key, token) if token or offset else None
    end = min(offset + limit, MAX_RESULTS)

    def answer(searcher: Searcher, is_fresh: bool) -> Results:
        request = _Request(Corpus(database, searcher, members), text, query, newest)
        current = kept or request.begin_ranking()
        results = request.page_of(current, offset, end, WhyNone.NO_MATCH if is_fresh else WhyNone.INDEXING)
        if kept is None and results.token:
            paging.keep(key, current)
        elif kept is None:
            paging.forget_latest(key)
        return results

    try:
        return with_searcher(database, answer)
    except TooCostly:
        return Results(why_none=WhyNone.TOO_COSTLY)


def newest_pages(database: SqlDatabase, limit: int, members: Members | None = None) -> list[Result]:
    """Posts and other pages by their date, or else by when they were first seen. Lists and home pages are left out."""

    def answer(searcher: Searcher, is_fresh: bool) -> list[Result]:
        corpus = Corpus(database, searcher, members)
        posts = clauses.boolean(must=[clauses.tagged(EVERY_DOCUMENT)], without=[clauses.tagged(LIST, HOME)])
        ranking = ResultRanking(Criteria(posts, date_field="earliest_date"))
        ranking.extend(corpus, limit)
        return _results_of(corpus, ranking.criteria, ranking.results[:limit])

    return with_searcher(database, answer) if documents.count(database) else []


def record_of(result: Result) -> dict[str, Any]:
    """As `search --json`, `/search.json` and the API give it."""
    record = {
        "url": result.url,
        "root": result.root,
        "title": result.title,
        "snippet": bracketed(result.snippet),
        "score": float(f"{result.score:.4g}"),
        "partial": result.partial,
    }
    if result.published or result.feed_title:
        record |= {"published": result.published, "feed_title": result.feed_title}
    if result.copies:
        record["copies"] = result.copies
    return record


def bracketed(snippet: Marked, before: str = "[", after: str = "]") -> str:
    return "".join(f"{before}{text}{after}" if is_match else text for text, is_match in snippet)


class _Request:
    """The steps of one call of `search`."""

    def __init__(self, corpus: Corpus, text: str, query: Query, newest: bool) -> None:
        self._corpus = corpus
        self._text = text
        self._query = query
        self._date_field = "stated_date" if newest else None
        self._scoring = Scoring(corpus.searcher)

    def begin_ranking(self) -> KeptRanking:
        """Of the pages that match; or, if there are none, of those that have some of a plain query's words."""
        ranking = self._rank(self._scoring.matching(self._query), self._query, is_partial=False)
        if ranking.results or not is_plain(self._text) or not _has_several_words(self._query):
            return KeptRanking(ranking, is_partial=False)
        matching, words = self._scoring.with_some_words(self._query)
        return KeptRanking(self._rank(matching, words, is_partial=True), is_partial=True)

    def page_of(self, kept: KeptRanking, start: int, end: int, why_no_match: WhyNone) -> Results:
        ranking = kept.ranking
        with kept.lock:
            ranking.extend(self._corpus, end + 1)  # one more, so that a link to the next page never leads to nothing
            shown = ranking.results[start:end]
            total = ranking.total
            is_total_exact = ranking.is_complete
            is_paged = 0 < start < total or len(ranking.results) > end
        terms = _optional_words(self._query) if kept.is_partial else list(dict.fromkeys(terms_of(self._query)))
        hits = _results_of(self._corpus, ranking.criteria, shown, terms if kept.is_partial else None)
        why_empty = WhyNone.PAST_THE_END if total else why_no_match
        missing = []
        if kept.is_partial or not total or has_alternatives(self._query):
            missing = self._missing(terms, shown, ranking.criteria if total else None)
        return Results(
            hits=hits,
            total=total,
            is_total_exact=is_total_exact,
            partial=kept.is_partial and total > 0,
            why_none=None if hits else why_empty,
            missing=[term.text for term in missing],
            suggestion=respelt(self._corpus, self._text, missing, self._filters()) if missing else None,
            hint=filter_hint(self._text),
            token=kept.token if is_paged else None,
        )

    def _rank(self, matching: Clause, words: Query, is_partial: bool) -> ResultRanking:
        named = pages_named(self._corpus, self._text) if is_plain(self._text) and not is_partial else []
        if named:
            is_named = clauses.one_of("number", [match.number for match in named])
            matching = clauses.boolean(should=[matching, Clause.const_score_query(is_named, _NAMED_SCORE)])
        criteria = Criteria(
            matching=matching,
            words=words,
            forms=self._scoring.forms,
            bonuses=[] if self._date_field else self._scoring.bonuses(self._query, is_partial),
            named=frozenset(match.id for match in named),
            periods=tuple(part for part in filters_of(self._query) if isinstance(part, Period)),
            date_field=self._date_field,
        )
        ranking = ResultRanking(criteria)
        ranking.extend(self._corpus, 1)
        return ranking

    def _filters(self) -> list[Clause]:
        return [self._scoring.matching(part) for part in filters_of(self._query)]

    def _missing(self, terms: list[Term], shown: list[Ranked], criteria: Criteria | None) -> list[Term]:
        """The terms that no result has; with no results, those that no page which passes the filters has."""
        if criteria:
            for document in self._corpus.documents(ranked.folded.shown for ranked in shown):
                terms = absent_from(document, terms, criteria.forms)
        among = [criteria.matching] if criteria else self._filters()
        missing = []
        with suppress(TooCostly):  # the results are worth showing without this
            for term in terms[:_MAX_MISSING]:
                if not has_match(self._corpus, self._scoring.matching(term), *among):
                    missing.append(term)
        return missing


def _has_several_words(query: Query) -> bool:
    """`sea-otter` alone asks for its words in a row, but a script without spaces has no other way to give several."""
    terms = set(terms_of(query))
    return len(terms) > 1 or any(not term.text.isascii() and len(pieces_of(term)) > 1 for term in terms)


def _optional_words(query: Query) -> list[Term]:
    """The words of a query that a partial match may lack."""
    pieces = (piece for term in terms_of(query) for piece in (pieces_of(term) if term.text.isascii() else [term]))
    return [piece for piece in dict.fromkeys(pieces) if not is_stop_word(piece.text.lower())]


def _results_of(
    corpus: Corpus, criteria: Criteria, shown: list[Ranked], optional: list[Term] | None = None
) -> list[Result]:
    """`optional` has the words of a partial search."""
    results = []
    for batch in batches(shown, _READ_AT_ONCE):
        pages = {page.id: page for page in corpus.documents(ranked.folded.shown for ranked in batch)}
        for score, folded in batch:
            page = pages.get(folded.shown)
            if page is None:  # it was removed since it was ranked
                continue
            entries = corpus.documents([] if folded.entry is None else [folded.entry])
            entry = entries[0] if entries else page
            lacks = absent_from(page, optional, criteria.forms) if optional else []
            result = Result(
                url=page.url,
                root=root_at(page.url),
                title=page.title,
                snippet=snippet_of(page, criteria.words, criteria.forms),
                score=score,
                partial=optional is not None,
                published=page.published or entry.published,
                feed_title=entry.feed_title,
                first_seen=corpus.first_seen(page),
                copies=folded.other_sites,
                lacks=[term.text for term in lacks],
            )
            results.append(result)
        corpus.limit_memory()
    return results
