"""Which bodies are worth downloading, and how much of each."""

import re
from dataclasses import dataclass

from squicrawl.extract.markup import Unreadable
from squicrawl.extract.packing import GZIP_MAGIC, unpack
from squicrawl.extract.sniffing import Kind, kind_of
from squicrawl.model.reasons import Reason

SNIFF_SIZE = 1024
_ERROR_PAGE_SIZE = 64 * 1024
_MOST_CODINGS = 5
_MEDIA = re.compile(
    r"(?:audio|video|image|font|model|multipart)/|text/(?:css|event-stream)"
    r"|application/(?:pdf|zip|ogg|wasm|javascript|msword|vnd\.(?!.*xml\b)|x-(?:tar|7z|iso|bzip|xz|rar))"
)


@dataclass(frozen=True, slots=True)
class Limits:
    """Each holds for the packed and for the unpacked size."""

    page: int
    document: int  # a feed, a list or a sitemap
    takes_any: bool = False

    def by_headers(self, status: int, content_type: str) -> int:
        if self.takes_any:
            return self.document
        if not 200 <= status < 300:
            return min(_ERROR_PAGE_SIZE, self.page)
        return 0 if _MEDIA.match(content_type) else self.document

    def by_start(self, start: bytes, content_type: str, codings: str) -> int:
        """For a body that its headers let pass. `start` is as it came."""
        if self.takes_any:
            return self.document
        try:
            start = _decode(start, codings, SNIFF_SIZE, opens_files=True, most_packed=self.page)
        except Unreadable:
            return self.page
        kind = kind_of(start[:SNIFF_SIZE], content_type) if start else Kind.UNDECIDED
        if kind in (Kind.PAGE, Kind.PLAIN_TEXT):
            return self.page
        return 0 if kind in (Kind.OTHER, Kind.GZIP) else self.document

    def decode(self, body: bytes, codings: str, limit: int) -> tuple[bytes, Reason | None]:
        """The body as it is read, and why it is not whole."""
        try:
            body = _decode(body, codings, limit, opens_files=not self.takes_any, most_packed=limit)
        except Unreadable:
            return b"", Reason.BAD_COMPRESSION
        return (body[:limit], Reason.TOO_LARGE) if len(body) > limit else (body, None)


def _decode(body: bytes, codings: str, limit: int, opens_files: bool, most_packed: int) -> bytes:
    """`opens_files` also unpacks a gzip file, such as sitemap.xml.gz."""
    if codings:
        first, *later = codings.split(",")[-_MOST_CODINGS:]
        for coding in reversed(later):
            body = unpack(body, coding.strip(), most_packed)
        body = unpack(body, first.strip(), limit)
    return unpack(body, "gzip", limit) if opens_files and body.startswith(GZIP_MAGIC) else body
