"""The status page, which only this machine's user gets."""

from http import HTTPStatus

from squicrawl.store.crawl import crawls, run_log
from squicrawl.store.reports import overview
from squicrawl.web.errors import VisitorError
from squicrawl.web.visit import Visit


def status(visit: Visit) -> str:
    """`crawl` chooses a crawl. The runs and feeds are then its own, unless `runs=all` is given too."""
    if not visit.links.has_status:
        raise VisitorError(HTTPStatus.NOT_FOUND)
    all_crawls = crawls.select(visit.database)
    name = visit.parameter("crawl")
    ids_by_name = {crawl.name: crawl.id for crawl in all_crawls}
    if name and name not in ids_by_name:
        raise VisitorError(HTTPStatus.NOT_FOUND, "There is no crawl of that name.")
    crawl = ids_by_name[name] if name else _longest_running(visit)

    with_all_runs = not name or visit.parameter("runs") == "all"
    figures = overview.status(visit.database, crawl, with_all_runs)
    # The page reloads itself under its crawl's name, so that a crawl which starts later does not take its place.
    reload_url = visit.links.to("/status", crawl=figures["crawl"]["name"], runs="all" if with_all_runs else None)
    is_of_all = with_all_runs and len(all_crawls) > 1
    return visit.render("status.html", status=figures, crawls=all_crawls, is_of_all=is_of_all, reload_url=reload_url)


def _longest_running(visit: Visit) -> int | None:
    latest_first = run_log.running(visit.database)
    return latest_first[-1]["crawl"] if latest_first else None
