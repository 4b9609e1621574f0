"""Why a request gave no response."""

import errno
import ssl

from scrapy.exceptions import IgnoreRequest

NO_SUCH_HOST, DNS_FAILED = "no such host", "DNS failure"
REFUSED, CANNOT_CONNECT, NO_ROUTE = "connection refused", "cannot connect", "network unreachable"
TLS_FAILED, BAD_CERTIFICATE = "TLS failure", "bad certificate"
TIMEOUT, RESET, BAD_RESPONSE = "timeout", "connection lost", "malformed response"
PRIVATE, FORBIDDEN, BLOCKED = "private address", "forbidden by robots.txt", "blocked"
LOST = "request was not storable"
EXHAUSTED = "out of sockets"
# Ways for a body to be less than whole:
TOO_LARGE, INCOMPLETE, UNUSABLE = "too large", "incomplete body", "not a page"

UNREACHABLE = (NO_SUCH_HOST, REFUSED, CANNOT_CONNECT, TLS_FAILED, BAD_CERTIFICATE)


class Failure(IgnoreRequest):
    """An IgnoreRequest, so that Scrapy logs no traceback: the reason goes in the item and the store."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason

    @property
    def is_refusal(self) -> bool:
        """We chose not to ask."""
        return self.reason in (PRIVATE, FORBIDDEN, BLOCKED, LOST)

    @property
    def may_pass(self) -> bool:
        return self.reason in (DNS_FAILED, REFUSED, CANNOT_CONNECT, NO_ROUTE, TIMEOUT, RESET)


class Postponed(IgnoreRequest):
    """Through no fault of the site. The URL stays in the queue, and loses none of its tries."""


def failure_to_connect(error: OSError) -> Failure:
    if isinstance(error, ssl.SSLError):
        return Failure(BAD_CERTIFICATE if isinstance(error, ssl.SSLCertVerificationError) else TLS_FAILED)
    if error.errno in (errno.EMFILE, errno.ENFILE, errno.ENOBUFS, errno.ENOMEM):
        return Failure(EXHAUSTED)
    if error.errno in (errno.ENETUNREACH, errno.ENETDOWN, errno.EADDRNOTAVAIL):
        return Failure(NO_ROUTE)
    return Failure(REFUSED if isinstance(error, ConnectionRefusedError) else CANNOT_CONNECT)
