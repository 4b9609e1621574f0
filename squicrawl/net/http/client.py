"""HTTP, by libcurl. It resolves no name and follows no redirect: it connects only to the addresses of a route."""

import asyncio
import errno
import math
import re
import socket
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pycurl

from squicrawl.model.reasons import Reason
from squicrawl.net.http.certificates import TrustStore
from squicrawl.net.http.reply import Reply
from squicrawl.net.routing.routes import Origin, Route, is_address
from squicrawl.net.tasks import Tasks

Options = Mapping[int, Any]

CONNECT_TIMEOUT = 10.0
_LONGEST_TIMEOUT = 7 * 86_400
_COMMON_OPTIONS: Options = {
    pycurl.PROTOCOLS: pycurl.PROTO_HTTP | pycurl.PROTO_HTTPS,
    pycurl.PATH_AS_IS: True,
    pycurl.NOSIGNAL: True,
    pycurl.DNS_CACHE_TIMEOUT: -1,
    pycurl.PROXY: "",  # with the next, so that libcurl does not read the environment
    pycurl.NOPROXY: "",
    pycurl.HTTP_CONTENT_DECODING: False,  # it lacks zstd, and stops after one gzip member
    pycurl.TRANSFER_ENCODING: True,
    pycurl.BUFFERSIZE: 128 * 1024,
    pycurl.SSL_SESSIONID_CACHE: False,
    pycurl.SSL_EC_CURVES: "X25519:P-256:P-384:P-521",  # OpenSSL's default also makes a post-quantum key each time
}
_NOT_VERIFIED: Options = {pycurl.SSL_VERIFYPEER: 0, pycurl.SSL_VERIFYHOST: 0}
_NOWHERE = Route(Origin("http://127.0.0.1", "127.0.0.1", 80), addresses=())
_E_HTTP2_STREAM, _E_PROXY = 92, 97  # pycurl has no names for these
_LOST = (pycurl.E_GOT_NOTHING, pycurl.E_SEND_ERROR, pycurl.E_RECV_ERROR, pycurl.E_PARTIAL_FILE)
_HTTP2_ERRORS = (pycurl.E_HTTP2, _E_HTTP2_STREAM)
_NO_ROUTE = (errno.ENETUNREACH, errno.ENETDOWN, errno.EADDRNOTAVAIL, errno.EAFNOSUPPORT)
EXHAUSTED = (errno.EMFILE, errno.ENFILE, errno.ENOBUFS, errno.ENOMEM)
_UNKNOWN_ISSUER = (2, 20, 21)  # of OpenSSL's X509_V_ERR codes
_ABRUPT_CLOSE = re.compile(r"(?i)unexpected (?:TLS )?eof|SSL_ERROR_SYSCALL")
_SOCKS_REFUSALS = ("User was rejected", "No authentication method was acceptable", "invalid version in initial")


class TransferError(Exception):
    """What libcurl knows of a transfer that failed."""

    def __init__(self, code: int, message: str, curl: pycurl.Curl, socket_error: int, was_sent: bool) -> None:
        super().__init__(message)
        self.code, self.message, self.was_sent = code, message, was_sent
        self.os_error: int = socket_error or curl.getinfo(pycurl.OS_ERRNO)
        self.tunnel_status: int = curl.getinfo(pycurl.HTTP_CONNECTCODE)
        self.lacks_issuer = curl.getinfo(pycurl.SSL_VERIFYRESULT) in _UNKNOWN_ISSUER

    @property
    def reason(self) -> Reason:
        if self.was_sent:
            if self.code == pycurl.E_OPERATION_TIMEDOUT:
                return Reason.TIMEOUT
            return Reason.RESET if self.code in _LOST + _HTTP2_ERRORS else Reason.BAD_RESPONSE
        if self.code == pycurl.E_PEER_FAILED_VERIFICATION:
            return Reason.BAD_CERTIFICATE
        if self.code == pycurl.E_SSL_CONNECT_ERROR and not self.os_error and not self.is_abrupt_close:
            return Reason.TLS_FAILED
        if self.code in (pycurl.E_URL_MALFORMAT, pycurl.E_INTERFACE_FAILED):
            return Reason.DOWNLOAD_ERROR
        if self.os_error in _NO_ROUTE:
            return Reason.NO_ROUTE
        return Reason.REFUSED if self.os_error == errno.ECONNREFUSED else Reason.CANNOT_CONNECT

    @property
    def is_abrupt_close(self) -> bool:
        """The server closed a TLS connection without saying so first."""
        return not self.os_error and bool(_ABRUPT_CLOSE.search(self.message))

    @property
    def is_exhaustion(self) -> bool:
        return self.os_error in EXHAUSTED

    @property
    def is_bad_trust_store(self) -> bool:
        return bool(self.code == pycurl.E_SSL_CACERT_BADFILE)

    @property
    def is_refusal_by_proxy(self) -> bool:
        return self.tunnel_status == 407 or (self.code == _E_PROXY and any(map(self.message.count, _SOCKS_REFUSALS)))

    @property
    def is_about_framing(self) -> bool:
        """An HTTP/1.0 request, whose answer ends with the connection, would not meet this."""
        return self.code == pycurl.E_BAD_CONTENT_ENCODING or "Content-Length" in self.message

    @property
    def is_about_http2(self) -> bool:
        return self.code in _HTTP2_ERRORS


