"""An answer as it arrives, and the Response that it becomes."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from ipaddress import ip_address
from tempfile import TemporaryFile
from typing import IO

from scrapy.http import HtmlResponse, Request, Response, TextResponse, XmlResponse

from squicrawl.model.reasons import Reason
from squicrawl.net.http.bodies import SNIFF_SIZE, Limits

LARGE_BODY = 256 * 1024  # past this size a body is kept on disk until it is whole
_SNIFF_PACKED_SIZE = 4 * SNIFF_SIZE  # enough to unpack a kilobyte from
_parse_address = lru_cache(4096)(ip_address)


@dataclass(slots=True, eq=False)
class Reply:
    """libcurl calls the `on_` methods, which stop the transfer by returning 0."""

    request: Request
    limits: Limits
    # Told of the headers, with None, and of each part of the body. It returns whether to go on.
    listener: Callable[["Reply", bytes | None], bool] | None = None
    address: str = ""  # that was connected to; empty until the request is sent
    protocol: str = ""
    answered_at: float = 0.0
    status: int = 0
    headers: dict[bytes, list[bytes]] = field(default_factory=dict)
    size: int = 0
    flaw: Reason | None = None  # why the body is not whole
    is_stopped: bool = False  # by us
    disk_error: OSError | None = None
    _lines: list[bytes] = field(default_factory=list)
    _chunks: list[bytes] = field(default_factory=list)
    _file: IO[bytes] | None = None
    _limit: int = 0
    _is_sniffed: bool = False

    def header(self, name: bytes) -> str:
        values = self.headers.get(name)
        return values[-1].decode("latin-1").lower() if values else ""

    def on_header(self, line: bytes) -> int | None:
        if self.status or not self.address:
            return None  # a trailer, or a proxy's answer to CONNECT
        if line not in (b"\r\n", b"\n"):
            self._lines.append(line)
            return None
        lines, self._lines = self._lines, []
        return self._read_head(lines) if lines else None

    def on_body(self, chunk: bytes) -> int | None:
        self.size += len(chunk)
        self._chunks.append(chunk)
        if self.listener and not self.listener(self, chunk):
            return self._stop(None)
        if not self._is_sniffed and self.size >= (_SNIFF_PACKED_SIZE if self._codings() else SNIFF_SIZE):
            self._sniff()
        if self.size > self._limit:
            return self._stop(Reason.TOO_LARGE if self._limit else Reason.NOT_A_PAGE)
        return self._spool() if self.size > LARGE_BODY else None

    def is_large(self) -> bool:
        """A small body may unpack to much."""
        if self.size > LARGE_BODY:
            return True
        packed = b"".join(self._chunks)
        if self._codings() == "gzip" and int.from_bytes(packed[-4:], "little") > LARGE_BODY:  # gzip ends with its size
            return True
        body, flaw = self.limits.decode(packed, self._codings(), LARGE_BODY)
        if not flaw:  # it need not be unpacked again
            self._chunks = [body]
            self.headers.pop(b"Content-Encoding", None)
        return flaw is Reason.TOO_LARGE

    def to_response(self) -> Response:
        """A body that is not whole has the reason as the response's flag."""
        body, flaw = self._take_body()
        content_type = self.header(b"Content-Type")
        made: type[Response] = TextResponse
        if "html" in content_type or not content_type:
            made = HtmlResponse
        elif "xml" in content_type:
            made = XmlResponse
        elif self.limits.takes_any and not content_type.startswith("text/") and "json" not in content_type:
            made = Response
        response = made(
            self.request.url,
            self.status,
            body=body,
            flags=[flaw] if flaw else None,
            request=self.request,
            ip_address=_parse_address(self.address),
            protocol=self.protocol,
        )
        dict.update(response.headers, self.headers)  # they are in the form that Headers would give them, slowly
        return response

    def close(self) -> None:
        self._chunks.clear()
        if self._file:
            self._file.close()

    def _read_head(self, lines: list[bytes]) -> int | None:
        protocol, rest = lines[0].split(None, 1)
        if (status := int(rest[:3])) < 200:
            return None
        self.protocol, self.status, headers = protocol.decode().upper(), status, self.headers
        for line in lines[1:]:
            name, _, value = line.partition(b":")
            headers.setdefault(name.strip().title(), []).append(value.strip())
        self.answered_at = time.monotonic()
        self._limit = self.limits.by_headers(status, self.header(b"Content-Type"))
        self._is_sniffed = status >= 300
        if self.listener and not self.listener(self, None):
            return self._stop(None)
        return None if self._limit or self.request.method == "HEAD" else self._stop(Reason.NOT_A_PAGE)

    def _codings(self) -> str:
        values = self.headers.get(b"Content-Encoding")
        return b",".join(values).decode("latin-1").lower() if values else ""

    def _sniff(self) -> None:
        start, codings = b"".join(self._chunks), self._codings()
        if codings == "gzip" and not self._is_sniffed:  # all of it would be unpacked, however little is asked for
            start = start[:SNIFF_SIZE]
        self._is_sniffed = True
        self._limit = self.limits.by_start(start, self.header(b"Content-Type"), codings)

    def _stop(self, flaw: Reason | None) -> int:
        self.is_stopped, self.flaw = True, flaw
        return 0

    def _spool(self) -> int | None:
        try:
            self._file = self._file or TemporaryFile(buffering=0)  # noqa: SIM115
            unwritten = b"".join(self._chunks)
            while unwritten:
                unwritten = unwritten[self._file.write(unwritten) :]
        except OSError as error:
            self.disk_error = error
            return 0
        self._chunks.clear()
        return None

    def _take_body(self) -> tuple[bytes, Reason | None]:
        if self._file:
            self._file.seek(0)
            self._chunks.insert(0, self._file.read())
        if not self.size:
            return b"", self.flaw
        if self.status < 300 and (not self._is_sniffed or self._limit > self.limits.page):
            self._sniff()  # again, as some codings give nothing until much of the body has come
        body, self._chunks = b"".join(self._chunks), []
        if not self._limit:
            return b"", Reason.NOT_A_PAGE
        body, flaw = self.limits.decode(body, self._codings(), self._limit)
        self.headers.pop(b"Content-Encoding", None)
        return body, self.flaw or flaw
