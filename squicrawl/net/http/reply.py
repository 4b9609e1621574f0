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
from squicrawl.net.http.bodies import SNIFF_SIZE, BodyLimits, DecodedBody
from squicrawl.net.http.content_type import content_type_of
from squicrawl.net.responses import GZIP_FILES

LARGE_BODY = 256 * 1024  # past this size a body is kept on disk until it is whole
_SNIFF_PACKED_SIZE = 4 * SNIFF_SIZE  # enough to unpack a kilobyte from
_STOP = 0  # what a callback returns for libcurl to end the transfer
_parse_address = lru_cache(4096)(ip_address)


@dataclass(slots=True, eq=False)
class Reply:
    """Gathers one answer. libcurl calls the `on_` methods, which stop the transfer once the body is not wanted."""

    request: Request
    limits: BodyLimits
    # Told of the headers, with None, and of each part of the body. It returns whether to go on.
    listener: Callable[["Reply", bytes | None], bool] | None = None
    address: str = ""  # that the request was sent to; empty until then
    protocol: str = ""
    answered_at: float = 0.0
    status: int = 0
    headers: dict[bytes, list[bytes]] = field(default_factory=dict)
    size: int = 0  # of the body so far, as it came
    flaw: Reason | None = None  # why the body is not whole
    is_stopped: bool = False  # by us
    disk_error: OSError | None = None
    _content_type: str = ""  # in lower case, as is the next
    _codings: str = ""
    _head_lines: list[bytes] = field(default_factory=list)
    _chunks: list[bytes] = field(default_factory=list)
    _file: IO[bytes] | None = None
    _limit: int = 0
    _is_sniffed: bool = False

    def on_header(self, line: bytes) -> int | None:
        if self.status or not self.address:
            return None  # a trailer, or a proxy's answer to CONNECT
        if line not in (b"\r\n", b"\n"):
            self._head_lines.append(line)
            return None
        lines = self._head_lines
        self._head_lines = []
        return self._read_head(lines) if lines else None

    def on_body(self, chunk: bytes) -> int | None:
        self.size += len(chunk)
        self._chunks.append(chunk)
        if self.listener and not self.listener(self, chunk):
            return self._stop(None)
        if not self._is_sniffed and self.size >= (_SNIFF_PACKED_SIZE if self._codings else SNIFF_SIZE):
            self._sniff()
        if self.size > self._limit:
            return self._stop(Reason.TOO_LARGE if self._limit else Reason.NOT_A_PAGE)
        return self._move_to_disk() if self.size > LARGE_BODY else None

    def unpack_if_small(self) -> bool:
        """Returns whether the body is small when unpacked. If so, `to_response` need not unpack it again."""
        if self.size > LARGE_BODY:
            return False
        packed = b"".join(self._chunks)
        if self._codings == "gzip" and int.from_bytes(packed[-4:], "little") > LARGE_BODY:  # gzip ends with its size
            return False
        body = self.limits.decode(packed, self._codings, LARGE_BODY)
        if not body.flaw:
            self._chunks = [body.gzip_file or body.content]
            self._forget_codings()
        return body.flaw is not Reason.TOO_LARGE

    def to_response(self) -> Response:
        """A body that is not whole has the reason as the response's flag."""
        body = self._take_body()
        response = self._response_class()(
            self.request.url,
            self.status,
            body=body.content,
            flags=[body.flaw] if body.flaw else None,
            request=self.request,
            ip_address=_parse_address(self.address),
            protocol=self.protocol,
        )
        dict.update(response.headers, self.headers)  # they are in the form that Headers would give them, slowly
        if body.gzip_file:
            GZIP_FILES[response] = body.gzip_file
        return response

    def close(self) -> None:
        self._chunks.clear()
        if self._file:
            self._file.close()

    def _read_head(self, lines: list[bytes]) -> int | None:
        protocol, rest = lines[0].split(None, 1)
        status = int(rest[:3])
        if status < 200:  # such as early hints: the real head follows
            return None
        self.status = status
        self.protocol = protocol.decode().upper()
        self.answered_at = time.monotonic()
        self._read_headers(lines[1:])
        self._limit = self.limits.by_headers(status, self._content_type)
        self._is_sniffed = status >= 300  # the kind of an error page does not matter
        if self.listener and not self.listener(self, None):
            return self._stop(None)
        if not self._limit and self.request.method != "HEAD":
            return self._stop(Reason.NOT_A_PAGE)
        return None

    def _read_headers(self, lines: list[bytes]) -> None:
        headers = self.headers
        for line in lines:
            name, _, value = line.partition(b":")
            headers.setdefault(name.strip().title(), []).append(value.strip())
        if types := headers.get(b"Content-Type"):
            if len(types) > 1 or b"," in types[0] or types[0].startswith(b"*"):
                types[:] = [content_type_of(types)]
            self._content_type = types[0].decode("latin-1").lower()
        if codings := headers.get(b"Content-Encoding"):
            self._codings = b",".join(codings).decode("latin-1").lower()

    def _response_class(self) -> type[Response]:
        content_type = self._content_type
        if "html" in content_type or not content_type:
            return HtmlResponse
        if "xml" in content_type:
            return XmlResponse
        if self.limits.takes_any and not content_type.startswith("text/") and "json" not in content_type:
            return Response
        return TextResponse

    def _sniff(self) -> None:
        """Set the limit by what the body turns out to be."""
        start = b"".join(self._chunks)
        if self._codings == "gzip" and not self._is_sniffed:  # all of it would be unpacked, however little is asked for
            start = start[:SNIFF_SIZE]
        self._is_sniffed = True
        self._limit = self.limits.by_start(start, self._content_type, self._codings)

    def _stop(self, flaw: Reason | None) -> int:
        self.is_stopped = True
        self.flaw = flaw
        return _STOP

    def _move_to_disk(self) -> int | None:
        try:
            self._file = self._file or TemporaryFile(buffering=0)  # noqa: SIM115
            unwritten = b"".join(self._chunks)
            while unwritten:
                unwritten = unwritten[self._file.write(unwritten) :]
        except OSError as error:
            self.disk_error = error
            return _STOP
        self._chunks.clear()
        return None

    def _take_body(self) -> DecodedBody:
        if self._file:
            self._file.seek(0)
            self._chunks.insert(0, self._file.read())
        if not self.size:
            return DecodedBody(b"", self.flaw)
        if self.status < 300 and (not self._is_sniffed or self._limit > self.limits.page):
            self._sniff()  # again, as some codings give nothing until much of the body has come
        packed = b"".join(self._chunks)
        self._chunks.clear()
        if not self._limit:
            return DecodedBody(b"", Reason.NOT_A_PAGE)
        body = self.limits.decode(packed, self._codings, self._limit)
        self._forget_codings()
        return body._replace(flaw=self.flaw) if self.flaw else body

    def _forget_codings(self) -> None:
        self._codings = ""
        self.headers.pop(b"Content-Encoding", None)