@dataclass(frozen=True, slots=True)
class Pool:
    """How many connections are kept, and for how many idle seconds."""

    size: int
    keep_alive: float


class Client:
    def __init__(self, trust: TrustStore, verifies: bool, pool: Pool, tasks: Tasks) -> None:
        self._trust, self._verifies, self._pool = trust, verifies, pool
        self._multi = pycurl.AsyncCurlMulti()
        self._multi.setopt(pycurl.M_MAXCONNECTS, max(pool.size, 1))
        self._spare: list[_Handle] = []
        self._tasks = tasks
        self._sweeper: asyncio.Task[None] | None = None

    async def perform(
        self, route: Route, path: str, headers: list[bytes], timeout: float, options: Options, reply: Reply | None
    ) -> pycurl.Curl:
        """Raises TransferError. The handle that it returns can be read until the next await."""
        self._sweeper = self._sweeper or self._tasks.start(self._close_idle_connections())
        if route.proxy:
            options = {**options, pycurl.PROXY: route.proxy.url}
        handle = self._spare.pop() if self._spare else None
        if handle is None or handle.options != options:
            if handle:
                handle.curl.close()
            handle = _Handle(self._base_options, options)
        curl = handle.prepare(route, path, headers, timeout, reply)
        try:
            await self._multi.add_handle(curl)
        except pycurl.error as error:
            self._put_by(handle)
            code, message = error.args
            raise TransferError(code, message, curl, handle.socket_error, bool(reply and reply.address)) from None
        self._put_by(handle)
        return curl

    async def connects(self, route: Route, timeout: float) -> bool:
        try:
            await self._connect(route, timeout)
        except TransferError as error:
            return error.is_exhaustion
        return True

    async def certificates_of(self, route: Route) -> list[bytes]:
        """What the server sends, unverified, as PEM."""
        return await self._connect(route, CONNECT_TIMEOUT)

    async def close(self) -> None:
        await self._multi.aclose()
        while self._spare:
            self._spare.pop().curl.close()

    def _put_by(self, handle: "_Handle") -> None:
        handle.deliver_to(None)  # or it would keep the request alive, and all that its `meta` comes to hold
        self._spare.append(handle)

    async def _close_idle_connections(self) -> None:
        """libcurl looks for them only when a transfer starts. This one ends before it has a socket."""
        while True:
            await asyncio.sleep(max(self._pool.keep_alive / 2, 1))
            with suppress(TransferError):
                await self.perform(_NOWHERE, "/", [], CONNECT_TIMEOUT, {}, None)

    async def _connect(self, route: Route, timeout: float) -> list[bytes]:
        """Nothing is sent, and so nothing needs verifying."""
        options = {pycurl.CONNECT_ONLY: True, pycurl.OPT_CERTINFO: True, **_NOT_VERIFIED}
        curl = await self.perform(route, "/", [], timeout, options, None)
        return [dict(fields)[b"Cert"] for fields in curl.getinfo_raw(pycurl.INFO_CERTINFO)]

    @cached_property
    def _base_options(self) -> Options:
        # libcurl loads a file of roots only once, unless it is given a folder too.
        file, folder = self._trust.locations
        return {
            **_COMMON_OPTIONS,
            **({} if self._verifies else _NOT_VERIFIED),
            pycurl.CAINFO: file,
            pycurl.CAPATH: None if file else folder,
            pycurl.PROXY_CAINFO: file,
            pycurl.PROXY_CAPATH: None if file else folder,
            pycurl.MAXAGE_CONN: max(round(self._pool.keep_alive), 1),
            pycurl.FORBID_REUSE: not self._pool.size,
        }


