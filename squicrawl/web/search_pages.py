"""The search page, and the same results as JSON. `web.app` routes `/` and `/search.json` here."""

from dataclasses import replace
from typing import Any

from squicrawl.search.query import MAX_LENGTH
from squicrawl.search.results import MAX_RESULTS, PARTIAL_NOTE, Results, WhyNone, record_of, search
from squicrawl.web.visit import Pager, Visit

RESULTS_PER_PAGE = 10
_TOKEN = "ranking"  # the parameter by which a visitor's other pages find the ranking that their first page began


def as_page(visit: Visit) -> str:
    results = _search(visit)
    return _with_token(visit, results).render(
        "search.html",
        query=_query(visit),
        is_by_date=_is_by_date(visit),
        results=results,
        is_unasked=results.why_none is WhyNone.NO_QUERY,
        partial_note=PARTIAL_NOTE,
        pager=_pager(visit, results),
    )


def as_json(visit: Visit) -> dict[str, Any]:
    results = _search(visit)
    pager = _pager(visit, results)
    answer = {
        "results": [record_of(hit) for hit in results.hits],
        "total": results.total,
        "partial": results.partial,
        "suggestion": results.suggestion,
        "missing": results.missing,
        "next": _with_token(visit, results).links.page(pager.page + 1) if pager.page < pager.last else None,
    }
    if results.why_none is WhyNone.TOO_COSTLY:
        answer["error"] = results.why_none
    if results.hint:
        answer["hint"] = results.hint
    return answer


def _search(visit: Visit) -> Results:
    results = search(
        visit.database,
        _query(visit),
        limit=RESULTS_PER_PAGE,
        offset=min(visit.offset(RESULTS_PER_PAGE), MAX_RESULTS),
        members=visit.members,
        newest=_is_by_date(visit),
        token=visit.parameter(_TOKEN) or None,
    )
    return replace(results, hits=[hit for hit in results.hits if visit.visibility.shows_url(hit.url)])


def _query(visit: Visit) -> str:
    return visit.parameter("q")[:MAX_LENGTH]


def _is_by_date(visit: Visit) -> bool:
    return visit.parameter("sort") == "new"


def _pager(visit: Visit, results: Results) -> Pager:
    return visit.pager(RESULTS_PER_PAGE, min(results.total, MAX_RESULTS))


def _with_token(visit: Visit, results: Results) -> Visit:
    """The visit with the ranking's token among its parameters, so that links to other pages of results carry it."""
    parameters = {**visit.links.parameters, _TOKEN: results.token or ""}
    return replace(visit, links=replace(visit.links, parameters=parameters))
