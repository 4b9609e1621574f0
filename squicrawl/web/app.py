"""The application that `serve` runs: its addresses, whom it answers, and how it fails."""

import logging
from collections.abc import Callable
from http import HTTPStatus
from typing import Any
from urllib.parse import parse_qsl

import bottle

from squicrawl.model.errors import StoreError
from squicrawl.model.text import printable
from squicrawl.model.urls import host_of
from squicrawl.store.database import SqlDatabase
from squicrawl.web import new_pages, render, search_pages, site_pages, status_page
from squicrawl.web.audience import Audience, is_loopback, shows_sign_of_proxy
from squicrawl.web.errors import VisitorError
from squicrawl.web.limits import QueryLimits
from squicrawl.web.selection import ServedSelection
from squicrawl.web.theme import BrokenTemplate, Theme
from squicrawl.web.visit import PageUrls, Visit

logger = logging.getLogger(__name__)

# Each view takes a `Visit`, and any part of the path that stands in angle brackets.
_VIEWS: dict[str, Callable[..., Any]] = {
    "/": search_pages.as_page,
    "/search.json": search_pages.as_json,
    "/new": new_pages.as_page,
    "/new.atom": new_pages.as_atom,
    "/random": site_pages.random_site,
    "/sites": site_pages.listing,
    "/sites/": site_pages.listing,
    "/sites/<root>": site_pages.site,
    "/sites/<root>/pages": site_pages.pages,
    "/status": status_page.status,
}
_OUR_SOURCES = "style-src 'unsafe-inline'; img-src data:"
# A user's templates may load a logo, a font or a style sheet from anywhere. No template may run a script.
_USERS_SOURCES = "style-src 'unsafe-inline' *; img-src data: *; font-src data: *"
_RETRY_AFTER = 10  # seconds
_NOT_FOR_ROBOTS = ("/?q=", "/search.json", "/random", "/*?")  # the last covers the first, where wildcards are known
_EXPLANATIONS = {
    HTTPStatus.NOT_FOUND: "There is no page at this address.",
    HTTPStatus.METHOD_NOT_ALLOWED: "These pages can only be read.",
    HTTPStatus.INTERNAL_SERVER_ERROR: "Something went wrong. The server's log has the details.",
}


