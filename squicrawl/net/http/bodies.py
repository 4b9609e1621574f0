"""Which bodies are worth downloading, how much of each, and what each unpacks to."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from squicrawl.extract.compression import GZIP_MAGIC, unpack
from squicrawl.extract.markup import Unreadable
from squicrawl.extract.sniffing import BodyKind, kind_of
from squicrawl.model.reasons import Reason

SNIFF_SIZE = 1024
_ERROR_PAGE_SIZE = 64 * 1024
_MOST_CODINGS = 5
_MEDIA = re.compile(
    r"(?:audio|video|image|font|model|multipart)/|text/(?:css|event-stream)"
    r"|application/(?:pdf|zip|ogg|wasm|javascript|msword|vnd\.(?!.*xml\b)|x-(?:tar|7z|iso|bzip|xz|rar))"
)


class DecodedBody(NamedTuple):
    """A body as spiders read it."""

    content: bytes
    flaw: Reason | None = None  # why it is not whole
    gzip_file: bytes | None = None  # the file that it was in, such as sitemap.xml.gz


@dataclass(frozen=True, slots=True)
class BodyLimits:
    """The bytes that a `Reply` may take, packed or unpacked. A limit of 0 means that the body is not wanted."""

    page: int
    document: int  # a feed, a list or a sitemap
    takes_any: bool = False  # whatever its kind, up to `document`, and a gzip file stays packed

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
            start = _without_codings(start, codings, SNIFF_SIZE, most_packed=self.page)
            start = unpack(start, "gzip", SNIFF_SIZE)
        except Unreadable:
            return self.page
        kind = kind_of(start[:SNIFF_SIZE], content_type) if start else BodyKind.UNDECIDED
        if kind in (BodyKind.PAGE, BodyKind.PLAIN_TEXT):
            return self.page
        return 0 if kind in (BodyKind.OTHER, BodyKind.GZIP) else self.document

    def decode(self, body: bytes, codings: str, limit: int) -> DecodedBody:
        gzip_file = None
        try:
            content = _without_codings(body, codings, limit, most_packed=limit)
            if content.startswith(GZIP_MAGIC) and not self.takes_any:
                gzip_file = content
                content = unpack(gzip_file, "gzip", limit)
        except Unreadable:
            return DecodedBody(b"", Reason.BAD_COMPRESSION)
        flaw = Reason.TOO_LARGE if len(content) > limit else None
        return DecodedBody(content[:limit], flaw, gzip_file)


def _without_codings(body: bytes, codings: str, limit: int, most_packed: int) -> bytes:
    """`codings` is the value of Content-Encoding, which lists them in the order in which they were applied."""
    if not codings:
        return body
    first, *later = codings.split(",")[-_MOST_CODINGS:]
    for coding in reversed(later):
        body = unpack(body, coding.strip(), most_packed)
    return unpack(body, first.strip(), limit)
