"""The search page, and the same results as JSON."""

from dataclasses import replace
from typing import Any

from squicrawl.search.query import MAX_LENGTH
from squicrawl.search.results import MAX_RESULTS, PARTIAL_NOTE, Results, WhyNone, record_of, search
from squicrawl.web.visit import Visit

RESULTS_PER_PAGE = 10


def as_page(visit: Visit) -> str:
    query, results = _search(visit)
    return visit.render(
        "search.html",
        query=query,
        results=results,
        is_unasked=results.why_none is WhyNone.NO_QUERY,
        partial_note=PARTIAL_NOTE,
        pager=visit.pager(RESULTS_PER_PAGE, min(results.total, MAX_RESULTS)),
    )


def as_json(visit: Visit) -> dict[str, Any]:
    _, results = _search(visit)
    answer = {"results": [*map(record_of, results.hits)], "total": results.total, "partial": results.partial}
    return answer | ({"error": results.why_none} if results.why_none is WhyNone.TOO_COSTLY else {})


def _search(visit: Visit) -> tuple[str, Results]:
    query = visit.asked("q")[:MAX_LENGTH]
    results = search(visit.database, query, RESULTS_PER_PAGE, min(visit.offset(RESULTS_PER_PAGE), MAX_RESULTS))
    return query, replace(results, hits=[hit for hit in results.hits if visit.visibility.shows_url(hit.url)])
