"""HTTP, by libcurl. It resolves no name and follows no redirect: it connects only to the addresses of a route."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import pycurl

from squicrawl.model.tasks import Tasks
from squicrawl.net.http.certificates import TrustStore
from squicrawl.net.http.errors import TransferError
from squicrawl.net.http.handle import CurlOptions, Handle
from squicrawl.net.http.reply import Reply
from squicrawl.net.routing.routes import Route, UrlOrigin

CONNECT_TIMEOUT = 10.0
_COMMON_OPTIONS: CurlOptions = {
    pycurl.PROTOCOLS: pycurl.PROTO_HTTP | pycurl.PROTO_HTTPS,
    pycurl.PATH_AS_IS: True,
    pycurl.NOSIGNAL: True,
    pycurl.CONNECTTIMEOUT_MS: int(CONNECT_TIMEOUT * 1000),
    pycurl.DNS_CACHE_TIMEOUT: -1,
    pycurl.PROXY: "",  # with the next, so that libcurl does not read the environment
    pycurl.NOPROXY: "",
    pycurl.HTTP_CONTENT_DECODING: False,  # it lacks zstd, and stops after one gzip member
    pycurl.TRANSFER_ENCODING: True,
    pycurl.BUFFERSIZE: 128 * 1024,
    pycurl.SSL_SESSIONID_CACHE: False,
    pycurl.SSL_EC_CURVES: "X25519:P-256:P-384:P-521",  # OpenSSL's default also makes a post-quantum key each time
}
_NOT_VERIFIED: CurlOptions = {pycurl.SSL_VERIFYPEER: 0, pycurl.SSL_VERIFYHOST: 0}
_ROUTE_WITH_NO_ADDRESS = Route(UrlOrigin("http://127.0.0.1", "127.0.0.1", 80), addresses=())


@dataclass(frozen=True, slots=True)
class PoolLimits:
    """How many connections are kept, and for how many idle seconds."""

    size: int
    keep_alive: float


class Client:
    """Runs transfers for `HttpFetcher` on the event loop, and keeps their connections and handles for later ones."""

    def __init__(self, trust: TrustStore, verifies: bool, pool: PoolLimits, tasks: Tasks) -> None:
        self.pool = pool
        self._trust = trust
        self._verifies = verifies
        self._tasks = tasks
        self._multi = pycurl.AsyncCurlMulti()
        self._multi.setopt(pycurl.M_MAXCONNECTS, max(pool.size, 1))
        self._idle_handles: list[Handle] = []
        self._sweeper: asyncio.Task[None] | None = None

    async def perform(
        self, route: Route, path: str, headers: list[bytes], timeout: float, options: CurlOptions, reply: Reply | None
    ) -> pycurl.Curl:
        """Raises TransferError. The handle that it returns can be read until the next await."""
        self._sweeper = self._sweeper or self._tasks.start(self._close_idle_connections())
        if route.proxy:
            options = {**options, pycurl.PROXY: route.proxy.url}
        handle = self._take_handle(options)
        handle.prepare(route, path, headers, timeout, reply)
        try:
            await self._multi.add_handle(handle.curl)
        except pycurl.error as error:
            self._release(handle)
            code, message = error.args
            was_sent = bool(reply and reply.address)
            raise TransferError(code, message, handle.curl, handle.socket_error, was_sent) from None
        self._release(handle)  # but not when cancelled, as libcurl then still has it
        return handle.curl

    async def try_to_connect(self, route: Route, timeout: float) -> bool:
        """Returns False only if the server cannot be reached. A lack of sockets here says nothing of that."""
        try:
            await self._connect(route, timeout)
        except TransferError as error:
            return error.is_exhaustion
        return True

    async def fetch_certificates(self, route: Route) -> list[bytes]:
        """What the server sends, unverified, as PEM."""
        curl = await self._connect(route, CONNECT_TIMEOUT)
        return [dict(fields)[b"Cert"] for fields in curl.getinfo_raw(pycurl.INFO_CERTINFO)]

    async def close(self) -> None:
        await self._multi.aclose()
        while self._idle_handles:
            self._idle_handles.pop().curl.close()

    def _take_handle(self, options: CurlOptions) -> Handle:
        if self._idle_handles:
            handle = self._idle_handles.pop()
            if handle.options == options:
                return handle
            handle.curl.close()
        return Handle(self._base_options, options)

    def _release(self, handle: Handle) -> None:
        handle.deliver_to(None)  # or it would keep the request alive, and all that its `meta` comes to hold
        self._idle_handles.append(handle)

    async def _close_idle_connections(self) -> None:
        """libcurl closes them only when a transfer starts, so start one that fails before it has a socket."""
        while True:
            await asyncio.sleep(max(self.pool.keep_alive / 2, 1))
            with suppress(TransferError):
                await self.perform(_ROUTE_WITH_NO_ADDRESS, "/", [], CONNECT_TIMEOUT, {}, None)

    async def _connect(self, route: Route, timeout: float) -> pycurl.Curl:
        """Nothing is sent, and so nothing needs verifying."""
        options = {pycurl.CONNECT_ONLY: True, pycurl.OPT_CERTINFO: True, **_NOT_VERIFIED}
        return await self.perform(route, "/", [], timeout, options, None)

    @cached_property
    def _base_options(self) -> CurlOptions:
        file, folder = self._trust.locations
        if file:
            folder = None  # libcurl loads a file of roots only once, unless it is given a folder too
        return {
            **_COMMON_OPTIONS,
            **({} if self._verifies else _NOT_VERIFIED),
            pycurl.CAINFO: file,
            pycurl.CAPATH: folder,
            pycurl.PROXY_CAINFO: file,
            pycurl.PROXY_CAPATH: folder,
            pycurl.MAXAGE_CONN: max(round(self.pool.keep_alive), 1),
            pycurl.FORBID_REUSE: not self.pool.size,
        }
