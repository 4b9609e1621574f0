"""Why a request gave no response."""

from scrapy.exceptions import IgnoreRequest

from squicrawl.model.reasons import TEMPORARY_FAILURES, Reason


class Failure(IgnoreRequest):
    """A request has failed or was refused, for a reason that goes into its item and the store.

    It is an IgnoreRequest, so that Scrapy logs no traceback.
    """

    def __init__(self, reason: Reason) -> None:
        super().__init__(reason)
        self.reason = reason

    @property
    def may_pass(self) -> bool:
        """Whether the trouble may be temporary."""
        return self.reason in TEMPORARY_FAILURES


class Postponed(IgnoreRequest):
    """A request was given up through no fault of its site. The URL stays queued, and loses none of its tries."""
