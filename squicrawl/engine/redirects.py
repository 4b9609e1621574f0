"""Where a redirect leads. Each hop is a page of its own, so robots.txt, the guard and the delay hold for it."""

import time
from collections import OrderedDict
from typing import TYPE_CHECKING, NamedTuple

from scrapy.http import Request, Response

from squicrawl.model.reasons import Reason
from squicrawl.model.records import Notes, UrlRecord
from squicrawl.model.urls import Target, id_within, target_of
from squicrawl.net.responses import header, redirect_of

if TYPE_CHECKING:
    from scrapy.http.cookies import CookieJar

MAX_CHAINS = 2000  # with cookies, at once
_MAX_RETURNS = 2  # to one URL in a chain: once with its cookie, and once more if a restart has lost that


class Hop(NamedTuple):
    target: Target
    notes: Notes


class Redirects:
    """Cookies last for one chain of redirects, and are never stored."""

    def __init__(self) -> None:
        self._jars: OrderedDict[str, CookieJar] = OrderedDict()  # by the first URL of the chain

    def follow(self, record: UrlRecord, response: Response) -> Hop | Reason:
        """The next hop, or why there is none."""
        location = redirect_of(response)
        target = target_of(location or "")
        if not location or not target:
            return Reason.BAD_REDIRECT
        via = [*record.notes.get("via", ()), record.url]
        has_cookies = self._keep_cookies(via[0], response) or "has_cookies" in record.notes
        notes = record.noting(
            tries=None, twin=None, first=None, was_sound=None, crashes=None, via=via, has_cookies=has_cookies or None
        )
        if target.url == record.url != location:  # it insists on a session id or a tracking parameter: it gets it, once
            target = target._replace(url=location, id=id_within(target.site, f"insisted {target.id}"))
        if target.url in via:
            if not has_cookies or via.count(target.url) > _MAX_RETURNS:
                return Reason.REDIRECT_LOOP
            # With the cookie it may answer differently, so it is fetched again whenever this chain is.
            notes = notes.noting(version=f"{time.time():020.6f}")
            target = target._replace(id=id_within(target.site, f"again {via.count(target.url)} {via[0]} {target.url}"))
        elif any(twin and twin.id == target.id for twin in map(target_of, via)):
            target = target._replace(id=id_within(target.site, target.url))  # a twin must be fetched all the same
        return Hop(target, notes.notes)

    def _keep_cookies(self, chain: str, response: Response) -> bool:
        if not header(response, b"Set-Cookie") or response.request is None:
            return False
        from scrapy.http.cookies import CookieJar

        self._jars.setdefault(chain, CookieJar()).extract_cookies(response, response.request)
        if len(self._jars) > MAX_CHAINS:
            self._jars.popitem(last=False)
        return True

    def add_cookies(self, record: UrlRecord, request: Request) -> None:
        if (jar := self._jars.get(record.notes["via"][0])) is not None:
            jar.add_cookie_header(request)

    def end_chain(self, record: UrlRecord) -> None:
        self._jars.pop(record.notes["via"][0], None)
