"""Why a URL was not fetched, or not in full."""

from enum import StrEnum
from functools import cache
from typing import Self

HTTP_STATUSES = range(100, 1000)


class Reason(StrEnum):
    """A member is its wording, which may change. Its `code` is what the store keeps, and never does."""

    code: int

    def __new__(cls, wording: str, code: int = 0) -> Self:
        member = str.__new__(cls, wording)
        member._value_ = wording
        member.code = code
        return member

    # The link was not followed
    NOFOLLOW = "nofollow", 1
    UNMATCHED = "found on a page that does not match", 2
    UNLISTED = "no longer listed", 3
    OTHER_LANGUAGE = "found on a site in another language", 4
    FROM_PLACEHOLDER = "found on a placeholder", 5
    FOREIGN_SITEMAP = "listed by another site's sitemap", 6
    NESTED_LISTS = "too many lists within lists", 7

    # The URL is not for this crawl
    OUT_OF_SCOPE = "out of scope", 10
    DENIED = "matches deny", 11
    NOT_ALLOWED = "does not match allow", 12
    TOO_DEEP = "too deep", 13
    TOO_LONG = "URL too long", 14
    NOT_A_PAGE = "not a page", 15
    ACTION = "a link that acts", 16
    HOLDS_EMAIL = "holds an e-mail address", 17
    ENOUGH_PAGES = "past site_pages", 18
    NOT_HTTP = "not an http(s) URL", 19

    # Traps
    TRAP_REPEATS = "trap: nothing new", 20
    TRAP_FILTERS = "trap: endless filters", 21
    TRAP_GROWING = "trap: URL keeps growing", 22
    TOO_MANY_REDIRECTS = "too many redirects", 23
    REDIRECT_LOOP = "redirect loop", 24

    # We chose not to ask
    FORBIDDEN = "forbidden by robots.txt", 30
    PRIVATE = "private address", 31
    BLOCKED = "blocked", 32
    LOST = "request was not storable", 33
    IGNORED = "dropped by a middleware", 34
    SET_ASIDE = "set aside: it stopped the crawler", 35

    # No response came
    NO_SUCH_HOST = "no such host", 40
    DNS_FAILED = "DNS failure", 41
    REFUSED = "connection refused", 42
    CANNOT_CONNECT = "cannot connect", 43
    NO_ROUTE = "network unreachable", 44
    TLS_FAILED = "TLS failure", 45
    BAD_CERTIFICATE = "bad certificate", 46
    TIMEOUT = "timeout", 47
    RESET = "connection lost", 48
    BAD_RESPONSE = "malformed response", 49
    ROBOTS_OUT_OF_REACH = "robots.txt redirects out of reach", 50
    DOWNLOAD_ERROR = "download error", 51

    # The response was of no use, or had a flaw
    REDIRECT = "redirect", 60
    BAD_REDIRECT = "bad redirect", 61
    TOO_LARGE = "too large", 62
    INCOMPLETE = "incomplete body", 63
    BAD_COMPRESSION = "bad compression", 64
    NOT_RENDERED = "not rendered", 65
    MALFORMED_XML = "malformed XML", 66
    MALFORMED_JSON = "malformed JSON", 67
    XML_ENTITIES = "XML entities", 68
    NOT_A_FEED = "not a feed", 69
    SITEMAP_CUT = "cut at 50,000 entries", 70
    DAMAGED_FEED = "partly unreadable", 71
    CHALLENGE = "a challenge page", 79

    # The user's code
    ITEM_DROPPED = "dropped by a pipeline", 80
    CALLBACK_FAILED = "the callback failed", 81
    NOT_YIELDED = "not yielded in this pass", 82

    @classmethod
    @cache
    def of(cls, code: int) -> "Reason":
        """By its stored code. An HTTP status is its own code."""
        if code not in HTTP_STATUSES:
            return next(member for member in cls if member.code == code)
        wording = f"HTTP {code}"
        status = str.__new__(cls, wording)
        status._name_ = f"HTTP_{code}"
        status._value_ = wording
        status.code = code
        return status


# We did not send the request, so its URL counts as skipped and not as failed.
# A stored page that its site now refuses is withdrawn all the same: see policy/pages.py.
NOT_SENT = frozenset((Reason.PRIVATE, Reason.FORBIDDEN, Reason.BLOCKED, Reason.LOST, Reason.IGNORED))
# Trouble that may be over soon, so the request is worth another try.
TEMPORARY_FAILURES = frozenset(
    (Reason.DNS_FAILED, Reason.REFUSED, Reason.CANNOT_CONNECT, Reason.NO_ROUTE, Reason.TIMEOUT, Reason.RESET)
)
# Another form of the URL, such as its `http` or `www.` twin, may do better.
UNREACHABLE = frozenset(
    (Reason.NO_SUCH_HOST, Reason.REFUSED, Reason.CANNOT_CONNECT, Reason.TLS_FAILED, Reason.BAD_CERTIFICATE)
)
TRAPS = frozenset(
    (Reason.TRAP_REPEATS, Reason.TRAP_FILTERS, Reason.TRAP_GROWING, Reason.TOO_MANY_REDIRECTS, Reason.REDIRECT_LOOP)
)
