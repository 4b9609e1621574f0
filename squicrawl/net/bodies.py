"""Which bodies are worth downloading, how much of each, and the Response that they become."""

import re
from dataclasses import dataclass

from scrapy.http import HtmlResponse, Request, Response, TextResponse, XmlResponse

from squicrawl.extract.markup import Unreadable
from squicrawl.extract.packing import GZIP_MAGIC, unpack
from squicrawl.net.connection import Reply
from squicrawl.net.failures import TOO_LARGE, UNUSABLE

_ERROR_PAGE_SIZE = 64 * 1024
_MEDIA = ("audio/", "video/", "image/", "font/", "model/", "multipart/", "text/css", "text/event-stream")
_FILES = re.compile(r"application/(?:pdf|zip|ogg|wasm|javascript|msword|vnd\.(?!.*xml\b)|x-(?:tar|7z|iso|bzip|xz|rar))")
_DOCUMENT = re.compile(
    rb"(?is)\x1f\x8b|\xff\xfe|\xfe\xff|(?:\xef\xbb\xbf)?\s*(?:\{|https?://|(?!.*<html).*<(?:\?xml|rss|feed|urlset|sitemapi|opml))"
)


@dataclass(frozen=True, slots=True)
class Limits:
    """Each holds for the packed and for the unpacked size."""

    page: int
    document: int  # a feed, a list or a sitemap
    takes_any: bool = False

    def allowance(self, reply: Reply, start: bytes | None) -> int:
        if self.takes_any:
            return self.document
        if not 200 <= reply.status < 300:
            return min(_ERROR_PAGE_SIZE, self.page)
        kind = reply.header(b"Content-Type")
        if start is None:
            return 0 if kind.startswith(_MEDIA) or _FILES.match(kind) else self.document
        if coding := reply.header(b"Content-Encoding"):
            try:
                start = unpack(start, coding, 1024) or b"{"
            except Unreadable:
                return self.page
        if not start.startswith((b"<!doctype h", b"<!DOCTYPE h")) and _DOCUMENT.match(start[:1024]):
            return self.document
        return self.page if not kind or "html" in kind or kind.startswith("text/plain") or b"<" in start[:9] else 0

    def response(self, request: Request, reply: Reply) -> Response:
        """A body that is not whole has the reason as the response's flag."""
        body, flaw = b"".join(reply.chunks), reply.flaw
        reply.chunks.clear()
        for coding in (reply.header(b"Content-Encoding"), "" if self.takes_any else "gzip"):
            if body and coding and (coding != "gzip" or body.startswith(GZIP_MAGIC)):
                reply.headers.pop(b"Content-Encoding", None)
                try:
                    limit = self.allowance(reply, unpack(body, coding, 1024))
                    body = unpack(body, coding, limit)
                except Unreadable as error:
                    body, flaw = b"", flaw or str(error)
                else:
                    body, flaw = (body[:limit], TOO_LARGE if limit else UNUSABLE) if len(body) > limit else (body, flaw)
        kind = reply.header(b"Content-Type")
        made = HtmlResponse if "html" in kind or not kind else XmlResponse if "xml" in kind else TextResponse
        if self.takes_any and made is TextResponse and not kind.startswith("text/") and "json" not in kind:
            made = Response  # type: ignore[assignment]
        response = made(request.url, reply.status, body=body, flags=[flaw] if flaw else None, request=request)
        dict.update(response.headers, reply.headers)  # they are in the form that Headers would give them, slowly
        return response
