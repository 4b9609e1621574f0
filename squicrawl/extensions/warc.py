"""`SQUICRAWL_WARC`: each response, with its request, in WARC files."""

import fcntl
import os
import secrets
import time
from collections.abc import Iterator
from contextlib import suppress
from http import HTTPStatus
from http.client import responses
from io import BytesIO
from pathlib import Path
from typing import Any, Self

from scrapy import Request, Spider, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import Headers, Response

from squicrawl import __version__
from squicrawl.engine.logins import CREDENTIAL_WORDS
from squicrawl.engine.run import run_of
from squicrawl.extensions.output.file import OutputFile
from squicrawl.model.errors import Problem
from squicrawl.model.paths import typed_path
from squicrawl.model.reasons import Reason
from squicrawl.model.urls import path_of, resolve
from squicrawl.net.responses import GZIP_FILES, flaw_of

FILE_SIZE = 1_000_000_000  # as the standard advises
_MARKER_SUFFIX = ".open"
_SECRET_WORDS = (*CREDENTIAL_WORDS, "cookie")
_FRAMING = ("content-length", "transfer-encoding")
_TRUNCATIONS = {Reason.TOO_LARGE: "length", Reason.INCOMPLETE: "disconnect", Reason.TIMEOUT: "time"}
_NOT_MODIFIED_PROFILE = "http://netpreserve.org/warc/1.1/revisit/server-not-modified"


class WarcArchive:
    """The extension that writes a run's WARC files. Records reach the disk before the commit of their pages."""

    def __init__(self, folder: Path, file_size: int = FILE_SIZE) -> None:
        self._folder = folder
        self._file_size = file_size
        self._file: _WarcFile | None = None
        try:
            folder.mkdir(parents=True, exist_ok=True)
            for marker in folder.glob(f"*{_MARKER_SUFFIX}"):
                _mend_killed_file(marker)
        except OSError as error:
            raise Problem(f"cannot write WARC files to {folder}: {error.strerror}") from error

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        if not (folder := crawler.settings["SQUICRAWL_WARC"]):
            raise NotConfigured
        run = run_of(crawler)
        archive = cls(typed_path(folder))
        run.before_commit.append(archive.save)
        crawler.signals.connect(archive.response_downloaded, signals.response_downloaded)
        crawler.signals.connect(archive._spider_closed, signals.spider_closed)
        return archive

    def response_downloaded(self, response: Response, request: Request) -> None:
        if url := resolve(response.url):  # which has no credentials
            self._file = self._file or _WarcFile(self._folder)
            self._file.add(url, request, response)

    def save(self) -> None:
        """Write the waiting records. A file that is full is closed, and the next response begins another."""
        if self._file is None:
            return
        size = self._file.save()
        if size >= self._file_size:
            self.close()

    def close(self) -> None:
        file = self._file
        self._file = None
        if file:
            file.close()

    def _spider_closed(self, spider: Spider) -> None:
        try:
            self.close()
        except Problem as problem:
            run_of(spider.crawler).fail(problem)


class _WarcFile:
    """One WARC file. While it is open, a locked marker beside it holds the size up to which its records are whole."""

    def __init__(self, folder: Path) -> None:
        from warcio import WARCWriter  # type: ignore[import-untyped]

        name = f"squicrawl-{time.strftime('%Y%m%d%H%M%S', time.gmtime())}-{secrets.token_hex(4)}.warc.gz"
        self._marker_path = folder / f"{name}{_MARKER_SUFFIX}"
        self._marker: int | None = None
        self._output = OutputFile(folder / name, "xb")
        self._writer: Any = WARCWriter(self._output, gzip=True, warc_version="1.1")
        about = {"software": f"squicrawl/{__version__}", "format": "WARC File Format 1.1"}
        self._writer.write_record(self._writer.create_warcinfo_record(name, about))
        with suppress(OSError):  # then the file cannot be written either, and `save` says so
            self._marker = os.open(self._marker_path, os.O_CREAT | os.O_WRONLY, 0o666)
            fcntl.flock(self._marker, fcntl.LOCK_EX)
            os.write(self._marker, b"0")

    def add(self, url: str, request: Request, response: Response) -> None:
        is_revisit = response.status == HTTPStatus.NOT_MODIFIED
        answer = self._revisit_record(url, response) if is_revisit else self._response_record(url, response)
        if response.ip_address:
            answer.rec_headers.add_header("WARC-IP-Address", str(response.ip_address))
        self._writer.write_request_response_pair(self._request_record(url, request), answer)

    def save(self) -> int:
        """Write the waiting records, and note in the marker that they are whole. Returns the file's size."""
        self._output.save()
        if self._marker is not None:
            os.pwrite(self._marker, b"%d" % self._output.tell(), 0)
        return self._output.tell()

    def close(self) -> None:
        try:
            self._output.finish()
        finally:
            if self._marker is not None:
                self._marker_path.unlink(missing_ok=True)
                os.close(self._marker)

    def _request_record(self, url: str, request: Request) -> Any:
        """It has no body, which may hold a password."""
        from warcio import StatusAndHeaders

        headers = {"Host": url.split("/")[2], **dict(_without_secrets(request.headers))}
        head = StatusAndHeaders(f"{request.method} {path_of(url)} HTTP/1.1", [*headers.items()], is_http_request=True)
        return self._writer.create_warc_record(url, "request", BytesIO(), 0, http_headers=head)

    def _response_record(self, url: str, response: Response) -> Any:
        """The body has no transfer coding left, and whoever unpacks it also removes its Content-Encoding."""
        from warcio import StatusAndHeaders

        body = GZIP_FILES.get(response, response.body)
        headers = [*_without_secrets(response.headers), ("Content-Length", str(len(body)))]
        head = StatusAndHeaders(f"{response.status} {responses.get(response.status, 'Unknown')}", headers, "HTTP/1.1")
        flaw = flaw_of(response)
        fields = {"WARC-Truncated": _TRUNCATIONS.get(flaw, "unspecified")} if flaw else {}
        return self._writer.create_warc_record(
            url, "response", BytesIO(body), len(body), warc_headers_dict=fields, http_headers=head
        )

    def _revisit_record(self, url: str, response: Response) -> Any:
        """It has no HTTP head. pywb would replay a 304 in it as a blank page, where now it shows the last capture."""
        fields = {"WARC-Profile": _NOT_MODIFIED_PROFILE, "WARC-Refers-To-Target-URI": url}
        return self._writer.create_warc_record(url, "revisit", warc_headers_dict=fields)


def _mend_killed_file(marker_path: Path) -> None:
    """Cut a killed run's file back to its last save. The pages after that were not committed, and come again."""
    with suppress(BlockingIOError, FileNotFoundError), marker_path.open("rb") as marker:
        fcntl.flock(marker, fcntl.LOCK_EX | fcntl.LOCK_NB)  # which fails while its run lives
        whole_size = marker.read()
        was_just_closed = not os.fstat(marker.fileno()).st_nlink
        was_just_begun = not whole_size.isdigit()
        if was_just_closed or was_just_begun:
            return
        marker_path.unlink()
        path = marker_path.with_suffix("")
        if int(whole_size):
            os.truncate(path, min(int(whole_size), path.stat().st_size))
        else:
            path.unlink()


def _without_secrets(headers: Headers) -> Iterator[tuple[str, str]]:
    """The headers that framed the body are left out too."""
    for raw_name, values in headers.items():
        name = raw_name.decode("latin-1")
        if name.lower() not in _FRAMING and not any(word in name.lower() for word in _SECRET_WORDS):
            yield from ((name, value.decode(errors="replace")) for value in values)
