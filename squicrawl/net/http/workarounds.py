"""What is done differently for a server that a browser can read, and libcurl at first cannot."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial

import pycurl
from scrapy.http import Request, Response

from squicrawl.model.reasons import Reason
from squicrawl.net.cache import Cache
from squicrawl.net.failures import Failure, Postponed
from squicrawl.net.http.certificates import TrustStore
from squicrawl.net.http.client import CONNECT_TIMEOUT, Client, Options, TransferError
from squicrawl.net.responses import redirect_of
from squicrawl.net.routing.routes import Proxy, Route
from squicrawl.net.tasks import Tasks

_LIFETIME = 3600.0
_REMEMBERED_ORIGINS = 2000
_REMEMBERED_ISSUERS = 200
_ISSUER_META = {"download_maxsize": 64 * 1024, "download_timeout": CONNECT_TIMEOUT}
_ISSUER_REDIRECTS = 3
_HTTP_1_1: Options = {pycurl.HTTP_VERSION: pycurl.CURL_HTTP_VERSION_1_1}
# The body ends with the connection, whatever its headers say.
_HTTP_1_0: Options = {
    pycurl.HTTP_VERSION: pycurl.CURL_HTTP_VERSION_1_0,
    pycurl.IGNORE_CONTENT_LENGTH: True,
    pycurl.FRESH_CONNECT: True,
    pycurl.FORBID_REUSE: True,
}


class Workarounds:
    def __init__(
        self, client: Client, trust: TrustStore, download: Callable[[Request], Awaitable[Response]], tasks: Tasks
    ) -> None:
        self._client, self._trust, self._download, self._tasks = client, trust, download, tasks
        self._protocols = Cache[Options](_REMEMBERED_ORIGINS, _LIFETIME)
        self._chains = Cache[Options](_REMEMBERED_ORIGINS, _LIFETIME)
        self._issuers = Cache[asyncio.Task[bytes] | None](_REMEMBERED_ISSUERS, _LIFETIME)  # by URL

    def options_for(self, route: Route) -> Options:
        return {**(self._protocols.get(route.origin.url) or {}), **(self._chains.get(route.origin.url) or {})}

    def change_protocol(self, route: Route, error: TransferError) -> bool:
        """For the next request to this origin. Returns whether that may mend the error."""
        origin = route.origin.url
        in_use = self._protocols.get(origin)
        if error.is_about_framing and in_use is not _HTTP_1_0:
            self._protocols.put(origin, _HTTP_1_0)
        elif error.is_about_http2:
            self._protocols.put(origin, _HTTP_1_1)
        elif in_use is _HTTP_1_1 and error.reason not in (Reason.TIMEOUT, Reason.BAD_CERTIFICATE):
            self._protocols.put(origin, {})  # the server may speak nothing but HTTP/2
        else:
            return False
        return True

    async def complete_chain(self, route: Route) -> bool:
        """Returns whether the server's certificate can now be verified. Raises TransferError and Failure."""
        sent = await self._client.certificates_of(route)
        if issuers := await self._trust.complete(sent, partial(self._issuer_at, route.proxy)):
            chain = {pycurl.CAINFO_BLOB: issuers, pycurl.SSL_OPTIONS: pycurl.SSLOPT_NO_PARTIALCHAIN}
            self._chains.put(route.origin.url, chain)
        return bool(issuers)

    async def _issuer_at(self, proxy: Proxy | None, url: str) -> bytes:
        if not (fetching := self._issuers.get(url)):
            self._issuers.put(url, fetching := self._tasks.start(self._fetch_issuer(proxy, url)))
        try:
            return await asyncio.shield(fetching)
        except (Failure, Postponed):
            self._issuers.put(url, None)
            raise

    async def _fetch_issuer(self, proxy: Proxy | None, url: str) -> bytes:
        """Through the guard, like any link. Passing trouble here is not held against the certificate."""
        meta = {**_ISSUER_META, "proxy": proxy.url} if proxy else _ISSUER_META
        for _ in range(_ISSUER_REDIRECTS + 1):
            try:
                response = await self._download(Request(url, meta=meta))
            except ValueError:
                break
            except Failure as failure:
                if failure.may_pass:
                    raise Failure(Reason.CANNOT_CONNECT) from None
                break
            if response.status >= 500 or Reason.TIMEOUT in response.flags or Reason.INCOMPLETE in response.flags:
                raise Failure(Reason.CANNOT_CONNECT)
            # Over https, the issuer's own chain might be incomplete, and so on for ever.
            if not (url := redirect_of(response) or "").startswith("http://"):
                return response.body
        return b""
