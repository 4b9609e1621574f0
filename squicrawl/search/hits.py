"""A hunt's keywords and hits, as the report and a run's closing summary show them."""

from typing import NamedTuple

from squicrawl.model.documents import Document
from squicrawl.model.urls import twin_id
from squicrawl.search.matching import Marked, excerpt, marked, shows_match
from squicrawl.search.query import Term, parse_keywords, terms_of
from squicrawl.store.database import SqlDatabase
from squicrawl.store.reports import findings
from squicrawl.store.shared import documents

SUMMARY_WIDTH = 100
_SUMMARY_REACH = 100_000  # characters of a text that are read for a summary


class KeywordHit(NamedTuple):
    """One keyword on one page."""

    url: str
    keyword: str
    times: int
    summary: Marked  # empty if no stored text shows the keyword


class Hunt(NamedTuple):
    """What the report shows of a hunt."""

    asked: str
    keywords: dict[str, tuple[int, int]]  # for each, on how many pages it was found, and how often in all
    hits: list[KeywordHit]
    total: int


def hunt(database: SqlDatabase, crawl: int, asked: str, most: int) -> Hunt:
    query = parse_keywords(asked)
    totals = findings.keyword_totals(database, crawl)
    terms = terms_of(query) if query else ()
    keywords = (f"{term.text}*" if term.is_prefix else term.text for term in terms)
    none_found = dict.fromkeys(keywords, (0, 0))  # so that a keyword with no hit is listed too
    total = sum(pages for pages, _ in totals.values())
    return Hunt(asked, none_found | totals, top_hits(database, crawl, most), total)


def top_hits(database: SqlDatabase, crawl: int, most: int) -> list[KeywordHit]:
    return [
        KeywordHit(url, keyword, count, _summary(database, url, keyword, summary))
        for url, keyword, count, summary in findings.top_hits(database, crawl, most)
    ]


def _summary(database: SqlDatabase, url: str, keyword: str, stored: str | None) -> Marked:
    """A page has one summary for all its keywords. One that it does not show gets its own, from the page's text."""
    term = Term(keyword.removesuffix("*"), keyword.endswith("*"))
    if summary := _marked_if_found(term, stored or ""):
        return summary
    document = _document_at(database, url)
    if document is None:
        return []
    for text in (document.main, document.rest, document.title or ""):
        on_one_line = text[:_SUMMARY_REACH].replace("\n", " ")
        if summary := _marked_if_found(term, excerpt(term, on_one_line, SUMMARY_WIDTH)):
            return summary
    return []


def _marked_if_found(term: Term, text: str) -> Marked:
    pieces = marked(term, text)
    return pieces if shows_match(pieces) else []


def _document_at(database: SqlDatabase, url: str) -> Document | None:
    key = twin_id(url)
    return documents.with_ids(database, [key]).get(key)
