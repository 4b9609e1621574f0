"""Where a redirect leads. Each hop is a page of its own, so robots.txt, the address guard and the delay hold for it."""

import time
from typing import TYPE_CHECKING, Any, NamedTuple

from cachetools import LRUCache
from scrapy.http import Request, Response

from squicrawl.model.reasons import Reason
from squicrawl.model.records import Notes, UrlRecord
from squicrawl.model.urls import Target, id_within, target_of
from squicrawl.net.responses import header, redirect_of

if TYPE_CHECKING:
    from scrapy.http.cookies import CookieJar

MAX_CHAINS = 2000  # whose cookies are kept at one time: several for each request that can be under way
_MAX_RETURNS = 2  # to one URL in a chain: once with its cookie, and once more if a restart has lost that
_UNINHERITED_NOTES = ("tries", "twin", "first", "was_sound", "crashes", "retry")  # they are true of one URL only


class Hop(NamedTuple):
    """The next URL in a chain of redirects, and the notes that its record gets."""

    target: Target
    notes: Notes


class Redirects:
    """Follows the redirects of scheduled requests. Cookies last for one chain of them, and are never stored."""

    def __init__(self) -> None:
        self._jars: LRUCache[str, CookieJar] = LRUCache(MAX_CHAINS)  # by the first URL of the chain

    def follow(self, record: UrlRecord, response: Response) -> Hop | Reason:
        """The next hop, or why there is none."""
        location = redirect_of(response)
        target = target_of(location or "")
        if not location or not target:
            return Reason.BAD_REDIRECT
        record = record.noting(statuses=[*record.notes.get("statuses", ()), response.status])
        if header(response, b"Set-Cookie") and response.request is not None:
            self._jar_of(record).extract_cookies(response, response.request)
            record = record.noting(has_cookies=True)
        return hop_to(record, target, location)

    def _jar_of(self, record: UrlRecord) -> "CookieJar":
        from scrapy.http.cookies import CookieJar  # slow to import, and few crawls need it

        return self._jars.setdefault(first_url(record), CookieJar())

    def add_cookies(self, record: UrlRecord, request: Request) -> None:
        if (jar := self._jars.get(first_url(record))) is not None:
            jar.add_cookie_header(request)

    def end_chain(self, record: UrlRecord) -> None:
        self._jars.pop(first_url(record), None)


def hop_to(record: UrlRecord, target: Target, location: str) -> Hop | Reason:
    """The hop from a record to a target, or why it is not made.

    `location` is the target's URL as it was given, with any session id or tracking parameter. A hop to a URL that
    the chain has visited gets an id of its own, since the frontier would otherwise take it for done.
    """
    via = [*record.notes.get("via", ()), record.url]
    hop = record.noting(**dict.fromkeys(_UNINHERITED_NOTES), via=via)  # None removes a note
    only_adds_parameter = target.url == record.url and location != record.url
    if only_adds_parameter:  # the site insists on one that we strip, so it is sent this once
        target = target._replace(url=location, id=id_within(target.site, f"insisted {target.id}"))
    if returns := via.count(target.url):
        if "has_cookies" not in record.notes or returns > _MAX_RETURNS:
            return Reason.REDIRECT_LOOP
        # With the cookie it may answer differently, so it is fetched again whenever this chain is.
        hop = hop.noting(version=f"{time.time():020.6f}")
        target = target._replace(id=id_within(target.site, f"again {returns} {via[0]} {target.url}"))
    elif any(visited and visited.id == target.id for visited in map(target_of, via)):
        # Another spelling of a visited URL has the same id, and must be fetched all the same.
        target = target._replace(id=id_within(target.site, target.url))
    return Hop(target, hop.notes)


def redirect_meta(record: UrlRecord) -> dict[str, Any]:
    """The keys that Scrapy's RedirectMiddleware would have set."""
    via = record.notes["via"]
    statuses = record.notes.get("statuses", ())
    return {"redirect_urls": list(via), "redirect_times": len(via), "redirect_reasons": list(statuses)}


def first_url(record: UrlRecord) -> str:
    """The URL that began the redirects which led to the record, or else its own."""
    return record.notes.get("via", [record.url])[0]
