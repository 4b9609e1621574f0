"""What a response holds, and what its headers tell a crawler to do next."""

import re
import time
from datetime import UTC
from email.utils import parsedate_to_datetime
from urllib.parse import quote_from_bytes
from weakref import WeakKeyDictionary

from scrapy.http import Response

from squicrawl.model.reasons import Reason
from squicrawl.model.urls import resolve

REDIRECTS = (301, 302, 303, 307, 308)
# The body as it was served, for each response that was a gzip file and has been unpacked. The WARC archive needs it.
GZIP_FILES: WeakKeyDictionary[Response, bytes] = WeakKeyDictionary()
_LONGEST_WAIT = 366 * 86_400.0
_ASCII = bytes(range(32, 127))


def header(response: Response, name: bytes) -> str | None:
    """`name` is in title case. A miss is cheap here; through Headers it compares every name."""
    values = dict.get(response.headers, name)
    return values[-1].decode("latin-1") if values else None


def flaw_of(response: Response) -> Reason | None:
    """Why its body is not whole."""
    for flag in response.flags:
        if isinstance(flag, Reason):
            return flag
    return None


def redirect_of(response: Response) -> str | None:
    """The http(s) URL that it redirects to, if any."""
    if response.status not in REDIRECTS or not (location := header(response, b"Location")):
        return None
    return resolve(quote_from_bytes(location.encode("latin-1"), _ASCII), response.url)


def wait_asked_by(response: Response) -> float | None:
    if response.status < 300:
        return None
    return retry_after(header(response, b"Retry-After"), header(response, b"Date"), time.time())


def retry_after(value: str | None, date: str | None, now: float) -> float | None:
    """The seconds that a Retry-After header asks for. A date is read by the server's own clock if it gave one."""
    if not value:
        return None
    if re.fullmatch(r"\s*[0-9]+(\.[0-9]*)?\s*", value):
        return min(float(value), _LONGEST_WAIT)
    until = _timestamp(value)
    if until is None:
        return None
    server_now = _timestamp(date or "") or now
    return min(max(until - server_now, 0), _LONGEST_WAIT)


def _timestamp(date: str) -> float | None:
    """An HTTP date that names no zone, as in the asctime form, is in GMT."""
    try:
        parsed = parsedate_to_datetime(date)
        return parsed.replace(tzinfo=parsed.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        return None
