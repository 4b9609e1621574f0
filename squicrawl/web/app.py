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
from squicrawl.store import crawls, overview
from squicrawl.store.database import Database
from squicrawl.web import render, search_pages
from squicrawl.web.audience import Audience, is_loopback
from squicrawl.web.site_pages import SitePages
from squicrawl.web.visit import Links, Refusal, Visit

logger = logging.getLogger(__name__)

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'unsafe-inline'; img-src data:; form-action 'self'; frame-ancestors 'none'"
    ),
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
_RETRY_AFTER = 10  # seconds
_RESULT_PAGES = ("/?q=", "/search.json", "/*?")  # the last covers the first, for crawlers that know wildcards
_EXPLANATIONS = {
    HTTPStatus.NOT_FOUND: "There is no page at this address.",
    HTTPStatus.METHOD_NOT_ALLOWED: "These pages can only be read.",
    HTTPStatus.INTERNAL_SERVER_ERROR: "Something went wrong. The server's log has the details.",
}


class App(bottle.Bottle):  # type: ignore[misc]
    def __init__(self, open_database: Callable[[], Database], audience: Audience) -> None:
        super().__init__()
        self._open_database, self._audience = open_database, audience
        self.add_hook("before_request", self._admit)
        self.add_hook("after_request", self._add_headers)
        self.get("/robots.txt")(self._robots)
        self.get("/opensearch.xml")(self._opensearch)
        sites = SitePages()
        views: dict[str, Callable[..., Any]] = {
            "/": search_pages.as_page,
            "/search.json": search_pages.as_json,
            "/sites": sites.listing,
            "/sites/": sites.listing,
            "/sites/<root>": sites.site,
            "/sites/<root>/pages": sites.pages,
        }
        for path, view in (views if audience.is_public else views | {"/status": _status}).items():
            self.get(path)(self._visiting(view))

    def _admit(self) -> None:
        # Another site could point a name of its own at this address, and then read the pages with a script.
        if not self._audience.is_public and not is_loopback(host_of(f"{_origin_asked()}/")):
            raise Refusal(HTTPStatus.FORBIDDEN, "These pages answer only to localhost. To publish, use --public-url.")

    def _add_headers(self) -> None:
        bottle.response.headers.update(_HEADERS)
        if bottle.request.query_string:
            bottle.response.set_header("X-Robots-Tag", "noindex, nofollow")
        if self._audience.is_public and _wants_json():
            bottle.response.set_header("Access-Control-Allow-Origin", "*")

    def _visiting(self, view: Callable[..., Any]) -> Callable[..., Any]:
        def answer(**from_path: str) -> Any:
            typed = parse_qsl(bottle.request.query_string.encode("latin-1").decode(errors="replace"))
            parameters = {name: printable(" ".join(value.split())) for name, value in typed}
            try:
                # It is opened for each request, so that one which has been replaced is never shown again.
                with self._open_database() as database:
                    return view(Visit(database, self._audience, bottle.request.path, parameters), **from_path)
            except StoreError as error:
                logger.error("%s", error)
                cause = "The database cannot be read just now." if self._audience.is_public else str(error)
                raise Refusal(HTTPStatus.SERVICE_UNAVAILABLE, cause) from error

        return answer

    def _robots(self) -> str:
        bottle.response.content_type = "text/plain; charset=utf-8"
        return "User-agent: *\n" + "".join(f"Disallow: {self._audience.folder}{path}\n" for path in _RESULT_PAGES)

    def _opensearch(self) -> str:
        bottle.response.content_type = "application/opensearchdescription+xml; charset=utf-8"
        origin = self._audience.origin or _origin_asked()
        return render("opensearch.xml", home=origin + self._audience.folder, host=host_of(f"{origin}/"))

    def default_error_handler(self, error: Any) -> Any:
        status = HTTPStatus(error.status_code)
        message = error.body if isinstance(error, Refusal) else _EXPLANATIONS.get(status, status.description)
        self._add_headers()
        if status is HTTPStatus.SERVICE_UNAVAILABLE:
            bottle.response.set_header("Retry-After", _RETRY_AFTER)
        if _wants_json():
            bottle.response.content_type = "application/json"
            return bottle.json_dumps({"error": message})
        return render("error.html", links=Links(self._audience), heading=status.phrase, message=message)


def _origin_asked() -> str:
    """By `Host` alone. Bottle would believe `X-Forwarded-Host`, which any script may set."""
    return f"http://{bottle.request.environ.get('HTTP_HOST', 'localhost')}"


def _wants_json() -> bool:
    return bool(bottle.request.path.endswith("/search.json"))


def _status(visit: Visit) -> str:
    every, name = crawls.select(visit.database), visit.asked("crawl")
    crawl = next((crawl.id for crawl in every if crawl.name == name), None)
    if name and crawl is None:
        raise Refusal(HTTPStatus.NOT_FOUND, "There is no crawl of that name.")
    status = overview.status(visit.database, crawl)
    return visit.render("status.html", status=status, crawls=every, is_of_all=not name and len(every) > 1)
