"""One HTTP/1.1 connection, on the llhttp parser. It reads no more of a body than it is allowed."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import cast

import httptools

from squicrawl.net.failures import BAD_RESPONSE, INCOMPLETE, RESET, TIMEOUT, TOO_LARGE, UNUSABLE, Failure

MAX_HEADER_SIZE = 256 * 1024
_SNIFF_SIZE = 1024


@dataclass(slots=True)
class Reply:
    status: int = 0
    headers: dict[bytes, list[bytes]] = field(default_factory=dict)
    chunks: list[bytes] = field(default_factory=list)
    flaw: str | None = None  # why the body is not whole

    def header(self, name: bytes) -> str:
        values = self.headers.get(name)
        return values[-1].decode("latin-1").lower() if values else ""


# How much of a body is wanted. It is asked when the headers are in, with None, and again with the body's start.
Allowance = Callable[[Reply, bytes | None], int]


class StaleConnection(Exception):
    """The server had closed a kept connection before it saw our request."""


class Connection(asyncio.Protocol):
    def __init__(self) -> None:
        self.transport: asyncio.Transport
        self.is_open = False
        self.idle_since = 0.0
        self._future: asyncio.Future[Reply] | None = None
        self._exchanges = 0

    async def exchange(self, request: bytes, allowance: Allowance, timeout: float) -> Reply:
        if not self.is_open:
            raise StaleConnection
        loop = asyncio.get_running_loop()
        future: asyncio.Future[Reply] = loop.create_future()
        self._future = future
        self._allowance, self._reply = allowance, Reply()
        self._received = self._size = self._limit = 0
        self._is_sniffed = False
        self._wants_no_body = request.startswith((b"HEAD ", b"CONNECT "))
        self._exchanges += 1
        self._parser = parser = httptools.HttpResponseParser(self)
        # As lenient as a browser; the dangers of that are for proxies.
        parser.set_dangerous_leniencies(True, True, False, True, True, True, True, True, True, True)
        timer = loop.call_later(timeout, self._abandon, TIMEOUT)
        self.transport.write(request)
        try:
            return await future
        except BaseException:
            self.close()
            raise
        finally:
            timer.cancel()
            del self._parser, self._reply

    def close(self) -> None:
        self.is_open = False
        self._future = None
        self.transport.abort()

    def _finish(self, flaw: str | None = None, keep: bool = False) -> None:
        future, self._future = self._future, None
        if future and not future.done():
            self._reply.flaw = flaw
            future.set_result(self._reply)
        if not keep:
            self.close()

    def _abandon(self, reason: str) -> None:
        if not self._future or self._future.done():
            return
        if self._reply.status:
            self._finish(TIMEOUT if reason == TIMEOUT else INCOMPLETE)
        else:
            is_stale = reason == RESET and self._exchanges > 1 and not self._received
            self._future.set_exception(StaleConnection() if is_stale else Failure(reason))
            self.close()

    # Called by the transport

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport, self.is_open = cast(asyncio.Transport, transport), True

    def data_received(self, data: bytes) -> None:
        if not self._future:
            self.close()
            return
        self._received += len(data)
        try:
            self._parser.feed_data(data)
        except (httptools.HttpParserError, httptools.HttpParserUpgrade):
            if not self._future:
                self.close()
            self._abandon(BAD_RESPONSE)
        if self._future and not self._reply.status and self._received > MAX_HEADER_SIZE:
            self._abandon(BAD_RESPONSE)

    def connection_lost(self, error: Exception | None) -> None:
        self.is_open = False
        if not self._future:
            return
        is_framed = b"Content-Length" in self._reply.headers or b"Transfer-Encoding" in self._reply.headers
        if self._reply.status and not is_framed and error is None:
            self._finish()
        else:
            self._abandon(RESET)

    # Called by the parser

    def on_header(self, name: bytes, value: bytes) -> None:
        if self._future and not self._reply.status:
            self._reply.headers.setdefault(name.title(), []).append(value.strip())

    def on_headers_complete(self) -> None:
        if not self._future:
            return
        if (status := self._parser.get_status_code()) < 200:
            self._reply.headers.clear()
            return
        self._reply.status = status
        self._limit = self._allowance(self._reply, None)
        if self._wants_no_body:
            self._finish(keep=status == 200)
        elif not self._limit:
            self._finish(UNUSABLE)

    def on_body(self, chunk: bytes) -> None:
        if not self._future:
            return
        chunks = self._reply.chunks
        chunks.append(chunk)
        self._size += len(chunk)
        if not self._is_sniffed and self._size >= _SNIFF_SIZE:
            self._is_sniffed = True
            self._limit = self._allowance(self._reply, b"".join(chunks))
        if self._size > self._limit:
            chunks[:] = [b"".join(chunks)[: self._limit]]
            self._finish(TOO_LARGE if self._limit else UNUSABLE)

    def on_message_complete(self) -> None:
        if self._future and self._reply.status:
            self._finish(keep=self._parser.should_keep_alive())