class App(bottle.Bottle):  # type: ignore[misc]
    """The WSGI application. It opens the database for each request, so one that was replaced is never shown again."""

    def __init__(
        self, open_database: Callable[[], SqlDatabase], audience: Audience, theme: Theme, selection: ServedSelection
    ) -> None:
        super().__init__()
        self._open_database = open_database
        self._audience = audience
        self._theme = theme
        self._selection = selection
        self._limits = QueryLimits()
        self.add_hook("before_request", self._refuse_other_hosts)
        self.add_hook("after_request", self._add_headers)
        self.install(self._with_error_pages)
        self.get("/robots.txt")(self._robots)
        self.get("/opensearch.xml")(self._opensearch)
        for path, view in _VIEWS.items():
            self.get(path)(self._with_visit(view))

    def _is_for_the_public(self) -> bool:
        """Pages with the user's own title or members are made to be published, wherever they are seen from."""
        is_meant_for_others = self._theme.title is not None or self._selection.crawl is not None
        return self._audience.is_public or is_meant_for_others or shows_sign_of_proxy(bottle.request.environ)

    def _refuse_other_hosts(self) -> None:
        # Another site could point a name of its own at this address, and then read the pages with a script.
        if not self._audience.is_public and not is_loopback(host_of(f"{_requested_origin()}/")):
            message = "These pages answer only to localhost. To publish, use --public-url."
            raise VisitorError(HTTPStatus.FORBIDDEN, message)

    def _add_headers(self) -> None:
        headers = bottle.response.headers
        sources = _USERS_SOURCES if self._theme.folder else _OUR_SOURCES
        headers["Content-Security-Policy"] = (
            f"default-src 'none'; {sources}; form-action 'self'; frame-ancestors 'none'"
        )
        headers["Referrer-Policy"] = "no-referrer"
        headers["X-Content-Type-Options"] = "nosniff"
        if bottle.request.query_string:
            headers["X-Robots-Tag"] = "noindex, nofollow"
        if self._audience.is_public and _wants_json():
            headers["Access-Control-Allow-Origin"] = "*"

    def _page_urls(self) -> PageUrls:
        return PageUrls(
            origin=self._audience.origin or _requested_origin(),
            folder=self._audience.folder,
            has_status=not self._is_for_the_public(),
            path=bottle.request.path,
            parameters=_requested_parameters(),
        )

    def _with_visit(self, view: Callable[..., Any]) -> Callable[..., Any]:
        def answer(**from_path: str) -> Any:
            with self._open_database() as database:
                visibility = self._selection.visibility(database, self._is_for_the_public())
                visit = Visit(database, visibility, self._limits, self._theme, self._page_urls())
                return view(visit, **from_path)

        return answer

    def _with_error_pages(self, handler: Callable[..., Any]) -> Callable[..., Any]:
        """A Bottle plugin. The cause goes to the log and to this machine's user, but never to the public."""

        def answer(**from_path: str) -> Any:
            try:
                return handler(**from_path)
            except StoreError as error:
                logger.error("%s", error)
                cause = "The database cannot be read just now." if self._is_for_the_public() else str(error)
                raise VisitorError(HTTPStatus.SERVICE_UNAVAILABLE, cause) from error
            except BrokenTemplate as error:
                logger.error("%s", error)
                is_remote = self._audience.is_public or shows_sign_of_proxy(bottle.request.environ)
                cause = "This page's template is broken. The server's log has the details." if is_remote else str(error)
                raise VisitorError(HTTPStatus.INTERNAL_SERVER_ERROR, cause) from error

        return answer

    def _robots(self) -> str:
        bottle.response.content_type = "text/plain; charset=utf-8"
        return "User-agent: *\n" + "".join(f"Disallow: {self._audience.folder}{path}\n" for path in _NOT_FOR_ROBOTS)

    def _opensearch(self) -> str:
        links = self._page_urls()
        description = self._theme.render("opensearch.xml", links=links, host=host_of(f"{links.origin}/"))
        bottle.response.content_type = "application/opensearchdescription+xml; charset=utf-8"
        return description

    def default_error_handler(self, error: Any) -> Any:
        status = HTTPStatus(error.status_code)
        explanation = _EXPLANATIONS.get(status, status.description)
        message = (error.body if isinstance(error, VisitorError) else None) or explanation
        self._add_headers()
        if status is HTTPStatus.SERVICE_UNAVAILABLE:
            bottle.response.set_header("Retry-After", _RETRY_AFTER)
        if _wants_json():
            bottle.response.content_type = "application/json"
            return bottle.json_dumps({"error": message})
        values = {"links": self._page_urls(), "heading": status.phrase, "message": message}
        try:
            return self._theme.render("error.html", **values)
        except BrokenTemplate as broken:  # the error page is built on the same templates as the page that failed
            logger.error("%s", broken)
            return render("error.html", site_title=self._theme.title, **values)


def _requested_origin() -> str:
    """It is taken from the `Host` header alone. Bottle would believe `X-Forwarded-Host`, which any script may set."""
    return f"http://{bottle.request.environ.get('HTTP_HOST', 'localhost')}"


def _requested_parameters() -> dict[str, str]:
    """Each as one line of printable text. WSGI hands the query's bytes over as Latin-1."""
    query = bottle.request.query_string.encode("latin-1").decode(errors="replace")
    return {name: printable(" ".join(value.split())) for name, value in parse_qsl(query)}


def _wants_json() -> bool:
    return bool(bottle.request.path.endswith("/search.json"))
