"""Tell the requests whose responses are meant for the user alone, and so must not become a page's shared record."""

import re
from collections.abc import Iterable

from scrapy.http import Request
from scrapy.settings import BaseSettings

from squicrawl.model.urls import site_of

LOGIN_META = frozenset({"http_user", "http_pass"})
CREDENTIAL_WORDS = ("auth", "token", "secret", "password", "session", "key")  # in the name of a header
_CREDENTIAL_HEADER = re.compile(f"(?i)(?!proxy-).*(?:{'|'.join(CREDENTIAL_WORDS)})".encode())


class Logins:
    """Knows the sites that this run has logged in to. `Transfers` asks it about each request as it leaves."""

    def __init__(self, settings: BaseSettings) -> None:
        default_headers = [str(name).title().encode() for name in settings.getdict("DEFAULT_REQUEST_HEADERS")]
        self._is_always_logged_in = b"Cookie" in default_headers or _has_credentials(default_headers)
        self._sites: set[int] = set()

    def note(self, request: Request, has_cookie_jar: bool = False) -> bool:
        """Remember a login, and return whether the request is private.

        The cookies that a site has set by itself are private only once there has been a login there.
        """
        has_cookie = bool(request.headers) and b"Cookie" in request.headers
        has_own_cookie = bool(request.cookies) or (has_cookie and not has_cookie_jar)
        if request.body or has_own_cookie or _has_credentials(request.headers.keys()):
            self._sites.add(site_of(request.url))
            return True
        if has_cookie and site_of(request.url) in self._sites:
            return True
        return self._is_always_logged_in or request.method != "GET"


def _has_credentials(header_names: Iterable[bytes]) -> bool:
    return any(map(_CREDENTIAL_HEADER.match, header_names))
