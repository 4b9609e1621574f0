"""What is done differently for a server that a browser can read, and libcurl at first cannot."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial

import pycurl
from cachetools import TTLCache
from scrapy.http import Request, Response

from squicrawl.model.reasons import Reason
from squicrawl.model.tasks import Tasks
from squicrawl.net.failures import Failure, Postponed
from squicrawl.net.http.certificates import TrustStore
from squicrawl.net.http.client import CONNECT_TIMEOUT, Client
from squicrawl.net.http.errors import TransferError
from squicrawl.net.http.handle import CurlOptions
from squicrawl.net.redirects import follow_redirects
from squicrawl.net.responses import flaw_of
from squicrawl.net.routing.routes import Proxy, Route

_LIFETIME = 3600.0
_REMEMBERED_ORIGINS = 2000
_REMEMBERED_ISSUERS = 200
_ISSUER_META = {"download_maxsize": 64 * 1024, "download_timeout": CONNECT_TIMEOUT}
_ISSUER_REDIRECTS = 3
_OWN_CONNECTION: CurlOptions = {pycurl.FRESH_CONNECT: True, pycurl.FORBID_REUSE: True}
_HTTP_1_1: CurlOptions = {pycurl.HTTP_VERSION: pycurl.CURL_HTTP_VERSION_1_1}
# The body ends with the connection, whatever its headers say.
_HTTP_1_0: CurlOptions = {
    pycurl.HTTP_VERSION: pycurl.CURL_HTTP_VERSION_1_0,
    pycurl.IGNORE_CONTENT_LENGTH: True,
    **_OWN_CONNECTION,
}


class Workarounds:
    """`HttpFetcher` tells it of failures, and it gives libcurl options that spare later requests the same."""

    def __init__(
        self, client: Client, trust: TrustStore, download: Callable[[Request], Awaitable[Response]], tasks: Tasks
    ) -> None:
        self._client = client
        self._trust = trust
        self._download = download
        self._tasks = tasks
        # These three are by origin.
        self._protocols: TTLCache[str, CurlOptions] = TTLCache(_REMEMBERED_ORIGINS, _LIFETIME)
        self._chains: TTLCache[str, CurlOptions] = TTLCache(_REMEMBERED_ORIGINS, _LIFETIME)
        until_pool_drops_it = client.pool.keep_alive + 2  # libcurl counts whole seconds
        self._connections: TTLCache[str, CurlOptions] = TTLCache(_REMEMBERED_ORIGINS, until_pool_drops_it)
        self._issuers: TTLCache[str, asyncio.Task[bytes]] = TTLCache(_REMEMBERED_ISSUERS, _LIFETIME)  # by URL

    def options_for(self, route: Route) -> CurlOptions:
        origin = route.origin.url
        options: CurlOptions = {}
        for workaround in (self._protocols, self._chains, self._connections):
            if origin in workaround:
                options = {**options, **workaround.get(origin, {})}
        return options

    def avoid_kept_connections(self, route: Route) -> None:
        """After a timeout libcurl keeps an HTTP/2 connection, though it may be dead."""
        if route.origin.url.startswith("https:"):
            self._connections[route.origin.url] = _OWN_CONNECTION

    def change_protocol(self, route: Route, error: TransferError) -> bool:
        """For the next request to this origin. Returns whether that may mend the error."""
        origin = route.origin.url
        in_use = self._protocols.get(origin)
        if error.is_about_framing and in_use is not _HTTP_1_0:
            self._protocols[origin] = _HTTP_1_0
        elif error.is_about_http2:
            self._protocols[origin] = _HTTP_1_1
        elif in_use is _HTTP_1_1 and error.reason not in (Reason.TIMEOUT, Reason.BAD_CERTIFICATE):
            self._protocols.pop(origin, None)  # the server may speak nothing but HTTP/2
        else:
            return False
        return True

    async def complete_chain(self, route: Route) -> bool:
        """Returns whether the server's certificate can now be verified. Raises TransferError and Failure."""
        sent = await self._client.fetch_certificates(route)
        issuers = await self._trust.complete(sent, partial(self._fetch_issuer_once, route.proxy))
        if issuers:
            chain = {pycurl.CAINFO_BLOB: issuers, pycurl.SSL_OPTIONS: pycurl.SSLOPT_NO_PARTIALCHAIN}
            self._chains[route.origin.url] = chain
        return bool(issuers)

    async def _fetch_issuer_once(self, proxy: Proxy | None, url: str) -> bytes:
        fetching = self._issuers.get(url)
        if fetching is None:
            fetching = self._tasks.start(self._fetch_issuer(proxy, url))
            self._issuers[url] = fetching
        try:
            return await asyncio.shield(fetching)
        except (Failure, Postponed):
            self._issuers.pop(url, None)
            raise

    async def _fetch_issuer(self, proxy: Proxy | None, url: str) -> bytes:
        """Through the guard, like any link. Passing trouble here is not held against the certificate."""
        meta = {**_ISSUER_META, "proxy": proxy.url} if proxy else _ISSUER_META

        def next_request(request: Request, response: Response, url: str) -> Request | None:
            # Over https, the issuer's own chain might be incomplete, and so on for ever.
            return Request(url, meta=meta) if url.startswith("http://") else None

        try:
            response = await follow_redirects(Request(url, meta=meta), self._download, next_request, _ISSUER_REDIRECTS)
        except ValueError:  # the certificate holds no valid URL
            return b""
        except Failure as failure:
            if failure.may_pass:
                raise Failure(Reason.CANNOT_CONNECT) from None
            return b""
        if response.status >= 500 or flaw_of(response) in (Reason.TIMEOUT, Reason.INCOMPLETE):
            raise Failure(Reason.CANNOT_CONNECT)
        return response.body
