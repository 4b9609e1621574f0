"""Why a request gave no response."""

from typing import cast

from scrapy.exceptions import IgnoreRequest

from squicrawl.model.reasons import UNREACHABLE as UNREACHABLE
from squicrawl.model.reasons import Reason

NO_SUCH_HOST, BAD_CERTIFICATE, RESET = Reason.NO_SUCH_HOST, Reason.BAD_CERTIFICATE, Reason.RESET
FORBIDDEN, BLOCKED, LOST, BAD_RESPONSE = Reason.FORBIDDEN, Reason.BLOCKED, Reason.LOST, Reason.BAD_RESPONSE
TOO_LARGE, INCOMPLETE, UNUSABLE = Reason.TOO_LARGE, Reason.INCOMPLETE, Reason.NOT_A_PAGE

_REFUSALS = (Reason.PRIVATE, Reason.FORBIDDEN, Reason.BLOCKED, Reason.LOST)
_PASSING = (Reason.DNS_FAILED, Reason.REFUSED, Reason.CANNOT_CONNECT, Reason.NO_ROUTE, Reason.TIMEOUT, Reason.RESET)


class Failure(IgnoreRequest):
    """An IgnoreRequest, so that Scrapy logs no traceback: the reason goes in the item and the store."""

    def __init__(self, reason: Reason | str) -> None:
        super().__init__(reason)
        self.reason = cast(Reason, reason)

    @property
    def is_refusal(self) -> bool:
        """We chose not to ask."""
        return self.reason in _REFUSALS

    @property
    def may_pass(self) -> bool:
        return self.reason in _PASSING


class Postponed(IgnoreRequest):
    """Through no fault of the site. The URL stays in the queue, and loses none of its tries."""
