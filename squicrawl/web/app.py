"""The search page, the list of sites and the live state of the crawl."""

import threading
from collections.abc import Callable
from typing import Any

import bottle

from squicrawl.model.errors import StoreError
from squicrawl.search.results import search
from squicrawl.store import overview, tables
from squicrawl.store.database import Database
from squicrawl.web import render

RESULTS_PER_PAGE, SITES_PER_PAGE = 10, 50
_LOCAL_HOSTS = ("127.0.0.1", "localhost", "::1")
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:; form-action 'self'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def make_app(open_database: Callable[[], Database]) -> Any:
    app, own = bottle.Bottle(), threading.local()

    def results(database: Database, page: int) -> str:
        query, page = bottle.request.query.getunicode("q", ""), min(page, 50)
        answer = search(database, query, RESULTS_PER_PAGE, (page - 1) * RESULTS_PER_PAGE)
        found, total = answer.hits, answer.total
        has_more = page < 50 and total > page * RESULTS_PER_PAGE
        return render("search.html", query=query, results=found, total=total, page=page, has_more=has_more)

    def sites(database: Database, page: int) -> str:
        found = tables.most_linked(database, SITES_PER_PAGE + 1, (page - 1) * SITES_PER_PAGE)
        return render("sites.html", sites=found[:SITES_PER_PAGE], page=page, has_more=len(found) > SITES_PER_PAGE)

    def status(database: Database, page: int) -> str:
        return render("status.html", status=overview.status(database))

    def answer(view: Callable[[Database, int], str]) -> str:
        # Another site could point a name of its own at this address, and then read the pages with a script.
        if (bottle.request.urlparts.hostname or "") not in _LOCAL_HOSTS:
            bottle.abort(403, "This page answers only to localhost.")
        bottle.response.headers.update(_HEADERS)
        page = bottle.request.query.get("page", "")
        try:
            own.database = getattr(own, "database", None) or open_database()
            return view(own.database, max(int(page), 1) if page.isascii() and page.isdigit() and len(page) < 8 else 1)
        except StoreError as error:
            raise bottle.HTTPError(503, str(error)) from error

    for path, view in (("/", results), ("/sites", sites), ("/status", status)):
        app.get(path)(lambda view=view: answer(view))
    return app
