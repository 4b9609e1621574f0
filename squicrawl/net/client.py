"""An HTTP client made for crawling.

A crawler needs what general clients hide: to choose the address that is connected to, to say when the request
leaves, and to stop reading at the headers.
"""

import asyncio
import re
import ssl
import time
from collections import OrderedDict
from collections.abc import Mapping
from functools import cached_property
from typing import Any, Protocol

from scrapy.http import Request, Response

from squicrawl.model.urls import host_of, origin_of
from squicrawl.net.bodies import Limits
from squicrawl.net.connection import Connection, StaleConnection
from squicrawl.net.failures import CANNOT_CONNECT, DNS_FAILED, NO_SUCH_HOST, RESET, Failure, failure_to_connect
from squicrawl.net.guard import Guard
from squicrawl.net.resolver import Resolver

CONNECT_TIMEOUT = 10.0
_LINE_BREAKS = re.compile(rb"[\r\n\0]")


class Turn(Protocol):
    async def before_connect(self, address: str) -> None: ...
    async def before_send(self, address: str) -> None: ...


class Client:
    def __init__(
        self,
        resolver: Resolver,
        guard: Guard,
        headers: Mapping[str, str],
        concurrency: int,
        max_idle: int,
        keep_alive: float,
        verifies: bool,
    ) -> None:
        self._resolver, self._guard = resolver, guard
        self._headers = {name.title().encode(): value.encode() for name, value in headers.items() if value is not None}
        self._default_lines = _lines(self._headers)
        self._slots = asyncio.Semaphore(concurrency)
        self._max_idle, self._keep_alive, self._verifies = max_idle, keep_alive, verifies
        self._idle: dict[str, list[Connection]] = {}
        self._idle_order: OrderedDict[Connection, str] = OrderedDict()
        self.answering: OrderedDict[tuple[str, int], float] = OrderedDict()  # the last few servers, and when

    async def fetch(self, request: Request, limits: Limits, timeout: float, turn: Turn) -> Response:
        origin, proxy = origin_of(request.url), request.meta.get("proxy")
        host, port = _endpoint(origin)
        addresses = await self._addresses(host, is_proxied=bool(proxy))
        server = addresses[0]
        if proxy:
            proxy_host, port = _endpoint(proxy.rstrip("/"))
            addresses = await self._resolver.addresses(proxy_host)
        key = f"{origin} {proxy}" if proxy else origin
        await turn.before_connect(server)
        async with self._slots:
            for is_last_try in (False, True):
                connection = None if is_last_try else self._take_idle(key)
                connection = connection or await self._connect(request, addresses, port, timeout)
                try:
                    await turn.before_send(server)
                    reply = await connection.exchange(self._encode(request, origin), limits.allowance, timeout)
                except StaleConnection:
                    continue
                finally:
                    self._keep(key, connection)
                self._note_answer(addresses[0], port)
                return limits.response(request, reply)
        raise Failure(RESET)

    async def _addresses(self, host: str, is_proxied: bool) -> list[str]:
        try:
            return self._guard.allowed(host, await self._resolver.addresses(host))
        except Failure as failure:
            if is_proxied and failure.reason in (NO_SUCH_HOST, DNS_FAILED):
                return [host]  # behind a proxy, names are often the proxy's to resolve
            raise

    async def _connect(self, request: Request, addresses: list[str], port: int, timeout: float) -> Connection:
        timeout = min(timeout, CONNECT_TIMEOUT)
        for address in addresses[:-1][:1]:
            try:
                return await self._open(request, address, port, timeout / 2)
            except Failure as failure:
                if not failure.may_pass:
                    raise
        return await self._open(request, addresses[-1], port, timeout)

    async def _open(self, request: Request, address: str, port: int, timeout: float) -> Connection:
        loop, proxy = asyncio.get_running_loop(), request.meta.get("proxy")
        first_hop = proxy or request.url
        secure = self._tls(first_hop + "/") if first_hop.startswith("https:") else {}
        try:
            async with asyncio.timeout(timeout):
                _, connection = await loop.create_connection(Connection, address, port, **secure)
                if proxy and request.url.startswith("https:"):
                    await self._tunnel(connection, request, timeout)
        except OSError as error:
            raise failure_to_connect(error) from None
        return connection

    async def _tunnel(self, connection: Connection, request: Request, timeout: float) -> None:
        authority = "{}:{}".format(*_endpoint(origin_of(request.url))).encode()
        headers = {b"Host": authority, b"Proxy-Authorization": request.headers.get("Proxy-Authorization")}
        try:
            greeting = b"CONNECT %b HTTP/1.1\r\n%b\r\n" % (authority, _lines(headers))
            if (await connection.exchange(greeting, lambda *_: 0, timeout)).status != 200:
                raise Failure(CANNOT_CONNECT)
            tls = self._tls(request.url)
            start_tls = asyncio.get_running_loop().start_tls
            secured = await start_tls(
                connection.transport, connection, tls["ssl"], server_hostname=tls["server_hostname"]
            )
            connection.transport = secured or connection.transport
        except BaseException:
            connection.close()
            raise

    def _tls(self, url: str) -> dict[str, Any]:
        return {"ssl": self._tls_context, "server_hostname": host_of(url).strip("[]").removesuffix(".")}

    @cached_property
    def _tls_context(self) -> ssl.SSLContext:
        context = ssl.create_default_context()
        if not self._verifies:
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        return context

    def _encode(self, request: Request, origin: str) -> bytes:
        is_relayed = request.meta.get("proxy") and origin.startswith("http:")
        path = request.url if is_relayed else request.url[len(origin) :]
        start = f"{request.method} {path} HTTP/1.1\r\nHost: {origin.partition('//')[2]}\r\n".encode()
        if not request.headers and request.method == "GET":
            return start + self._default_lines + b"\r\n"
        headers: dict[bytes, bytes | None] = {**self._headers}
        headers |= {name.title(): b", ".join(values) or None for name, values in request.headers.items()}
        headers[b"Content-Length"] = None if request.method in ("GET", "HEAD") else b"%d" % len(request.body)
        headers[b"Host"] = None
        if not is_relayed:
            headers[b"Proxy-Authorization"] = None
        return start + _lines(headers) + b"\r\n" + (request.body if headers[b"Content-Length"] else b"")

    def _note_answer(self, address: str, port: int) -> None:
        self.answering[address, port] = time.monotonic()
        self.answering.move_to_end((address, port))
        if len(self.answering) > 3:
            self.answering.popitem(last=False)

    def _take_idle(self, key: str) -> Connection | None:
        while kept := self._idle.get(key):
            if (connection := self._forget(kept[-1])).is_open:
                return connection
        return None

    def _keep(self, key: str, connection: Connection) -> None:
        if connection.is_open:
            connection.idle_since = time.monotonic()
            self._idle.setdefault(key, []).append(connection)
            self._idle_order[connection] = key
            if len(self._idle_order) > self._max_idle:
                self._forget(next(iter(self._idle_order))).close()

    def _forget(self, connection: Connection) -> Connection:
        key = self._idle_order.pop(connection)
        self._idle[key].remove(connection)
        if not self._idle[key]:
            del self._idle[key]
        return connection

    def close_idle(self, only_old: bool = False) -> None:
        cutoff = time.monotonic() - self._keep_alive * only_old
        while self._idle_order and (oldest := next(iter(self._idle_order))).idle_since <= cutoff:
            self._forget(oldest).close()


def _endpoint(origin: str) -> tuple[str, int]:
    host = host_of(origin + "/")
    port = origin.partition("//")[2][len(host) + 1 :]
    return host, int(port) if port else 443 if origin.startswith("https") else 80


def _lines(headers: Mapping[bytes, bytes | None]) -> bytes:
    lines = (name + b": " + value for name, value in headers.items() if value is not None)
    return b"".join(_LINE_BREAKS.sub(b" ", line) + b"\r\n" for line in lines)
