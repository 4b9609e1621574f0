"""From a typed query to a page of ranked results."""

import threading
import time
from collections import OrderedDict
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

import tantivy

from squicrawl.model.documents import Document
from squicrawl.model.urls import root_at
from squicrawl.search.matching import Forms, excerpt, marked
from squicrawl.search.query import And, Query, is_plain, only_excludes, parse_query, terms_of
from squicrawl.search.ranking import Ranking
from squicrawl.search.scoring import Scoring, TooCostly
from squicrawl.search.upkeep import current_searcher
from squicrawl.store import documents
from squicrawl.store.database import Database

MAX_RESULTS = 5000
SNIPPET_WIDTH = 180
SNIPPET_REACH = 2_000_000  # characters of a text that are read for its snippet, shared among the words sought
PARTIAL_NOTE = "No page has all of these words. These are the best that have some."
KEPT_SEARCHES = 50
KEPT_SECONDS = 1800


class WhyNone(StrEnum):
    NO_QUERY = "Type some words to search for."
    ONLY_EXCLUDES = "This query only excludes. Add a word that the pages should have."
    NO_TEXT = "No text is stored yet. A crawl stores it, unless it is run with text=0."
    NO_MATCH = "No pages match. Try other words, or the start of one with a star."
    INDEXING = "No pages match so far, but the search index is still being built. Try again soon."
    PAST_THE_END = "There are no more results."
    TOO_COSTLY = "This query is too broad to answer. Use fewer common words, or longer starts before a star."


@dataclass(frozen=True, slots=True)
class Hit:
    url: str
    root: str
    title: str | None
    snippet: list[tuple[str, bool]]  # pieces of text, each with whether it is a match
    score: float
    partial: bool
    published: str | None
    feed_title: str | None


@dataclass(frozen=True, slots=True)
class Results:
    hits: list[Hit] = field(default_factory=list)
    total: int = 0
    partial: bool = False  # no page has all of the words
    why_none: WhyNone | None = None


@dataclass
class _Search:
    """A query as it was put to the index, and its ranking so far."""

    scored: tantivy.Query
    words: Query
    forms: Forms
    is_partial: bool
    ranking: Ranking = field(default_factory=Ranking)
    begun_at: float = field(default_factory=time.monotonic)
    lock: threading.Lock = field(default_factory=threading.Lock)


# Later pages are cut from the ranking that the first page began, so that a crawl cannot shift results between them.
_searches: OrderedDict[tuple[str, str], _Search] = OrderedDict()
_searches_lock = threading.Lock()


def search(database: Database, text: str, limit: int = 10, offset: int = 0) -> Results:
    query = parse_query(text)
    if not documents.count(database):
        return Results(why_none=WhyNone.NO_TEXT)
    if query is None or only_excludes(query):
        return Results(why_none=WhyNone.ONLY_EXCLUDES if query else WhyNone.NO_QUERY)
    searcher, is_fresh = current_searcher(database)
    end = min(offset + limit, MAX_RESULTS)
    found = _searches.get((database.name, text)) if offset else None
    if not found or time.monotonic() - found.begun_at > KEPT_SECONDS:
        try:
            found = _begin(database, searcher, query, is_plain(text))
        except TooCostly:
            return Results(why_none=WhyNone.TOO_COSTLY)
        _keep((database.name, text), found)
    with found.lock:
        if len(found.ranking.ranked) < found.ranking.total:
            found.ranking.extend(database, searcher, found.scored, end)
        shown, total = found.ranking.ranked[offset:end], found.ranking.total
    texts = documents.with_ids(database, [candidate.id for candidate in shown])
    hits = [_hit(found, texts[candidate.id], candidate.score) for candidate in shown if candidate.id in texts]
    if not total:
        return Results(why_none=WhyNone.NO_MATCH if is_fresh else WhyNone.INDEXING)
    return Results(hits, total, found.is_partial, None if hits else WhyNone.PAST_THE_END)


def record_of(hit: Hit) -> dict[str, Any]:
    record = {"url": hit.url, "root": hit.root, "title": hit.title, "snippet": bracketed(hit.snippet)}
    entry = {"published": hit.published, "feed_title": hit.feed_title} if hit.published or hit.feed_title else {}
    return record | {"score": float(f"{hit.score:.4g}"), "partial": hit.partial} | entry


def bracketed(snippet: list[tuple[str, bool]], before: str = "[", after: str = "]") -> str:
    return "".join(f"{before}{text}{after}" if is_match else text for text, is_match in snippet)


def _begin(database: Database, searcher: tantivy.Searcher, query: Query, may_be_partial: bool) -> _Search:
    scoring = Scoring(searcher)
    found = _Search(scoring.whole(query), query, scoring.forms, is_partial=False)
    found.ranking.extend(database, searcher, found.scored, 1)
    if not found.ranking.total and may_be_partial and isinstance(query, And) and len(set(terms_of(query))) > 1:
        found = _Search(*scoring.partial(query), scoring.forms, is_partial=True)
        found.ranking.extend(database, searcher, found.scored, 1)
    return found


def _keep(key: tuple[str, str], found: _Search) -> None:
    with _searches_lock:
        _searches.pop(key, None)
        _searches[key] = found
        if len(_searches) > KEPT_SEARCHES:
            _searches.popitem(last=False)


def _hit(found: _Search, document: Document, score: float) -> Hit:
    heading = document.url, root_at(document.url), document.title
    return Hit(*heading, _snippet(found, document), score, found.is_partial, document.published, document.feed_title)


def _snippet(found: _Search, document: Document) -> list[tuple[str, bool]]:
    """From the main text, unless only the rest of the page has a match."""
    reach = SNIPPET_REACH // max(sum(1 + len(found.forms.get(term, ())) for term in terms_of(found.words)), 10)
    snippets = []
    for text in filter(None, (document.main, document.rest)):
        shown = excerpt(found.words, text[:reach].replace("\n", " "), SNIPPET_WIDTH, found.forms)
        snippets.append(marked(found.words, shown, found.forms))
        if any(is_match for _, is_match in snippets[-1]):
            return snippets[-1]
    return snippets[0] if snippets else []
