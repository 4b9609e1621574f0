"""What a response holds, and what its headers tell a crawler to do next."""

import time
from urllib.parse import quote_from_bytes

from scrapy.http import Response
from w3lib.encoding import html_to_unicode

from squicrawl.extract.document import Document, read_document
from squicrawl.model.urls import resolve
from squicrawl.policy.pacing import retry_after

REDIRECTS = (301, 302, 303, 307, 308)
_ASCII = bytes(range(32, 127))


def header(response: Response, name: bytes) -> str | None:
    """`name` is in title case. A miss is cheap here; through Headers it compares every name."""
    values = dict.get(response.headers, name)
    return values[-1].decode("latin-1") if values else None


def document_of(response: Response) -> Document | None:
    kind = header(response, b"Content-Type") or ""
    encoding, text = html_to_unicode(kind, response.body)
    return read_document(text, response.url, kind.lower(), encoding)


def is_large_document(response: Response) -> bool:
    """Whether this may be a feed or sitemap so large that other sites should not wait while it is read."""
    return len(response.body) > 300_000 and b"<html" not in response.body[:2000].lower()


def redirect_of(response: Response) -> str | None:
    if response.status not in REDIRECTS or not (location := header(response, b"Location")):
        return None
    return resolve(quote_from_bytes(location.encode("latin-1"), _ASCII), response.url)


def wait_asked_by(response: Response) -> float | None:
    if response.status < 300:
        return None
    return retry_after(header(response, b"Retry-After"), header(response, b"Date"), time.time())