class _Handle:
    """A libcurl handle, which is used again for requests with the same options."""

    def __init__(self, base_options: Options, options: Options) -> None:
        self.options = options
        self._reply: Reply | None = None
        self.socket_error = 0
        self._allowed: tuple[str, ...] = ()
        self._pinned: list[str] = []
        self.curl = pycurl.Curl()
        # A name cache of its own, so that it holds the addresses of this request and no others.
        names = pycurl.CurlShare()
        names.setopt(pycurl.SH_SHARE, pycurl.LOCK_DATA_DNS)
        callbacks = {pycurl.OPENSOCKETFUNCTION: self._open_socket, pycurl.PREREQFUNCTION: self._before_sending}
        for option, value in {pycurl.SHARE: names, **callbacks, **base_options, **options}.items():
            self.curl.setopt(option, value)

    def prepare(
        self, route: Route, path: str, headers: list[bytes], timeout: float, reply: Reply | None
    ) -> pycurl.Curl:
        self.deliver_to(reply)
        self.socket_error = 0
        self._allowed = route.proxy_addresses or route.addresses
        setopt = self.curl.setopt
        setopt(pycurl.URL, (route.origin.url + path).encode())
        setopt(pycurl.RESOLVE, self._pin(route))
        setopt(pycurl.HTTPHEADER, headers)
        setopt(pycurl.TIMEOUT_MS, math.ceil(min(timeout, _LONGEST_TIMEOUT) * 1000))
        setopt(pycurl.CONNECTTIMEOUT_MS, int(CONNECT_TIMEOUT * 1000))
        return self.curl

    def deliver_to(self, reply: Reply | None) -> None:
        self._reply = reply
        self.curl.setopt(pycurl.HEADERFUNCTION, reply.on_header if reply else _discard)
        self.curl.setopt(pycurl.WRITEFUNCTION, reply.on_body if reply else _discard)

    def _pin(self, route: Route) -> list[str]:
        """The entries that replace those in the name cache. Each has a sign, since a host may begin with one."""
        entries, self._pinned = self._pinned, []
        for hop, addresses in ((route.origin, route.addresses), (route.proxy, route.proxy_addresses)):
            if hop:
                self._pinned.append(f"-{hop.host}:{hop.port}")  # libcurl caches an address as a name too
            if hop and addresses and not is_address(hop.host):
                entries.append(f"+{hop.host}:{hop.port}:{','.join(addresses)}")
        return entries

    def _open_socket(self, purpose: int, peer: Any) -> Any:
        """Whatever libcurl makes of a name, it gets a socket only for an address that was judged."""
        if not any(_is_same_address(peer.addr[0], address) for address in self._allowed):
            return pycurl.SOCKET_BAD
        try:
            return _Socket(peer.family, peer.socktype, peer.protocol)
        except OSError as error:
            self.socket_error = error.errno or 0
            return pycurl.SOCKET_BAD

    def _before_sending(self, address: str, *_: object) -> Any:
        if self._reply:
            self._reply.address = address
        return pycurl.PREREQFUNC_OK


class _Socket(socket.socket):
    """pycurl duplicates the descriptor, and drops this object without closing it."""

    __del__ = socket.socket.close


def _is_same_address(one: str, other: str) -> bool:
    """An IPv6 address has many spellings."""
    if ":" in one and ":" in other:
        return socket.inet_pton(socket.AF_INET6, one) == socket.inet_pton(socket.AF_INET6, other)
    return one == other


def _discard(data: bytes) -> None:
    pass
